"""The best few items for each of a tile of users."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ltlab.arrays import Floats, Ints
from ltlab.contract.kernels import kernel

NO_ITEM = -1
TILE = 64
"""Users whose lists are made together."""

Tiles = list[Floats]
"""Scores for a block of users, as items × users arrays of `TILE` users."""


class TopLists(NamedTuple):
    """A row for each list, best first. A list that runs short ends in `NO_ITEM` and −∞."""

    items: Ints
    scores: Floats

    @classmethod
    def empty(cls, lists: int, count: int) -> "TopLists":
        items = np.full((lists, count), NO_ITEM, np.int32)
        return cls(items, np.full((lists, count), -np.inf, np.float32))


def as_tiles(scores: Floats) -> Tiles:
    return [
        np.require(scores[first : first + TILE].T, np.float32, ("C", "W"))
        for first in range(0, len(scores), TILE)
    ]


def best_unseen(scores: Floats, weights: Floats, seen: sparse.csr_array, count: int) -> TopLists:
    """Each row's best of `scores` · `weights` outside that row of `seen`. Lower codes win ties."""
    found, items = TopLists.empty(len(scores), count), np.arange(len(weights), dtype=np.int32)
    no_group, weights = np.full_like(items, -1), weights.astype(np.float32)
    starts, taken = seen.indptr.astype(np.int64), seen.indices.astype(np.int32)
    for first, tile in zip(range(0, len(scores), TILE), as_tiles(scores), strict=True):
        rows = slice(first, first + TILE)
        lists = found.items[rows], found.scores[rows]
        select(tile, tile, no_group, weights, weights, items, starts[first:], taken, *lists)
    return found


@kernel
def select(
    scores: Floats,
    lent: Floats,
    serving: Ints,
    own_weights: Floats,
    lent_weights: Floats,
    candidates: Ints,
    seen_starts: Ints,
    seen: Ints,
    best: Ints,
    best_scores: Floats,
) -> None:
    """Fill `best` and `best_scores`, which start empty. Of tied candidates the earlier wins.

    `scores` is items × users and `lent` groups × users. An item's final score is its own and its
    group's, each times its weight.
    """
    users, count = best.shape
    final = np.empty(users, np.float32)
    lowest = np.full(users, -np.inf, np.float32)
    for item in candidates:
        own, borrowed, group = own_weights[item], lent_weights[item], serving[item]
        row = np.uint64(item)
        for user in range(users):
            final[user] = own * scores[row, user]
        if group >= 0:
            row = np.uint64(group)
            for user in range(users):
                final[user] += borrowed * lent[row, user]
        entering = 0
        for user in range(users):
            entering += final[user] > lowest[user]
        if not entering:
            continue
        for user in range(users):
            score = final[user]
            if score > lowest[user] and not _has(
                seen, seen_starts[user], seen_starts[user + 1], item
            ):
                place = count - 1
                while place and best_scores[user, place - 1] < score:
                    best[user, place] = best[user, place - 1]
                    best_scores[user, place] = best_scores[user, place - 1]
                    place -= 1
                best[user, place], best_scores[user, place] = item, score
                lowest[user] = best_scores[user, count - 1]


@kernel(inline="always")
def _has(items: Ints, start: int, end: int, item: int) -> bool:
    """Binary search, written so that it compiles without branches."""
    length = end - start
    if not length:
        return False
    while length > 1:
        half = length >> 1
        start += half * (items[np.uint64(start + half)] <= item)
        length -= half
    return items[np.uint64(start)] == item
