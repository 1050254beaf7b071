"""An item's score gains from its group's."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ltlab.arrays import Floats, Ints
from ltlab.contract.fold import Fold
from ltlab.contract.grouping import NO_GROUP, Strategy
from ltlab.engine.pipeline import group_items


@dataclass(frozen=True, eq=False)
class Lenders:
    """Whom each item borrows from.

    One borrowed interaction adds Σ w(j)·score(j) / Σ w(j)·n(j) to an item's score, over the other
    members j of its group. w is a member's weight, and n its number of interactions.
    """

    members: sparse.csr_array
    """Groups × items, of weights."""
    serving: Ints
    """Each item's group, or `NO_GROUP` if it borrows nothing."""
    own: Floats
    """Each item's weight in its own group."""
    share: Floats
    """1 / Σ w(j)·n(j), or 0 for an item that borrows nothing."""

    @classmethod
    def none(cls, n_items: int) -> "Lenders":
        zeros = np.zeros(n_items, np.float32)
        members = sparse.csr_array((0, n_items), dtype=np.float32)
        return cls(members, np.full(n_items, NO_GROUP, np.int32), zeros, zeros)

    @classmethod
    def of(cls, fold: Fold, strategy: Strategy) -> "Lenders":
        return fold.shared(_lenders, strategy)

    def of_items(self, items: Ints) -> sparse.csr_array:
        """For each of `items`, a row of the weights w(j) / Σ w(j)·n(j) of its lenders."""
        rows = np.flatnonzero(self.serving[items] != NO_GROUP)
        entries = self.share[items[rows]], (rows, self.serving[items[rows]])
        weights = sparse.csr_array(entries, (len(items), self.members.shape[0])) @ self.members
        weights.data[weights.indices == np.repeat(items, np.diff(weights.indptr))] = 0
        weights.eliminate_zeros()
        return weights


def _lenders(fold: Fold, strategy: Strategy) -> Lenders:
    grouping = group_items(fold, strategy)
    members = grouping.members.astype(np.float64)
    members.data[:] = strategy.member_weights(fold.plain().for_component(strategy), grouping)
    groups = np.repeat(np.arange(len(grouping)), np.diff(members.indptr))
    at_home = grouping.serving[members.indices] == groups
    own = np.bincount(members.indices[at_home], members.data[at_home], fold.n_items)
    others = np.append(members @ fold.popularity, 0)[grouping.serving] - own * fold.popularity
    borrows = (grouping.serving != NO_GROUP) & (others > 1e-6)
    if not borrows.any():
        return Lenders.none(fold.n_items)
    serving = np.full(fold.n_items, NO_GROUP, np.int32)
    lending, serving[borrows] = np.unique(grouping.serving[borrows], return_inverse=True)
    share = np.divide(1, others, out=np.zeros(fold.n_items), where=borrows)
    members = members[lending].astype(np.float32)
    members.eliminate_zeros()
    return Lenders(members, serving, own.astype(np.float32), share.astype(np.float32))
