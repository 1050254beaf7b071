"""What every component must do. These are plain classes, which pytest collects when subclassed."""

import pickle
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from ltlab.arrays import Floats
from ltlab.data import Catalogue, Ratings
from ltlab.data.demo import synthetic
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Component, Pipeline, Registry
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator

FOLDS = 4
FIRST = "fold 0"


@cache
def _sample() -> Ratings:
    """Sparse enough for a fold to test users and items that it never trained on."""
    return synthetic(ratings=1_200, users=260, items=220, seed=3)


def _tiny(ratings: list[int]) -> Ratings:
    data = Ratings.from_columns(list("abcdab"), list("uvwxyy"), ratings)
    ids = data.item_catalogue.ids
    return replace(data, item_catalogue=Catalogue(ids, pd.DataFrame({"title": ids}, ids)))


class _Contract:
    component: ClassVar[type[Component]]
    params: ClassVar[Mapping[str, Any]] = {}
    """Settings for the run, such as `{"mine.alpha": 5}`."""
    strategy: ClassVar[str] = "ct"
    learner: ClassVar[str] = "linear"
    """What the component runs with."""

    def settings(self) -> dict[str, Any]:
        return {"ct.alpha": 8, "ct.clusters": 3, **self.params}

    def names(self) -> tuple[str, str]:
        return self.strategy, self.learner

    def predictions(self, data: Ratings, **settings: Any) -> Floats:
        """Fold 0's predictions, from a fresh start."""
        evaluator, candidate = self._set_up(data, settings)
        return evaluator.test(candidate, FIRST).result.predictions

    def test_the_same_seed_gives_the_same_predictions(self) -> None:
        assert_array_equal(self.predictions(_sample()), self.predictions(_sample()))

    def test_held_out_ratings_change_no_prediction(self) -> None:
        data = _sample()
        held_out = np.isin(data.positions, self._set_up(data, {})[0].splits[FIRST].test.positions)
        values = data.values.copy()
        values[held_out] = 17 - 2 * values[held_out]  # Reversed, and off the scale.
        for recipe in ("paper", "shrunk", "crossfit"):
            settings = {"features.recipe": recipe}
            assert_array_equal(
                self.predictions(data, **settings),
                self.predictions(replace(data, values=values), **settings),
                "Predictions depend on the ratings that they predict.",
            )

    def test_users_and_items_without_ratings_get_predictions(self) -> None:
        evaluator, candidate = self._set_up(_sample(), {})
        split = evaluator.splits[FIRST]
        fold, pairs = split.fold(evaluator.registry), split.pairs
        result = evaluator.test(candidate, FIRST).result
        for cold in (fold.popularity[pairs.items] == 0, fold.activity[pairs.users] == 0):
            assert cold.any()
            assert result.fallback[cold].all()
            error = abs(result.predictions[cold].mean() - fold.mean)
            assert error < 1, f"Cold rows are predicted {error:.2f} away from the mean rating."

    def test_tiny_groups_and_constant_ratings(self) -> None:
        varied = self.predictions(_tiny([1, 2, 3, 4, 5, 3]))
        assert ((varied >= 1) & (varied <= 5)).all()
        assert_allclose(self.predictions(_tiny([4] * 6)), 4)

    def test_a_fitted_model_predicts_what_was_evaluated(self) -> None:
        """Also after pickling, and whichever other pairs it is asked about."""
        evaluator, candidate = self._set_up(_sample(), {})
        split = evaluator.splits[FIRST]
        fold, (strategy, learner, _) = candidate.prepare(split, evaluator.registry)
        restored = pickle.loads(pickle.dumps(Pipeline.fit(fold, strategy, learner)))
        pairs = split.pairs
        some = np.arange(len(pairs))[::-3]
        expected = self.predictions(_sample())[some]
        assert_allclose(restored.predict(pairs[some]).values, expected, atol=1e-5)

    def _set_up(self, data: Ratings, settings: Mapping[str, Any]) -> tuple[Evaluator, Candidate]:
        registry = Registry([self.component])
        candidate = Candidate.resolve(registry, *self.names(), self.settings() | dict(settings))
        return Evaluator.of(data, Scoring(folds=FOLDS), registry), candidate


class StrategyContract(_Contract):
    def names(self) -> tuple[str, str]:
        return self.component.name, self.learner


class LearnerContract(_Contract):
    def names(self) -> tuple[str, str]:
        return self.strategy, self.component.name


class SpaceContract(_Contract):
    def settings(self) -> dict[str, Any]:
        return super().settings() | {f"{self.strategy}.space": self.component.name}
