"""A model that is restored from its state answers exactly as the one that was fitted."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge

from ltlab.contract.state import personal_data
from ltlab.data.demo import synthetic
from ltlab.engine.candidate import Candidate
from ltlab.model import Predictor, Recipe, load_model, save_model
from ltlab.model.state_files import read_state, write_state
from ltlab.plugin import (
    Floats,
    Fold,
    Learner,
    NoState,
    Pairs,
    Pipeline,
    Ranker,
    Registry,
    RegressorLearner,
    Stateful,
    Strategy,
    state_of,
)
from models.make import Stateless, built_in

REGISTRY = Registry()
SETTINGS = {"ct.alpha": 8, "ct.clusters": 3, "cf.centred": True, "bmf.sweeps": 8, "hybrid.folds": 2}
SETTINGS |= {"bmf.sessions": False}  # Every rating here has a session to itself.
KEEP_RATINGS = {"knn", "lwl", "cf", "hybrid"}


@cache
def fold():
    return Fold.of(synthetic(ratings=1_200, users=90, items=70, seed=3), slice(None), REGISTRY)


def fitted(learner, recipe="shrunk"):
    strategy = REGISTRY.create(Strategy, "ct", SETTINGS)
    return Pipeline.fit(fold().with_features(recipe=recipe), strategy, learner)


def through_files(model, folder):
    write_state(state_of(model), folder)
    return read_state(folder)


@pytest.mark.parametrize("recipe", ["shrunk", "crossfit"])
@pytest.mark.parametrize("name", built_in(Learner))
def test_a_restored_learner_answers_as_fitted(name, recipe, tmp_path):
    learner = REGISTRY.create(Learner, name, SETTINGS)
    pipeline = fitted(learner, recipe)
    state = through_files(pipeline, tmp_path)
    restored = Pipeline.restore(state, learner, REGISTRY)

    users, items = np.indices((fold().n_users, fold().n_items), np.int32).reshape(2, -1)
    expected, found = (one.predict(Pairs(users, items)) for one in (pipeline, restored))
    assert_array_equal(found.values, expected.values)
    assert_array_equal(found.fallback, expected.fallback)
    if hasattr(pipeline.model, "explain"):
        assert len(pipeline.model.explain(0, 0))
        pd.testing.assert_frame_equal(restored.model.explain(0, 0), pipeline.model.explain(0, 0))

    assert ("ratings" in personal_data(state)) == (name in KEEP_RATINGS)
    with np.load(tmp_path / "arrays.npz") as arrays:
        has_rows = any(array.shape[:1] == (len(fold()),) for array in arrays.values())
    assert has_rows == (name in KEEP_RATINGS)
    assert "ltlab" not in (tmp_path / "state.json").read_text()


class Part(NamedTuple):
    values: Floats
    weight: float


@dataclass(frozen=True)
class Nested(Stateful):
    holds = "histories"

    parts: tuple[Part, ...]
    pair: tuple[Part, int] | None
    named: dict[str, Part]
    matrix: sparse.csc_array


def test_nested_fields_come_back_as_their_annotations_say(tmp_path):
    part = Part(np.arange(6, dtype=np.float16).reshape(2, 3).T, float("inf"))
    model = Nested((part, part), (part, 3), {"one": part}, sparse.csc_array(np.eye(3)[::-1]))
    state = through_files(model, tmp_path)
    restored = Nested.from_state(state)
    for found in (*restored.parts, restored.pair[0], restored.named["one"]):
        assert_array_equal(found.values, part.values, strict=True)
        assert found.weight == float("inf")
    assert restored.pair[1] == 3
    assert restored.matrix.format == "csc"
    assert (restored.matrix != model.matrix).nnz == 0
    assert personal_data(state) == {"histories"}


def test_a_regressor_without_state_says_so():
    class Mine(RegressorLearner):
        name = "mine"

        def regressor(self, seed):
            return Ridge()

    with pytest.raises(NoState, match="Ridge"):
        state_of(fitted(Mine()))


def test_a_hybrid_with_a_stateless_part_is_saved_as_its_data(tmp_path):
    registry = Registry([Stateless])
    candidates = {
        "predictions": Candidate("ct", "hybrid", SETTINGS | {"hybrid.learners": ["stateless"]}),
        "lists": Candidate("ei", "popular", {}),
    }
    model = Predictor.of(synthetic(600, 40, 40), Recipe(candidates, 0, 1.0, 8), registry)
    assert save_model(model, tmp_path).refitted == ["predictions"]
    assert load_model(tmp_path, registry).recommend("u1").equals(model.recommend("u1"))


@pytest.mark.parametrize("name", built_in(Ranker))
def test_a_saved_ranker_lists_as_fitted(name, tmp_path):
    data = synthetic(ratings=1_200, users=90, items=70, seed=3)
    candidate = Candidate("ct", name, SETTINGS | {"lists.history_days": 30})
    model = Predictor.of(data, Recipe({"lists": candidate}, 0, 1.0, 8), REGISTRY)
    card = save_model(model, tmp_path)
    assert (card.refitted, card.holds_histories, card.holds_ratings) == ([], True, False)
    loaded = load_model(tmp_path, REGISTRY)
    for ask in (
        lambda one: one.recommend(all=True),
        lambda one: one.recommend(history=["i1", "i2"], tail=True, reasons=True),
        lambda one: one.similar(all=True),
    ):
        pd.testing.assert_frame_equal(ask(loaded), ask(model), check_exact=True)
