"""The nearest rated items to a point, as many as it takes to reach a number of ratings."""

import numpy as np

from ltlab.plugin import Floats, Fold, Hashes, Ints, kernel, starts_of
from ltlab_grouping.points import distinct_points
from ltlab_grouping.scanning import scan_until

NEIGHBOURS_PER_QUERY = 1_000_000
"""Bounds the memory of one call to the tree."""
TREE_SHARE = 0.02
"""To find more than this share of the items, measuring them all is quicker than the tree."""
UNFINISHED = -1


def nearest_until(
    fold: Fold, vectors: Floats, queries: Floats, ratings: int
) -> tuple[Ints, Ints, Ints]:
    """For each query, the nearest rated items that hold `ratings`. Ties go by hash.

    Returns where each query's list starts, its length, and the lists joined. The farthest item of
    a list comes last.
    """
    from scipy.spatial import KDTree

    rated = np.flatnonzero(fold.popularity)
    points, places = distinct_points(vectors[rated])
    residents = rated[np.lexsort((fold.item_hashes[rated], places))]
    resident_starts = starts_of(np.bincount(places))
    tree = KDTree(points, leafsize=32)

    # Guess how many points each query needs from the ratings on its nearest few, and ask again
    # for those where the guess fell short.
    held = np.bincount(places, fold.popularity[rated])
    nearby = tree.query(queries, range(1, min(4, len(points)) + 1))[1]
    reach = 2 + ratings / held[nearby].mean(axis=1)
    reach = np.ceil(1.5 ** np.ceil(np.log(reach) / np.log(1.5))).astype(np.int64)

    starts = np.zeros(len(queries), dtype=np.int64)
    lengths = np.full(len(queries), UNFINISHED)
    lists, listed = [np.empty(0, np.int32)], 0
    while len(waiting := np.flatnonzero(lengths == UNFINISHED)):
        smallest = reach[waiting].min()
        count = min(int(smallest), len(points))
        if count > TREE_SHARE * len(rated):
            batch = waiting[: NEIGHBOURS_PER_QUERY // min(ratings, len(rated)) + 1]
            lengths[batch], items = scan_until(fold, vectors, queries[batch], ratings)
        else:
            batch = waiting[reach[waiting] == smallest][: NEIGHBOURS_PER_QUERY // count + 1]
            distances, near = (one.reshape(-1, count) for one in tree.query(queries[batch], count))
            lengths[batch], items = _list_items(
                distances,
                near,
                resident_starts,
                residents,
                fold.item_hashes,
                fold.popularity,
                ratings,
            )
        starts[batch] = listed + starts_of(np.maximum(lengths[batch], 0))[:-1]
        lists.append(items.copy())
        listed += len(items)
        reach[batch] = np.ceil(1.5 ** (np.floor(np.log(smallest) / np.log(1.5)) + 2))
    return starts, lengths, np.concatenate(lists)


@kernel
def _list_items(
    distances: Floats,
    neighbours: Ints,
    resident_starts: Ints,
    residents: Ints,
    hashes: Hashes,
    popularity: Ints,
    ratings: int,
) -> tuple[Ints, Ints]:
    """Turn each row of near points into items; `UNFINISHED` where the row was too short."""
    queries, count = distances.shape
    has_every_point = count == len(resident_starts) - 1
    lengths = np.empty(queries, np.int64)
    items = np.empty(queries * min(ratings, len(residents)), np.int32)
    cursors = np.empty(count, np.int64)
    filled = 0
    for query in range(queries):
        first, held, near = filled, 0, 0
        while held < ratings and near < count:
            far = near
            while far < count and distances[query, far] == distances[query, near]:
                cursors[far] = resident_starts[neighbours[query, far]]
                far += 1
            if far == count and not has_every_point:
                break  # Points that were not returned may be just as near.
            while held < ratings:
                # The points from near to far are equally distant: merge their items by hash.
                best = -1
                for tied in range(near, far):
                    if cursors[tied] < resident_starts[neighbours[query, tied] + 1] and (
                        best < 0
                        or hashes[residents[cursors[tied]]] < hashes[residents[cursors[best]]]
                    ):
                        best = tied
                if best < 0:
                    break
                items[filled] = residents[cursors[best]]
                held += popularity[items[filled]]
                filled += 1
                cursors[best] += 1
            near = far
        if held < ratings and not has_every_point:
            lengths[query], filled = UNFINISHED, first
        else:
            lengths[query] = filled - first
    return lengths, items[:filled]
