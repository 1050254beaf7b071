"""`bmf` and `hybrid` on data with planted structure."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ltlab.data import Catalogue, load
from ltlab.data.demo import synthetic
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Fold, Grouping, Learner, Pairs, Registry, Strategy
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator
from ltlab_latent.groups import group_labels
from ltlab_latent.newcomers import UNTESTED_WEIGHT

SIZE = 120
KINDS = np.arange(SIZE) % 2
COLD = np.array([0, 1])


def random_pairs(seed=0, share=0.2):
    rng = np.random.default_rng(seed)
    users, items = np.nonzero(rng.random((SIZE, SIZE)) < share)
    return users, items, rng.normal(3, 0.5, len(users))


def rmse(evaluator, learner, settings=None):
    candidate = Candidate.resolve(evaluator.registry, "ct", learner, settings)
    return evaluator.evaluate(candidate, evaluator.splits.search[:1]).metrics["rmse"]


def test_both_find_the_factors_that_biases_miss(registry):
    evaluator = Evaluator.of(synthetic(8_000, 160, 200), Scoring(folds=5), registry)
    for learner in ("bmf", "hybrid"):
        assert rmse(evaluator, learner, {"bmf.sweeps": 60}) < 0.95 * rmse(evaluator, "baseline")


def test_bmf_beats_a_factorisation_machine_on_movielens(registry, real_data):
    """myFM with implicit features scores 0.87 to 0.88 on such folds, and biases 0.94."""
    evaluator = Evaluator.of(load(real_data / "ml-100k"), Scoring(), registry)
    assert rmse(evaluator, "bmf", {"features.side": False}) < 0.93 * rmse(evaluator, "baseline")


@pytest.mark.parametrize(
    ("column", "values", "switches"),
    [
        ("genres", pd.array(["Drama|War", "Comedy"]), ["attributes", "topics"]),
        ("maker", pd.Categorical(["a", "b"]), ["attributes"]),
        ("price", np.array([1.0, 1e6]), ["attributes"]),
        ("title", pd.array(["grim night", "sunny day"]), ["words", "topics"]),
        ("location", pd.array(["lyon, rhone, france", "02139"]), ["location"]),
    ],
)
@pytest.mark.parametrize("side", ["user", "item"])
def test_unrated_users_and_items_use_their_attributes(fold_of, fit, side, column, values, switches):
    users, items, noise = random_pairs()
    owners = users if side == "user" else items
    table = pd.DataFrame({column: values[KINDS]})
    table.loc[10:20, column] = None
    ratings, keep = noise + KINDS[owners], owners > 1
    fold = fold_of(users, items, ratings, keep=keep, **{f"{side}_table": table})
    pairs = Pairs(*(COLD, np.array([5, 5]))[:: 1 if side == "user" else -1])

    def gap(fold, settings=None):
        return np.diff(fit(fold, "bmf", settings).predict(pairs).values).item()

    assert gap(fold) == pytest.approx(UNTESTED_WEIGHT, abs=0.2)
    assert gap(fold, {f"bmf.{switch}": 0 for switch in switches}) == 0
    assert gap(fold.with_features(side=False)) == 0


class ByKind(Strategy):
    name = "kind"

    def group(self, fold):
        return Grouping.from_labels(KINDS)


def test_an_unrated_item_borrows_from_its_group(fold_of, fit):
    users, items, noise = random_pairs()
    fold = fold_of(users, items, noise + KINDS[items], keep=items > 1)
    model = fit(replace(fold, registry=Registry([ByKind])), "bmf", strategy="kind")
    predictions = model.predict(Pairs(np.array([5, 5]), COLD)).values
    assert np.diff(predictions).item() == pytest.approx(UNTESTED_WEIGHT, abs=0.2)


def test_groups_made_from_ratings_do_not_count_them_twice(fold_of, fit):
    """In pure noise every item is alike, so any spread in predictions is overfitting."""
    rng = np.random.default_rng(0)
    items = np.repeat(np.arange(600), 2)
    users = (rng.integers(25, size=1200) * 2 + np.arange(1200) % 2).astype(int)
    fold = fold_of(users, items, rng.normal(3, 1, 1200))
    pairs = Pairs(np.zeros(600, int), np.arange(600))
    blind, given = (
        fit(fold, "bmf", {"bmf.groups": groups}).predict(pairs).values.std()
        for groups in ("blind", "given")
    )
    assert blind < 0.2 < 0.5 < given


def test_overlapping_groups_share_the_label_of_their_lowest_member(fold_of):
    fold = fold_of([0, 0, 0, 0], [0, 1, 2, 3], [1, 2, 3, 4])
    lowest, *others = np.argsort(fold.item_hashes)
    members = np.array([others[0], lowest, others[1], lowest, others[2]])
    grouping = Grouping.from_lists(np.array([2, 2, 1]), members, np.array([0, 1, 2, -1]))
    assert_array_equal(group_labels(fold, grouping).toarray(), [[1], [1], [0], [0]])


def test_the_asked_user_tells_what_kind_an_unrated_item_is(fold_of, fit):
    """Users keep to items of their own kind, and only the items' kind decides the rating."""
    users, items, noise = random_pairs(share=0.4)
    keep = (KINDS[users] == KINDS[items]) & (items > 0)
    fold = fold_of(users, items, noise + KINDS[items], keep=keep)
    model = fit(fold, "bmf").model
    everyone = np.arange(SIZE)
    predictions = model.predict(Pairs(everyone, np.zeros(SIZE, int)))
    gap = predictions[KINDS == 1].mean() - predictions[KINDS == 0].mean()
    assert gap > 0.2


