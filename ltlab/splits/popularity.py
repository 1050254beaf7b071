"""Items classed by their number of ratings: the head, the tail and the buckets."""

from dataclasses import dataclass

import numpy as np

from ltlab.arrays import Bools, Ints
from ltlab.data import Catalogue

EDGES = np.array([0, *(step * 10**power for power in range(9) for step in (1, 2, 5))])
"""The most ratings that an item in each bucket has."""
TAIL_SHARE = 0.8
SMALLEST_TAIL = 10


@dataclass(frozen=True, eq=False)
class Popularity:
    """The counts that results are broken down by. They are alike for all candidates."""

    items: Catalogue
    counts: Ints
    tail_limit: int
    """Items with at most this many ratings are the tail."""

    @classmethod
    def of(cls, items: Catalogue, counts: Ints, tail_limit: int | None = None) -> "Popularity":
        """By default the tail is the least rated 80% of items, and any with at most 10 ratings."""
        if tail_limit is None:
            usual = int(np.quantile(counts[counts > 0], TAIL_SHARE, method="lower"))
            tail_limit = max(usual, SMALLEST_TAIL)
        return cls(items, counts, tail_limit)

    def over(self, items: Catalogue) -> "Popularity":
        """The same counts by another catalogue's codes. An item that was not counted has 0."""
        if items is self.items:
            return self
        counts = np.append(self.counts, 0)[self.items.ids.get_indexer(items.ids)]
        return Popularity(items, counts, self.tail_limit)

    @property
    def tail(self) -> Bools:
        return self.counts <= self.tail_limit


def bucket_of(counts: Ints) -> Ints:
    return np.searchsorted(EDGES, counts)


def bucket_limits(number: int) -> tuple[int, int]:
    """The fewest and the most ratings that an item in a bucket has."""
    return int(EDGES[number - 1]) + 1 if number else 0, int(EDGES[number])
