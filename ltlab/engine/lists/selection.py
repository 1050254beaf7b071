"""The best few items for each of a tile of users."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ltlab.arrays import Floats, Hashes, Ints
from ltlab.contract.grouping import NO_GROUP
from ltlab.contract.heaps import key_of, largest_first, replace_least, value_of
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


class Loans(NamedTuple):
    """What each item gains for a tile of users: its group's score, times a weight."""

    scores: Floats
    """Groups × users."""
    serving: Ints
    weights: Floats


def as_tiles(scores: Floats) -> Tiles:
    return [
        np.require(scores[first : first + TILE].T, np.float32, ("C", "W"))
        for first in range(0, len(scores), TILE)
    ]


class Selection:
    """Lists in the making, one for each row of `seen`, whose items they leave out.

    Only `candidates` are listed, and of two that tie, the earlier comes first.
    """

    def __init__(self, seen: sparse.csr_array, candidates: Ints, count: int) -> None:
        seen = seen if seen.has_sorted_indices else seen.sorted_indices()
        self._seen = seen.indptr.astype(np.int64), seen.indices.astype(np.int32, copy=False)
        self._items = np.append(NO_ITEM, candidates[::-1]).astype(np.int32)
        self._priorities = np.zeros(seen.shape[1], np.int32)
        self._priorities[candidates] = np.arange(len(candidates), 0, -1)
        self._heaps = np.zeros((seen.shape[0], count), np.uint64)

    def add(self, first: int, tile: Floats, weights: Floats, loans: Loans | None = None) -> None:
        """Make the lists from row `first` on. An item's final score is its own times its weight."""
        loans = loans or Loans(tile, np.full(len(tile), NO_GROUP, np.int32), weights)
        starts, seen = self._seen
        heaps = self._heaps[first : first + tile.shape[1]]
        _select(tile, weights, *loans, self._priorities, starts[first:], seen, heaps)

    def lists(self) -> TopLists:
        scores, priorities = largest_first(self._heaps)
        scores[priorities == 0] = -np.inf
        return TopLists(self._items[priorities], scores)


def best_unseen(scores: Floats, weights: Floats, seen: sparse.csr_array, count: int) -> TopLists:
    """Each row's best of `scores` · `weights` outside that row of `seen`. Lower codes win ties."""
    selection, weights = Selection(seen, np.arange(len(weights)), count), weights.astype(np.float32)
    for number, tile in enumerate(as_tiles(scores)):
        selection.add(number * TILE, tile, weights)
    return selection.lists()


@kernel
def _select(
    scores: Floats,
    weights: Floats,
    lent: Floats,
    serving: Ints,
    lent_weights: Floats,
    priorities: Ints,
    seen_starts: Ints,
    seen: Ints,
    heaps: Hashes,
) -> None:
    """Fill each user's heap, in one pass over the items. One of priority 0 is no candidate."""
    users = len(heaps)
    final, lowest = np.empty(users, np.float32), np.full(users, -np.inf, np.float32)
    to_beat = np.full(users, len(priorities), np.int32)
    cursors = seen_starts[:users].copy()
    entering = np.zeros(TILE, np.uint8)
    words = entering.view(np.uint64)
    for item in range(len(priorities)):
        priority, weight, group = priorities[item], weights[item], serving[item]
        if not priority:
            continue
        for user in range(users):
            final[user] = weight * scores[item, user]
        if group != NO_GROUP:
            row, weight = np.uint64(group), lent_weights[item]
            for user in range(users):
                final[user] += weight * lent[row, user]
        for user in range(users):
            wins_tie = (final[user] == lowest[user]) & (priority > to_beat[user])
            entering[user] = (final[user] > lowest[user]) | wins_tie
        # Few lists change, so their flags are read eight at a time.
        for word in range((users + 7) // 8):
            if not words[word]:
                continue
            for user in range(8 * word, 8 * word + 8):
                if entering[user] and not _has(seen, seen_starts, cursors, user, item):
                    replace_least(heaps, user, key_of(final[user], priority))
                    least = heaps[user, 0]
                    if least:
                        lowest[user], to_beat[user] = value_of(least), np.uint32(least)


@kernel
def _has(seen: Ints, starts: Ints, cursors: Ints, user: int, item: int) -> bool:
    """Whether the user has the item. Items must be asked about in rising order."""
    cursor, end = cursors[user], starts[user + 1]
    while cursor < end and seen[np.uint64(cursor)] < item:
        cursor += 1
    cursors[user] = cursor
    return cursor < end and seen[np.uint64(cursor)] == item
