"""The fitted parts of a model."""

from dataclasses import dataclass, replace
from functools import cached_property

from ltlab.arrays import Ints
from ltlab.contract.rows import Pairs
from ltlab.contract.state import State, state_of
from ltlab.data import Ratings
from ltlab.engine.lists import Histories, Recommender
from ltlab.engine.pipeline import Pipeline, Predictions
from ltlab.engine.registry import Registry
from ltlab.machine import one_thread
from ltlab.model.listed import ListedRatings
from ltlab.model.recipe import LISTS, PREDICTIONS, Recipe
from ltlab.splits import Training


@dataclass(eq=False, repr=False)
class Parts:
    """Each part is restored from its state, or else fitted to `data` when it is first needed."""

    recipe: Recipe
    registry: Registry
    data: Ratings | None
    listed: ListedRatings | None = None

    @cached_property
    def training(self) -> Training:
        assert self.data is not None
        return Training.on_all(self.data, self.recipe.seed, self.recipe.growth)

    @cached_property
    def pipeline(self) -> Pipeline:
        candidate = self.recipe.candidates[PREDICTIONS]
        fold, (strategy, learner, _) = candidate.prepare(self.training, self.registry)
        with one_thread():  # As in the study, and so that any machine gives the same model.
            return Pipeline.fit(fold, strategy, learner)

    @cached_property
    def recommender(self) -> Recommender:
        candidate = self.recipe.candidates[LISTS]
        return candidate.recommender(self.training, self.registry, self.recipe.keeps_seen)

    @cached_property
    def histories(self) -> Histories:
        return Histories.of(
            self.recipe.candidates[LISTS].ranking_fold(self.training, self.registry)
        )

    def ratings_beside(self, pairs: Pairs, places: Ints) -> Predictions:
        """The predictions for listed items, given their places in the lists from 0."""
        if self.listed is None:
            return self.pipeline.predict(pairs)
        return self.listed.predict(self.pipeline, pairs, places)

    def fit(self) -> None:
        """Fit now whatever is not fitted yet."""
        if PREDICTIONS in self.recipe.candidates:
            _ = self.pipeline
        _ = self.recommender, self.histories

    def state(self, part: str) -> State:
        """Raises `NoState` if the part's model offers none."""
        if part == PREDICTIONS:
            pipeline = state_of(self.pipeline)
            listed = ListedRatings.of(self.pipeline, self.recommender, self.histories)
            return {"pipeline": pipeline, "listed": listed and state_of(listed)}
        histories = self.histories
        if not self.recommender.history_days:
            histories = replace(histories, times=None)
        return {"recommender": state_of(self.recommender), "histories": state_of(histories)}

    def restore(self, part: str, state: State) -> None:
        recipe, registry = self.recipe, self.registry
        if part == PREDICTIONS:
            self.pipeline = Pipeline.restore(state["pipeline"], recipe.learner(registry), registry)
            self.listed = ListedRatings.from_state(state["listed"]) if state["listed"] else None
        else:
            ranker = recipe.ranker(registry)
            self.recommender = Recommender.restore(state["recommender"], ranker, registry)
            self.histories = Histories.from_state(state["histories"])
