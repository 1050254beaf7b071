"""`linear`, `cf`, `baseline`, `lightgbm` and the adapter, against naive versions and peers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import ltlab
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Fold, Pairs, Pipeline, RegressorLearner
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator


class SklearnRidge(RegressorLearner):
    name = "ridge"

    def regressor(self, seed):
        return Ridge(alpha=1.0)


@pytest.mark.parametrize(
    ("strategy", "settings"),
    [
        ("ei", {}),
        ("ct", {"ct.alpha": 9, "features.set": 3}),
        ("ac", {"features.recipe": "crossfit"}),
    ],
)
def test_linear_is_scikit_learns_ridge(small, strategy, settings):
    ours, peer = (
        ltlab.evaluate(small, strategy, name, settings, folds=2, components=[SklearnRidge])
        for name in ("linear", "ridge")
    )
    assert_allclose(ours.predictions.prediction, peer.predictions.prediction, atol=1e-8)


def test_lightgbm_is_the_librarys_regressor_on_each_group(small, registry):
    from lightgbm import LGBMRegressor

    evaluator = Evaluator.of(small, Scoring(folds=3), registry)
    candidate = Candidate.resolve(registry, "tc", "lightgbm", {"tc.clusters": 1})
    split = evaluator.splits.search[0]
    fold, pairs = split.fold(registry), split.pairs
    variables = fold.variables.standardised()
    peer = LGBMRegressor(n_estimators=50, num_leaves=8, max_bin=63, n_jobs=1, verbosity=-1)
    peer.fit(variables.training(), fold.ratings)
    expected = peer.booster_.predict(variables.of(pairs.users, pairs.items)).clip(1, 5)
    assert_allclose(evaluator.test(candidate, "fold 0").result.predictions, expected, atol=1e-6)


def test_the_bias_model_is_a_ridge_regression_on_user_and_item(small, registry):
    fold = Fold.of(small, slice(None), registry)
    design = np.hstack((np.eye(fold.n_users)[fold.users], np.eye(fold.n_items)[fold.items]))
    peer = Ridge(alpha=5, fit_intercept=False).fit(design, fold.ratings - fold.mean)
    assert_allclose(fold.biases.predict(fold.pairs), fold.mean + peer.predict(design), atol=2e-3)


def naive_filter(fold, grouping, cf, user, target):
    offset = fold.biases.predict if cf.centred else lambda pairs: np.zeros(len(pairs))
    votes = np.full((fold.n_users, fold.n_items), np.nan)
    votes[fold.users, fold.items] = fold.ratings - offset(fold.pairs)
    rated = ~np.isnan(votes)
    centres = {
        "cosine": 0,
        "pearson": np.nansum(votes, 0) / np.maximum(rated.sum(0), 1),
        "adjusted": (np.nansum(votes, 1) / np.maximum(rated.sum(1), 1))[:, None],
    }
    compared = votes - centres[cf.similarity]
    allowed = range(fold.n_items)
    if cf.scope == "group" and not grouping.alone[target]:
        allowed = grouping.items_of(grouping.serving[target])
    neighbours = []
    for item in allowed:
        both = rated[:, target] & rated[:, item]
        x, y = compared[both, target], compared[both, item]
        if item != target and rated[user, item] and x @ y > 1e-9:
            cosine = x @ y / np.sqrt((x @ x) * (y @ y))
            neighbours.append(
                (cosine * both.sum() / (both.sum() + cf.shrinkage), votes[user, item])
            )
    tier = sum(fold.popularity[target] >= bound for bound in cf.bounds)
    count = cf.counts[tier] if cf.tiers else cf.neighbours
    nearest = np.array(sorted(neighbours, key=lambda pair: -np.float32(pair[0]))[:count])
    if not len(nearest):
        return np.nan
    mean = nearest[:, 0] @ nearest[:, 1] / (nearest[:, 0].sum() + cf.damping)
    return mean + offset(Pairs(np.array([user]), np.array([target])))[0]


@pytest.mark.parametrize(
    "params",
    [
        {"scope": "catalogue"},
        {"neighbours": 3, "shrinkage": 4},
        {
            "similarity": "pearson",
            "tiers": True,
            "bounds": "8,20",
            "counts": "2,5,3",
            "shrinkage": 2,
        },
        {
            "similarity": "adjusted",
            "centred": True,
            "damping": 0.5,
            "neighbours": 4,
            "shrinkage": 9,
        },
    ],
)
@pytest.mark.parametrize("table_bytes", [0, 10_000, 2**25])
def test_cf_matches_a_naive_filter(small, registry, params, table_bytes, monkeypatch):
    monkeypatch.setattr("ltlab_cf.similarities.TABLE_BYTES", table_bytes)
    settings = {f"cf.{key}": value for key, value in params.items()} | {
        "ct.alpha": 15,
        "ct.clusters": 2,
    }
    strategy, learner, _ = Candidate.resolve(registry, "ct", "cf", settings).build(registry)
    split = Evaluator.of(small, Scoring(), registry).splits.search[0]
    fitted = Pipeline.fit(split.fold(registry), strategy, learner)
    pairs = split.pairs[::4]
    expected = [
        naive_filter(fitted.fold, fitted.grouping, learner, user, item)
        for user, item in zip(pairs.users, pairs.items, strict=True)
    ]
    assert np.isfinite(expected).sum() > 40
    assert_allclose(fitted.answers(pairs), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("strategy", "learner", "settings", "expected"),
    [
        ("ei", "linear", {}, 0.9785),
        ("ct", "linear", {"ct.alpha": 30, "ct.clusters": 1}, 0.9638),
        ("ei", "cf", {"cf.scope": "catalogue"}, 1.0431),
    ],
)
def test_peers_results_on_movielens(real_data, strategy, learner, settings, expected):
    """The figures of scikit-learn's Ridge and Surprise's item KNNBasic."""
    folder = real_data / "ml-100k"
    settings = settings | {"features.recipe": "paper"}
    result = ltlab.evaluate(
        folder / "u1.base", strategy, learner, settings, test=folder / "u1.test"
    )
    trained = (result.item_errors.ratings - result.item_errors.tested) >= 10
    errors = result.item_errors[trained]
    assert errors.tested.sum() == 19_330
    assert np.sqrt(np.average(errors.rmse**2, weights=errors.tested)) == pytest.approx(
        expected, abs=1e-4
    )
