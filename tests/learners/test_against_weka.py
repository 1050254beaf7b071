"""Weka 3.6.14's answers on synthetic ratings, and its errors on MovieLens."""

import json
from pathlib import Path

import numpy as np
import pytest

from ltlab.data import DataOptions, Ratings, load
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Fold, Pairs, Pipeline

SAMPLE, *CASES = json.loads(Path(__file__).with_name("weka_answers.json").read_text())


def answers(fold, pairs, strategy, learner, settings):
    parts = Candidate.resolve(fold.registry, strategy, learner, settings).build(fold.registry)
    return Pipeline.fit(fold, parts.strategy, parts.learner).answers(pairs)


def cases(*learners):
    chosen = [case for case in CASES if case["learner"] in learners]
    names = ["-".join([case["learner"], *case["settings"]]) for case in chosen]
    return pytest.mark.parametrize("case", chosen, ids=names)


@pytest.fixture(scope="module")
def gaps(registry):
    """How far ltlab is from Weka on each pair that has one right answer."""
    data = Ratings.from_columns(SAMPLE["users"], SAMPLE["items"], SAMPLE["ratings"])
    tested = np.isin(data.positions, SAMPLE["tested"])
    pairs = Pairs(data.users, data.items)[tested][np.argsort(data.positions[tested])]

    def of(case, seed=0):
        fold = Fold.of(data, ~tested, registry, seed).with_features(recipe="paper")
        settings = {f"{case['learner']}.{key}": value for key, value in case["settings"].items()}
        ours = answers(fold, pairs, "ct", case["learner"], SAMPLE["strategy"] | settings)
        theirs = np.array(case["answers"], dtype=float)
        assert np.isnan(theirs).mean() < 0.1
        return np.abs(ours - theirs)[~np.isnan(theirs)]

    return of


@cases("zeror", "slr", "stump", "knn", "lwl", "m5p")
def test_predictions_are_wekas(gaps, case):
    assert gaps(case).max() < 1e-6


@cases("svm")
def test_svm_finds_the_optimum_that_smo_converges_to(gaps, case):
    assert gaps(case).max() < 2e-3


@cases("rbf")
def test_rbf_is_wekas_from_a_start_that_leads_to_the_same_clusters(gaps, case):
    closest = np.min([gaps(case, seed) for seed in range(60)], axis=0)
    assert closest.max() < 1e-5


@cases("bagging")
def test_many_bagged_trees_average_to_wekas(gaps, case):
    assert np.sqrt(np.mean(gaps(case) ** 2)) < 0.02


@pytest.fixture(scope="module")
def u1(real_data, registry):
    folder = real_data / "ml-100k"
    data = load(folder / "u1.base", DataOptions(test=str(folder / "u1.test")))
    fold = Fold.of(data, ~data.given_test, registry).with_features(recipe="paper")
    tested = data.given_test & (fold.popularity[data.items] >= 10)
    return fold, Pairs(data.users, data.items)[tested], data.values[tested]


@pytest.mark.parametrize(
    ("learner", "each_item", "clustered_tail", "tolerance"),
    [
        ("zeror", 1.0197, 1.0325, 1e-4),
        ("slr", 0.9846, 0.9867, 1e-4),
        ("stump", 1.0315, 1.0273, 1e-4),
        # In these runs of Weka, each query widened the ranges for the later ones.
        ("knn", 1.3114, 1.2984, 2e-3),
        ("lwl", 1.0351, 1.0216, 2e-3),
        ("svm", 0.9888, 0.9722, 5e-4),
        ("rbf", 1.0221, 1.0238, 5e-3),
        ("bagging", 0.9921, 0.9804, 5e-3),
        ("m5p", 0.9852, 0.9695, 1e-4),
    ],
)
def test_errors_on_movielens_are_wekas(u1, learner, each_item, clustered_tail, tolerance):
    fold, pairs, ratings = u1
    pooled = {"ct.alpha": 30, "ct.clusters": 1}
    for strategy, settings, expected in (("ei", {}, each_item), ("ct", pooled, clustered_tail)):
        errors = answers(fold, pairs, strategy, learner, settings).clip(1, 5) - ratings
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(expected, rel=tolerance)
