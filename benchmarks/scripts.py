"""ltlab beside the scripts that a user would otherwise write, on the same folds and one thread.

ltlab's time includes its variables and groups. The scikit-learn and LightGBM loops are handed
ltlab's ready-made, and Surprise its own training set, so only their fits and predictions count.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import ltlab
from benchmarks.harness import cpu_timed, data_path, publish
from benchmarks.shapes import SHAPES
from ltlab.data import Ratings
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Fold, Grouping, ItemSpace, Pairs, Registry, Strategy, group_items
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator

Peer = Callable[[Fold, Strategy, Pairs], tuple[np.ndarray, float]]
"""Predictions for the pairs, and the CPU seconds that count."""


def regressor_loop(make: Callable[[], Any], fold: Fold, grouping: Grouping, pairs: Pairs) -> Any:
    variables = fold.variables.standardised()
    inputs, asked = variables.training(), variables.of(pairs.users, pairs.items)
    groups, predictions = grouping.serving[pairs.items], fold.biases.predict(pairs)
    work = [
        (grouping.rows_of(fold, group), np.flatnonzero(groups == group))
        for group in np.unique(groups[groups >= 0])
    ]

    def loop() -> np.ndarray:
        for rows, tested in work:
            if len(rows) == 1:  # LightGBM refuses one row.
                predictions[tested] = fold.ratings[rows]
            else:
                model = make().fit(inputs[rows], fold.ratings[rows])
                predictions[tested] = model.predict(asked[tested])
        return predictions

    return cpu_timed(loop)


def ridge_loop(fold: Fold, strategy: Strategy, pairs: Pairs) -> Any:
    from sklearn.linear_model import Ridge

    return regressor_loop(Ridge, fold, group_items(fold, strategy), pairs)


def lightgbm_loop(fold: Fold, strategy: Strategy, pairs: Pairs) -> Any:
    from lightgbm import LGBMRegressor

    make = partial(LGBMRegressor, n_estimators=50, num_leaves=8, max_bin=63, n_jobs=1, verbosity=-1)
    return regressor_loop(make, fold, group_items(fold, strategy), pairs)


def grouped_by_scikit_learn(fold: Fold, strategy: Any, pairs: Pairs) -> Any:
    """A Gaussian mixture or a nearest-neighbour loop, then the ridge loop."""
    from sklearn.linear_model import Ridge
    from sklearn.mixture import GaussianMixture

    space = fold.registry.create(ItemSpace, "variables")
    vectors = fold.with_features(recipe="paper").vectors(space)
    rated = np.flatnonzero(fold.popularity)

    def mixture() -> Grouping:
        model = GaussianMixture(
            strategy.clusters, covariance_type="diag", reg_covar=1e-3, random_state=0
        )
        return Grouping.from_labels(model.fit(vectors[rated]).predict(vectors))

    def nearest() -> Grouping:
        lists = []
        for vector in vectors:
            order = rated[np.argsort(((vectors[rated] - vector) ** 2).sum(axis=1))]
            lists.append(
                order[: np.searchsorted(fold.popularity[order].cumsum(), strategy.alpha) + 1]
            )
        counts = np.array([len(members) for members in lists])
        return Grouping.from_lists(counts, np.concatenate(lists), np.arange(fold.n_items))

    grouping, grouping_seconds = cpu_timed(mixture if hasattr(strategy, "clusters") else nearest)
    empty = np.append(grouping.sizes(fold) == 0, True)[grouping.serving]
    grouping.serving[empty] = -1
    predictions, seconds = regressor_loop(Ridge, fold, grouping, pairs)
    return predictions, grouping_seconds + seconds


def surprise_peer(name: str, **options: Any) -> Peer:
    def peer(fold: Fold, strategy: Strategy, pairs: Pairs) -> Any:
        import surprise

        table = pd.DataFrame({"user": fold.users, "item": fold.items, "rating": fold.ratings})
        reader = surprise.Reader(rating_scale=fold.scale)
        training = surprise.Dataset.load_from_df(table, reader).build_full_trainset()
        asked = list(zip(pairs.users.tolist(), pairs.items.tolist(), strict=True))

        def work() -> np.ndarray:
            model = getattr(surprise, name)(verbose=False, **options).fit(training)
            return np.array([model.predict(user, item).est for user, item in asked])

        return cpu_timed(work)

    return peer


ITEM_KNN = surprise_peer("KNNBasic", k=100, sim_options={"name": "cosine", "user_based": False})
BIASES = surprise_peer("BaselineOnly", bsl_options={"reg_u": 5, "reg_i": 5})
CASES: list[tuple[str, str, dict[str, Any], str, Peer]] = [
    ("ei", "linear", {}, "Ridge loop", ridge_loop),
    ("ei", "cf", {}, "Surprise KNNBasic", ITEM_KNN),
    ("ei", "baseline", {}, "Surprise BaselineOnly", BIASES),
    ("tc", "linear", {"tc.clusters": 50}, "GaussianMixture, Ridge loop", grouped_by_scikit_learn),
    ("ac", "linear", {}, "argsort, Ridge loop", grouped_by_scikit_learn),
    ("ei", "lightgbm", {}, "LGBMRegressor loop", lightgbm_loop),
    ("ac", "lightgbm", {}, "LGBMRegressor loop", lightgbm_loop),
]
DENSE_ITEMS = 10_000
"""Surprise keeps several items × items matrices."""


def measure(
    name: str, data: Ratings, folds: Sequence[int], cases: Sequence[Any]
) -> Iterator[dict[str, Any]]:
    registry, warm_up = Registry(), SHAPES["small"]()
    for strategy, learner, settings, peer_name, peer in cases:
        if peer is ITEM_KNN and len(data.item_catalogue) > DENSE_ITEMS:
            continue
        candidate = Candidate.resolve(registry, strategy, learner, settings)
        Evaluator.of(warm_up, Scoring(), registry).test(candidate, "fold 0")
        evaluator = Evaluator.of(data, Scoring(), registry)
        splits = [evaluator.splits.search[number] for number in folds]
        ours, seconds = cpu_timed(partial(evaluator.evaluate, candidate, splits))
        peer_seconds, errors = 0.0, []
        for split in splits:
            fold, pairs = split.fold(registry), split.pairs
            predictions, spent = peer(fold, candidate.build(registry).strategy, pairs)
            peer_seconds += spent
            errors.append(predictions.clip(*fold.scale) - split.test.values)
        yield {
            "data": name,
            "folds": len(folds),
            "candidate": candidate.label(registry),
            "peer": peer_name,
            "seconds": seconds,
            "peer seconds": peer_seconds,
            "ratio": peer_seconds / seconds,
            "rmse": ours.metrics["rmse"],
            "peer rmse": np.sqrt(np.mean(np.concatenate(errors) ** 2)),
        }


def run() -> None:
    movies = ltlab.load(data_path("ml-100k"))
    rows = [
        *measure("ml-100k", movies, range(10), CASES[:5]),
        *measure("ml-100k", movies, [0], CASES[5:]),
    ]
    for name, make in SHAPES.items():
        rows += measure(name, make(), [0], CASES[:6])
    publish("scripts", pd.DataFrame(rows))
