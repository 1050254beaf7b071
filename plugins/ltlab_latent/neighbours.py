"""What a user's other ratings say about one more, by similarity of items or nearness in time.

The same functions serve for an item's other ratings, with users and items exchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ltlab.plugin import Floats, Ints, kernel
from ltlab_latent.sessions import sortable

CO_RATER_SHRINKAGE = 2.0
DAMPING = np.array([0.3, 0.003])
"""Added to the total weight when neighbours are weighted by similarity, and by its fourth power."""
TIME_DAMPING = 2.0


@dataclass(frozen=True)
class Similar:
    """Means of a user's `values`, weighted by how many raters each item shares with the target."""

    by_user: sparse.csr_array
    """Users × items, holding row numbers."""
    by_item: sparse.csr_array
    values: Floats
    """Rows × values."""

    def columns(self, users: Ints, items: Ints) -> Floats:
        """For each pair and weighting, the total weight and each value's damped mean."""
        by_user, by_item = (
            (matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32))
            for matrix in (self.by_user, self.by_item)
        )
        order = np.argsort(items, kind="stable")
        asked = users[order].astype(np.uint32), items[order].astype(np.uint32)
        sums = np.zeros((len(order), len(DAMPING), 1 + self.values.shape[1]))
        _weigh_by_similarity(*by_user, *by_item, self.values[self.by_user.data], *asked, sums)
        sums[:, :, 1:] /= sums[:, :, :1] + DAMPING[:, None]
        return sums.reshape(-1, sums.shape[1] * sums.shape[2])[np.argsort(order)]


@kernel
def _weigh_by_similarity(
    user_starts: Ints,
    rated: Ints,
    item_starts: Ints,
    raters: Ints,
    values: Floats,
    users: Ints,
    items: Ints,
    sums: Floats,
) -> None:
    """Pairs come sorted by item, so that each target's co-raters are counted once."""
    shared = np.zeros(len(item_starts) - 1, np.int32)
    for pair in range(len(users)):
        user, target = users[pair], items[pair]
        popularity = item_starts[target + 1] - item_starts[target]
        if pair == 0 or items[pair - 1] != target:
            _count_co_raters(user_starts, rated, item_starts, raters, target, 1, shared)
        for row in range(user_starts[user], user_starts[user + 1]):
            other = rated[row]
            if shared[other] and other != target:
                others = item_starts[other + 1] - item_starts[other]
                cosine = shared[other] / (np.sqrt(float(popularity) * others) + CO_RATER_SHRINKAGE)
                sharp = (cosine * cosine) * (cosine * cosine)
                sums[pair, 0, 0] += cosine
                sums[pair, 1, 0] += sharp
                for column in range(values.shape[1]):
                    sums[pair, 0, column + 1] += cosine * values[row, column]
                    sums[pair, 1, column + 1] += sharp * values[row, column]
        if pair + 1 < len(users) and items[pair + 1] != target:
            _count_co_raters(user_starts, rated, item_starts, raters, target, -1, shared)


@kernel(inline="always")
def _count_co_raters(
    user_starts: Ints,
    rated: Ints,
    item_starts: Ints,
    raters: Ints,
    item: int,
    step: int,
    shared: Ints,
) -> None:
    for entry in range(item_starts[item], item_starts[item + 1]):
        rater = raters[entry]
        for row in range(user_starts[rater], user_starts[rater + 1]):
            shared[rated[row]] += step


@dataclass(frozen=True)
class Recent:
    """Means of a user's `values` within several distances in time."""

    keys: Floats
    totals: Floats
    """Running sums of 1 and of each value, in the order of `keys`."""
    reaches: Sequence[float]

    @classmethod
    def of(cls, users: Ints, times: Floats, values: Floats, reaches: Sequence[float]) -> "Recent":
        dated = np.flatnonzero(~np.isnan(times))
        rows = dated[np.lexsort((times[dated], users[dated]))]
        terms = np.column_stack((np.ones(len(rows)), values[rows]))
        totals = np.vstack((np.zeros(terms.shape[1]), terms.cumsum(axis=0)))
        return cls(sortable(users[rows], times[rows]), totals, reaches)

    def columns(self, users: Ints, times: Floats) -> Floats:
        """For each pair and reach, a count and each value's damped mean. No time is near none."""
        parts = []
        for reach in self.reaches:
            first = np.searchsorted(self.keys, sortable(users, times - reach), "left")
            last = np.searchsorted(self.keys, sortable(users, times + reach), "right")
            sums = self.totals[last] - self.totals[first]
            sums[:, 1:] /= sums[:, :1] + TIME_DAMPING
            parts.append(sums)
        return np.hstack(parts)
