"""Long lists of nearest items, found by measuring every item.

A k-d tree takes over 100 ns for each item that it returns, and this takes about 3 ns for each
item that there is.
"""

import numpy as np

from ltlab.plugin import Floats, Fold, Ints, kernel

BORDER = 8
"""The search for a radius stops with this many items undecided, which are then sorted."""


def scan_until(fold: Fold, vectors: Floats, queries: Floats, ratings: int) -> tuple[Ints, Ints]:
    """For each query, the nearest rated items that hold `ratings`. Ties go by hash.

    Returns each list's length, and the lists joined. Only the end of a list is in order.
    """
    rated = np.flatnonzero(fold.popularity).astype(np.int32)
    columns, counts = np.ascontiguousarray(vectors[rated].T), fold.popularity[rated]
    by_hash = np.argsort(fold.item_hashes[rated]).astype(np.uint32)
    lengths, places = _scan(columns, counts, by_hash, queries, ratings)
    return lengths, rated[places]


@kernel(fastmath=False)
def _scan(
    columns: Floats, counts: Ints, by_hash: Ints, queries: Floats, ratings: int
) -> tuple[Ints, Ints]:
    size = len(counts)
    lengths = np.empty(len(queries), np.int64)
    lists = np.empty(len(queries) * min(ratings, size) + 1, np.int32)
    squares, border = np.empty(size), np.empty(size, np.uint32)
    filled = 0
    for query, point in enumerate(queries):
        squares[:] = 0.0
        for axis, value in enumerate(point):
            for item in range(size):
                squares[item] += (columns[axis, item] - value) ** 2
        inner, outer, held = _bracket(squares, counts, ratings)
        first = filled
        for item in range(size):
            lists[filled] = item
            filled += squares[item] <= inner
        for item in _sorted_between(squares, by_hash, inner, outer, border):
            if held < ratings:
                lists[filled] = item
                filled, held = filled + 1, held + counts[item]
        lengths[query] = filled - first
    return lengths, lists[:filled]


@kernel(fastmath=False)
def _sorted_between(squares: Floats, by_hash: Ints, inner: float, outer: float, room: Ints) -> Ints:
    """The items between two radii, by distance and then hash. They are few, or else tied."""
    found = 0
    for item in by_hash:
        if (squares[item] > inner) & (squares[item] <= outer):
            place = found
            while place and np.sqrt(squares[room[place - 1]]) > np.sqrt(squares[item]):
                room[place] = room[place - 1]
                place -= 1
            room[place] = item
            found += 1
    return room[:found]


@kernel(fastmath=False)
def _bracket(squares: Floats, counts: Ints, ratings: int) -> tuple[float, float, int]:
    """Two squared radii, with too few ratings within the first and enough within the second.

    Also returns the ratings within the first. A negative radius holds no item.
    """
    inner, outer, held, inside, reached = -1.0, np.inf, 0, 0, len(squares)
    radius = 1.0
    for _ in range(40):
        within = total = 0
        for item in range(len(squares)):
            within += squares[item] <= radius
            total += counts[item] if squares[item] <= radius else 0
        if total < ratings:
            inner, held, inside = radius, total, within
        else:
            outer, reached = radius, within
        if reached - inside <= BORDER:
            break
        radius = 4 * inner if outer == np.inf else outer / 4 if inner < 0 else (inner + outer) / 2
    return inner, outer, held
