"""Adaptive clustering: each item borrows from its nearest items until it has enough ratings."""

from typing import Any

import numpy as np

from ltlab.plugin import (
    NO_GROUP,
    Bools,
    Floats,
    Fold,
    Grouping,
    Ints,
    ItemSpace,
    Profile,
    Range,
    Role,
    Strategy,
    kernel,
    param,
)
from ltlab_grouping.cosine import CosineSpace
from ltlab_grouping.neighbours import nearest_until
from ltlab_grouping.points import distinct_points

# A study keeps alpha low enough for its groups to list about this many members in all.
SEARCHED_MEMBERS = 10_000_000
BYTES_PER_MEMBER = 40


def _highest_alpha(data: Profile) -> int:
    """The top of alpha's search range. An item with n ratings lists about alpha / n members."""
    affordable = SEARCHED_MEMBERS / (1 / data.popularity).sum()
    return int(max(min(8 * data.quantile(0.99), data.ratings, affordable), 3))


class AdaptiveClustering(Strategy):
    """An item with fewer than alpha ratings adds its nearest items until its group has alpha."""

    name = "ac"
    role = Role.ADAPTIVE_CLUSTERING
    searched_by_default = True

    alpha: int = param(
        200,
        "The number of training ratings that every group reaches",
        ge=1,
        counts_ratings=True,
        search=lambda data: Range(
            min(max(data.quantile(0.5), 2), _highest_alpha(data)), _highest_alpha(data), log=True
        ),
    )
    space: ItemSpace = param("variables", "The item space in which items are near")

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        highest = _highest_alpha(profile)
        return [{"alpha": min(200, highest)}, {"alpha": min(1000, highest)}]

    def group(self, fold: Fold) -> Grouping:
        head = fold.popularity >= self.alpha
        if not isinstance(self.space, CosineSpace):
            return self._group_by_distance(fold, head)
        near, items = self.space.nearest(fold), np.arange(fold.n_items)
        spans = np.column_stack((near.indptr[:-1], near.indptr[1:])).astype(np.int64)
        counts, members = _borrow(items, spans, near.indices, fold.popularity, self.alpha)
        return Grouping.from_lists(counts, members, items, head)

    def _group_by_distance(self, fold: Fold, head: Bools) -> Grouping:
        """Neighbours are found once for each distinct vector, as many items may share one."""
        vectors, borrowers = fold.vectors(self.space), np.flatnonzero(~head)
        points, point_of = distinct_points(vectors[borrowers])
        starts, lengths, nearest = nearest_until(fold, vectors, points, self.alpha)
        spans = np.zeros((fold.n_items, 2), dtype=np.int64)
        spans[borrowers] = np.column_stack((starts, starts + lengths))[point_of]

        # Unrated items on one point would all build the same group, so one builds it for all.
        unrated = fold.popularity[borrowers] == 0
        owner_at_point = np.zeros(len(points), dtype=np.int64)
        owner_at_point[point_of[unrated]] = borrowers[unrated]
        owner_of = np.arange(fold.n_items)
        owner_of[borrowers[unrated]] = owner_at_point[point_of[unrated]]
        owners, serving = np.unique(owner_of, return_inverse=True)

        counts, members = _borrow(owners, spans[owners], nearest, fold.popularity, self.alpha)
        return Grouping.from_lists(counts, members, serving, head)

    def member_weights(self, fold: Fold, grouping: Grouping) -> Floats:
        """In a cosine space, each member's cosine with the item whose group it is."""
        if not isinstance(self.space, CosineSpace):
            return super().member_weights(fold, grouping)
        served = np.flatnonzero(grouping.serving != NO_GROUP)
        owners = served[np.argsort(grouping.serving[served])]
        rows = np.repeat(owners, np.diff(grouping.members.indptr))
        return self.space.nearest(fold)[rows, grouping.members.indices]

    def cost(self, fold: Fold) -> float:
        return self.space.cost(fold) + self._members(fold) * np.log2(fold.n_items + 1)

    def memory(self, fold: Fold) -> float:
        return self._members(fold) * BYTES_PER_MEMBER

    def _members(self, fold: Fold) -> float:
        """About how many members the groups list, if near items are about as popular."""
        rated = fold.popularity[fold.popularity > 0]
        most = self.space.neighbours if isinstance(self.space, CosineSpace) else len(rated)
        return float(np.minimum(np.ceil(self.alpha / rated), most).sum())


@kernel
def _borrow(
    owners: Ints, spans: Ints, nearest: Ints, popularity: Ints, alpha: int
) -> tuple[Ints, Ints]:
    """Each owner's group: itself, then the items in its span of `nearest`, up to alpha ratings.

    Returns the size of each group, and the groups' members joined.
    """
    counts = np.zeros(len(owners), np.int64)
    members = np.empty(len(owners) + (spans[:, 1] - spans[:, 0]).sum(), np.int32)
    filled = 0
    for group, item in enumerate(owners):
        first = filled
        members[filled] = item
        filled += 1
        ratings = popularity[item]
        for other in nearest[spans[group, 0] : spans[group, 1]]:
            if ratings >= alpha:
                break
            if other != item:
                members[filled] = other
                filled += 1
                ratings += popularity[other]
        counts[group] = filled - first
    return counts, members[:filled]
