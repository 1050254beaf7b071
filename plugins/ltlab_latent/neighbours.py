"""Means over the ratings near a pair: those of similar items or users, and those close in time.

The kernels speak of a user's items. They serve for an item's users with the two exchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ltlab.plugin import Floats, Fold, Ints, Stateful, kernel
from ltlab_latent.sessions import sortable

CO_RATER_SHRINKAGE = np.float32(2)
DAMPING = np.array([0.3, 0.003])
"""Added to the total weight when neighbours are weighted by similarity, and by its fourth power."""
TIME_DAMPING = 2.0


class RatingLists(NamedTuple):
    """Each owner's ratings: those of owner o are the rows from `starts[o]` to `starts[o + 1]`."""

    starts: Ints
    partners: Ints
    values: Floats
    """2 × rows."""

    @classmethod
    def of(cls, rows: sparse.csr_array, values: Floats) -> "RatingLists":
        """From owners × partners holding row numbers, and rows × 2 values."""
        ordered = np.ascontiguousarray(values[rows.data].T, np.float32)
        return cls(rows.indptr.astype(np.uint32), rows.indices.astype(np.uint32), ordered)


@dataclass(frozen=True)
class Similar(Stateful):
    """Weighted means of two values over the user's other items, and over the item's other raters.

    An item's weight is the cosine of its raters and the target's, and likewise for users.
    """

    holds = "ratings"

    by_user: RatingLists
    by_item: RatingLists

    @classmethod
    def of(cls, fold: Fold, values: Floats) -> "Similar":
        by_item = fold.matrix(np.arange(len(fold), dtype=np.int32))
        return cls(RatingLists.of(by_item.T.tocsr(), values), RatingLists.of(by_item, values))

    def columns(self, users: Ints, items: Ints) -> Floats:
        """For each pair, side and weighting: the total weight, and each value's damped mean."""
        over_items = _means(self.by_user, self.by_item, users, items)
        return np.hstack((over_items, _means(self.by_item, self.by_user, items, users)))


def _means(by_user: RatingLists, by_item: RatingLists, users: Ints, items: Ints) -> Floats:
    sums = np.zeros((len(items), len(DAMPING), 3))
    order = np.argsort(items, kind="stable")
    order = order[(by_user.starts[users + 1] > by_user.starts[users])[order]]
    roots = np.sqrt(np.diff(by_item.starts)).astype(np.float32)
    asked = users.astype(np.uint32), items.astype(np.uint32)
    _weigh_by_similarity(by_user, by_item, roots, *asked, order, sums)
    sums[:, :, 1:] /= sums[:, :, :1] + DAMPING[:, None]
    return sums.reshape(len(items), 3 * len(DAMPING))


@kernel(fastmath=False)
def _weigh_by_similarity(
    by_user: RatingLists,
    by_item: RatingLists,
    roots: Floats,
    users: Ints,
    items: Ints,
    order: Ints,
    sums: Floats,
) -> None:
    """`order` sorts the pairs by item, so that each target's co-raters are counted once."""
    starts, rated, values = by_user
    shared = np.zeros(len(roots), np.int32)
    for place, pair in enumerate(order):
        user, target = users[pair], items[pair]
        if place == 0 or items[order[place - 1]] != target:
            work = _count_co_raters(by_user, by_item, target, 1, shared)
        plain = plain_first = plain_second = sharp = sharp_first = sharp_second = np.float32(0)
        for row in range(starts[user], starts[user + 1]):
            other = rated[row]
            count = np.float32(shared[other] * (other != target))
            cosine = count / (roots[target] * roots[other] + CO_RATER_SHRINKAGE)
            fourth = (cosine * cosine) * (cosine * cosine)
            plain += cosine
            plain_first += cosine * values[0, row]
            plain_second += cosine * values[1, row]
            sharp += fourth
            sharp_first += fourth * values[0, row]
            sharp_second += fourth * values[1, row]
        sums[pair, 0] = plain, plain_first, plain_second
        sums[pair, 1] = sharp, sharp_first, sharp_second
        if place + 1 < len(order) and items[order[place + 1]] != target:
            # Wiping a count is many times quicker than taking one back.
            if 16 * work > len(shared):
                shared[:] = 0
            else:
                _count_co_raters(by_user, by_item, target, -1, shared)


@kernel(inline="always")
def _count_co_raters(
    by_user: RatingLists, by_item: RatingLists, item: int, step: int, shared: Ints
) -> int:
    """Add `step` to each item's count for every rater shared with `item`. Returns the steps."""
    starts, rated, work = by_user.starts, by_user.partners, 0
    for entry in range(by_item.starts[item], by_item.starts[item + 1]):
        rater = by_item.partners[entry]
        work += starts[rater + 1] - starts[rater]
        for row in range(starts[rater], starts[rater + 1]):
            shared[rated[row]] += step
    return work


@dataclass(frozen=True)
class Recent(Stateful):
    """Means of a user's `values` within several distances in time."""

    holds = "ratings"

    keys: Floats
    totals: Floats
    """Running sums of 1 and of each value, in the order of `keys`."""
    radii: list[float]

    @classmethod
    def of(cls, users: Ints, times: Floats, values: Floats, radii: Sequence[float]) -> "Recent":
        timed = np.flatnonzero(~np.isnan(times))
        rows = timed[np.lexsort((times[timed], users[timed]))]
        terms = np.column_stack((np.ones(len(rows)), values[rows]))
        totals = np.vstack((np.zeros(terms.shape[1]), terms.cumsum(axis=0)))
        return cls(sortable(users[rows], times[rows]), totals, list(radii))

    def columns(self, users: Ints, times: Floats) -> Floats:
        """For each pair and radius, a count and each value's damped mean; all 0 without a time."""
        order = np.lexsort((times, users))
        asked = sortable(users[order], times[order])
        starts = np.searchsorted(self.keys, sortable(users[order], np.full(len(users), -np.inf)))
        columns = np.empty((len(users), len(self.radii), self.totals.shape[1]))
        for place, radius in enumerate(self.radii):
            firsts = _count_before(self.keys, asked, starts, -radius, False)
            lasts = _count_before(self.keys, asked, starts, radius, True)
            columns[order, place] = self.totals.take(lasts, 0) - self.totals.take(firsts, 0)
        columns[:, :, 1:] /= columns[:, :, :1] + TIME_DAMPING
        return columns.reshape(len(users), len(self.radii) * self.totals.shape[1])


@kernel
def _count_before(keys: Floats, asked: Floats, starts: Ints, shift: float, or_at: bool) -> Ints:
    """`np.searchsorted` for rising keys with their times shifted, each from its user's start."""
    counts, count = np.empty(len(asked), np.int64), 0
    for place, key in enumerate(asked):
        count, time = max(count, starts[place]), key.imag + shift
        while count < len(keys) and keys[count].real == key.real:
            if keys[count].imag > time or (keys[count].imag == time and not or_at):
                break
            count += 1
        counts[place] = count
    return counts