@pytest.mark.parametrize("learner", ["bmf", "hybrid"])
def test_a_session_s_effect_counts_only_for_pairs_timed_within_it(fold_of, fit, learner):
    users, items, noise = random_pairs(share=0.3)
    day = np.random.default_rng(1).integers(2, size=len(users))
    times = np.where(np.arange(len(users)) % 20, day * 1e7, np.nan)
    model = fit(fold_of(users, items, noise + day, times), learner)
    everyone = np.arange(SIZE)
    low, high, unknown, absent = (
        model.predict(Pairs(everyone, everyone[::-1], times)).values
        for times in (np.zeros(SIZE), np.full(SIZE, 1e7), np.full(SIZE, np.nan), None)
    )
    assert [low.mean(), high.mean(), absent.mean()] == pytest.approx([3, 4, 3.5], abs=0.15)
    assert_array_equal(unknown, absent)


def test_times_that_are_all_equal_are_no_times(fold_of, fit):
    users, items, ratings = random_pairs()
    pairs = Pairs(COLD, COLD, np.zeros(2))
    zeros, none = (fold_of(users, items, ratings, times) for times in (0.0 * users, None))
    assert_array_equal(*(fit(fold, "bmf").predict(pairs).values for fold in (zeros, none)))


def test_bmf_follows_a_change_of_scale(fold_of, fit):
    users, items, noise = random_pairs()
    ratings, pairs = noise + KINDS[users] * KINDS[items], Pairs(users, items[::-1])
    small, large = (
        fit(fold_of(users, items, values), "bmf").predict(pairs).values
        for values in (ratings, 1024 * ratings)
    )
    assert_allclose(large, 1024 * small, rtol=1e-5)


@pytest.mark.parametrize("learner", ["bmf", "hybrid"])
def test_ids_without_ratings_change_no_prediction(small, registry, fit, learner):
    users, items = small.user_catalogue, small.item_catalogue
    table = pd.concat([items.table, pd.DataFrame({"title": "item", "genres": "New"}, ["y", "z"])])
    extended = replace(
        small,
        user_catalogue=Catalogue(users.ids.append(pd.Index(["z"]))),
        item_catalogue=Catalogue(items.ids.append(pd.Index(["y", "z"])), table),
    )
    pairs = Pairs(small.users[::-1], small.items, small.times)
    plain, wider = (
        fit(Fold.of(data, slice(None), registry), learner) for data in (small, extended)
    )
    assert_allclose(wider.predict(pairs).values, plain.predict(pairs).values, atol=5e-3)
    blank = wider.predict(Pairs(np.array([len(users)]), np.array([len(items)]))).values
    assert blank.item() == pytest.approx(small.values.mean(), abs=0.5)


def test_hybrid_regroups_without_the_ratings_that_it_learns_from(fold_of, fit):
    seen = []

    class Spy(ByKind):
        def group(self, fold):
            if np.ptp(fold.ratings):
                seen.append(fold.ratings)
            return super().group(fold)

    fold = fold_of(*random_pairs())
    fit(replace(fold, registry=Registry([Spy])), "hybrid", {"hybrid.folds": 3}, "kind")
    assert len(seen) == 4
    assert_array_equal(np.sort(np.concatenate(seen[1:])), np.sort(fold.ratings).repeat(2))


def test_hybrid_does_not_trust_a_lightgbm_that_memorises(fold_of, fit):
    users, items, noise = random_pairs(share=0.4)
    keep = np.arange(len(users)) % 5 > 0
    settings = {"hybrid.learners": "lightgbm", "lightgbm.leaf_ratings": 1, "lightgbm.leaves": 500}
    settings |= {"lightgbm.learning_rate": 1, "lightgbm.trees": 10, "ct.clusters": 1}
    model = fit(fold_of(users, items, noise, keep=keep), "hybrid", settings)
    pairs = Pairs(users[~keep], items[~keep])
    assert model.model.inputs.others[0].predict(pairs).values.std() > 0.3
    assert model.predict(pairs).values.std() < 0.1


def test_hybrid_reuses_the_fit_of_bmf(small, registry, fit):
    fold = Fold.of(small, slice(None), registry)
    bmf, hybrid = (fit(fold, learner).model for learner in ("bmf", "hybrid"))
    assert hybrid.inputs.bmf is bmf.posterior
    assert hybrid.shrinkage is bmf.shrinkage


def test_the_memory_estimate_grows_with_the_text_that_is_used(fold_of, registry):
    table = pd.DataFrame({"plot": pd.array(["some words " * 1_000] * SIZE)})
    fold = fold_of(*random_pairs(), item_table=table)
    with_text, without = (
        registry.create(Learner, "bmf", settings).memory(fold, None)
        for settings in ({}, {"bmf.words": False, "bmf.topics": 0})
    )
    assert with_text - without > 4 * table["plot"].str.len().sum()
