"""The contracts of strategies and item spaces."""

import numpy as np

from ltlab.plugin import (
    NO_GROUP,
    Fold,
    Grouping,
    ItemSpace,
    Learner,
    Pairs,
    Strategy,
    fit_predict,
    group_items,
)
from ltlab.testing.contracts import CONSTANT, VARIED, Contract, tiny


class StrategyContract(Contract):
    def grouping(self, fold: Fold) -> Grouping:
        """The strategy's grouping. `group_items` raises an error if it is not valid."""
        return group_items(fold, self.create(Strategy))

    def answers(self, fold: Fold, pairs: Pairs) -> np.ndarray:
        """For each item, the sum of the hashes of the items that train its model."""
        grouping = self.grouping(fold)
        return np.append(grouping.seeds(fold), NO_GROUP)[grouping.serving]

    def test_the_groups_serve_rated_items(self) -> None:
        fold, pairs = self.case()
        predictions = fit_predict(
            fold, self.grouping(fold), self.create(Learner, self.learner), pairs
        )
        assert not predictions.fallback.all(), "No rated item has a group with ratings."

    def test_the_head_stands_alone(self) -> None:
        fold, _ = self.case()
        grouping = self.grouping(fold)
        assert grouping.head is not None
        shared = grouping.head & (fold.popularity > 0) & ~grouping.alone
        assert not shared.any(), f"{shared.sum()} items are marked as head, and share a model."

    def test_each_member_has_a_weight(self) -> None:
        fold, _ = self.case()
        strategy, grouping = self.create(Strategy), self.grouping(fold)
        weights = np.asarray(strategy.member_weights(fold.for_component(strategy), grouping))
        assert weights.shape == (grouping.members.nnz,), "Give a weight for each member."
        assert (np.isfinite(weights) & (weights >= 0)).all(), "Weights must be finite, from 0 up."

    def test_tiny_data_and_constant_ratings(self) -> None:
        for ratings in (VARIED, CONSTANT):
            self.grouping(self.case(tiny(ratings))[0])


class SpaceContract(Contract):
    def settings(self) -> dict[str, object]:
        return super().settings() | {f"{self.strategy}.space": self.component.name}

    def answers(self, fold: Fold, pairs: Pairs) -> np.ndarray:
        """The items' vectors. `Fold.vectors` raises an error unless each item has a finite one."""
        return fold.plain().vectors(self.create(ItemSpace))

    def test_the_vectors_tell_items_apart(self) -> None:
        fold, pairs = self.case()
        vectors = self.answers(fold, pairs)[fold.popularity > 0]
        assert (vectors != vectors[0]).any(), "Every item has the same vector."
        assert len(group_items(fold, self.create(Strategy, self.strategy)))

    def test_tiny_data_and_constant_ratings(self) -> None:
        for ratings in (VARIED, CONSTANT):
            self.answers(*self.case(tiny(ratings)))
