"""Whose ratings train each model, and which model serves each item."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ltlab.arrays import Bools, Floats, Ints, ranges, starts_of
from ltlab.contract.component import Component
from ltlab.contract.fold import Fold

NO_GROUP = -1


@dataclass(frozen=True, eq=False)
class Grouping:
    """Groups of items, which may overlap.

    Learners receive it tidied: every group has ratings, and lists only rated items, in order.
    """

    members: sparse.csr_array
    """Groups × items; an entry means that the item's ratings train the group's model."""
    serving: Ints
    """For each item, the group whose model predicts it, or `NO_GROUP`."""
    head: Bools | None = None
    """The items that the strategy left alone because they have ratings enough."""
    strategy: "Strategy | None" = None
    """What made this grouping; the platform fills it in."""

    @classmethod
    def from_labels(cls, labels: Ints, head: Bools | None = None) -> "Grouping":
        """Items with the same label form a group. Those labelled `NO_GROUP` are in none."""
        labels = np.asarray(labels)
        items = np.flatnonzero(labels != NO_GROUP)
        _, groups, counts = np.unique(labels[items], return_inverse=True, return_counts=True)
        serving = np.full(len(labels), NO_GROUP)
        serving[items] = groups
        return cls.from_lists(counts, items[np.argsort(groups, kind="stable")], serving, head)

    @classmethod
    def from_lists(
        cls, counts: Ints, items: Ints, serving: Ints, head: Bools | None = None
    ) -> "Grouping":
        """Each group takes the next `counts[group]` entries of `items`."""
        members = sparse.csr_array(
            (
                np.ones(len(items), dtype=bool),
                items.astype(np.int32, copy=False),
                starts_of(counts).astype(np.int32),
            ),
            shape=(len(counts), len(serving)),
        )
        return cls(members, serving, head)

    def __len__(self) -> int:
        return self.members.shape[0]

    def items_of(self, group: int) -> Ints:
        return self.members.indices[self.members.indptr[group] : self.members.indptr[group + 1]]

    def sizes(self, fold: Fold) -> Ints:
        """Each group's number of training ratings."""
        return self._totals(fold.popularity)

    def means(self, fold: Fold) -> Floats:
        """Each group's mean training rating."""
        return self._totals(np.bincount(fold.items, fold.ratings, fold.n_items)) / self.sizes(fold)

    def served_sizes(self, fold: Fold) -> Ints:
        """For each item, the number of ratings that its model learns from."""
        return np.append(self.sizes(fold), 0)[self.serving]

    def seeds(self, fold: Fold) -> Ints:
        """A 31-bit seed for each group, from the fold and the group's members alone."""
        return (self._totals(fold.item_hashes) >> np.uint64(33)).astype(np.int64)

    def rows_of(self, fold: Fold, group: int) -> Ints:
        """The training rows of one group."""
        items = self.items_of(group)
        return ranges(fold.item_starts[items], fold.popularity[items])

    @property
    def alone(self) -> Bools:
        """For each item, whether its model learns from its own ratings and no others."""
        single = np.flatnonzero(np.diff(self.members.indptr) == 1)
        items = self.members.indices[self.members.indptr[single]]
        alone = np.zeros(len(self.serving), dtype=bool)
        alone[items[self.serving[items] == single]] = True
        return alone

    def only(self, groups: Ints) -> "Grouping":
        """The listed groups, renumbered. Items that others served have `NO_GROUP`."""
        numbers = np.full(len(self) + 1, NO_GROUP)
        numbers[groups] = np.arange(len(groups))
        return replace(self, members=self.members[groups], serving=numbers[self.serving])

    def _totals(self, by_item: np.ndarray) -> np.ndarray:
        return self.members @ by_item


class Strategy(Component):
    """Decides whose ratings train each model, and which model serves each item."""

    kind = "strategy"

    @abstractmethod
    def group(self, fold: Fold) -> Grouping: ...

    def member_weights(self, fold: Fold, grouping: Grouping) -> Floats:
        """How much each entry of the tidied `grouping.members` lends in a ranking; 0 or more."""
        return np.ones(grouping.members.nnz)

    def cost(self, fold: Fold) -> float:
        """Roughly how many arithmetic operations `group` takes."""
        return 0.0

    def memory(self, fold: Fold) -> float:
        """Roughly how many bytes `group` needs, where that can far exceed the data's size."""
        return 0.0
