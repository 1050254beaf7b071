"""The weights of a group's rows for a batch of `lwl`'s queries, summed by user and by item.

A row's variables are those of two *points*, its user and its item, and its squared distance is the
sum of theirs. Each query of a batch has one *lane* of a vector.
"""

from typing import Literal, NamedTuple

import numpy as np

from ltlab.plugin import Floats, Ints, kernel, vectors
from ltlab_learners.lazy import admit, range_factor
from ltlab_learners.rows import Rows, columns_of, sort_entries, sorted_by_variable
from ltlab_learners.splits import TIED

Shape = Literal["linear", "epanechnikov", "tricube"]
LINEAR, EPANECHNIKOV, TRICUBE = range(3)
LANES = 16
WEIGHT, TOTAL = range(2)
load, store, fill, where = vectors.load, vectors.store, vectors.fill, vectors.where


class Side(NamedTuple):
    """A group's distinct users, or its distinct items."""

    points: Ints
    """Each row's point."""
    variables: tuple[int, int]
    """The range of variables that describe this side."""
    columns: Floats
    order: Ints
    distances: Floats
    """Points × lanes: this side's part of the squared distance."""
    totals: Floats
    """Points × (`WEIGHT`, `TOTAL`) × lanes."""


@kernel
def sorted_entries(codes: Ints, chosen: Ints) -> Ints:
    """`code << 32 | place in chosen`, in rising order."""
    entries = np.empty(len(chosen), np.int64)
    for place, row in enumerate(chosen):
        entries[place] = np.int64(codes[row]) << 32 | place
    sort_entries(entries)
    return entries


@kernel
def side_of(
    rows: Rows, ranked: Rows, chosen: Ints, codes: Ints, variables: tuple[int, int]
) -> Side:
    entries = sorted_entries(codes, chosen)
    points, examples = np.empty(len(chosen), np.uint32), np.empty(len(chosen), np.int64)
    count = 0
    for place, entry in enumerate(entries):
        if place == 0 or entry >> 32 != entries[place - 1] >> 32:
            examples[count] = chosen[np.uint32(entry)]
            count += 1
        points[np.uint32(entry)] = count - 1
    columns, order = (
        columns_of(rows, examples[:count]),
        sorted_by_variable(ranked, examples[:count]),
    )
    distances = vectors.aligned(count * LANES, np.float64).reshape(count, LANES)
    totals = vectors.aligned(count * 2 * LANES, np.float64).reshape(count, 2, LANES)
    return Side(points, variables, columns, order, distances, totals)


@kernel
def weigh(
    users: Side, items: Side, ratings: Floats, batch: Floats, neighbours: int, shape: int
) -> None:
    """Set both sides' totals for up to `LANES` queries. The rows must run by user."""
    _measure(users, batch)
    _measure(items, batch)
    _add_weights(users, items, ratings, _reach(users, items, neighbours), shape)


@kernel
def _measure(side: Side, batch: Floats) -> None:
    """Set the side's distances to a batch of queries."""
    columns, distances, (first, last) = side.columns, side.distances, side.variables
    values, factors = np.empty((last, LANES)), np.empty((last, LANES))
    for variable in range(first, last):
        low = columns[variable, np.uint32(side.order[variable, 0])]
        high = columns[variable, np.uint32(side.order[variable, -1])]
        for lane in range(LANES):
            # Spare lanes repeat the last query.
            value = values[variable, lane] = batch[min(lane, len(batch) - 1), variable]
            factors[variable, lane] = range_factor(low, high, value)
    zeros = fill(0.0, load(values, first, LANES))
    for point in range(len(distances)):
        square = zeros
        for variable in range(np.uint64(first), np.uint64(last)):
            difference = load(values, variable, LANES) - columns[variable, point]
            difference = difference * load(factors, variable, LANES)
            square += difference * difference
        store(distances, point, square)


@kernel
def _reach(users: Side, items: Side, neighbours: int) -> Floats:
    """Each lane's squared bandwidth."""
    reach, size = np.zeros(LANES), len(users.points)
    by_user, by_item = users.distances, items.distances
    if 0 < neighbours < size:
        heaps = np.empty((LANES, neighbours))
        heaps[:], reach[:] = np.inf, np.inf
        for row in range(size):
            user, item = users.points[row], items.points[row]
            for lane in range(LANES):
                distance = by_user[user, lane] + by_item[item, lane]
                if distance < reach[lane]:
                    admit(heaps[lane], distance)
                    reach[lane] = heaps[lane, 0]
    else:
        farthest = load(reach, 0, LANES)
        for row in range(size):
            user, item = users.points[row], items.points[row]
            square = load(by_user, user, LANES) + load(by_item, item, LANES)
            farthest = where(square > farthest, square, farthest)
        store(reach, 0, farthest)
    return reach


@kernel
def _add_weights(users: Side, items: Side, ratings: Floats, reach: Floats, shape: int) -> None:
    """Sum the rows' weights, and their weighted ratings, for each point."""
    limit = load(reach, 0, LANES)
    zeros = fill(0.0, limit)
    inverse, limit = where(limit > 0.0, fill(1.0, limit) / limit, zeros), limit * TIED
    by_user, by_item = users.distances, items.distances
    of_user, of_item = users.totals, items.totals
    of_item.ravel()[:] = 0.0
    user_weight, user_total, previous = zeros, zeros, users.points[0]
    for row, rating in enumerate(ratings):
        user, item = users.points[row], items.points[row]
        square = load(by_user, user, LANES) + load(by_item, item, LANES)
        weight = where(square <= limit, _weight(vectors.sqrt(square * inverse), shape), zeros)
        weighted = weight * rating
        store(of_item, 2 * item + WEIGHT, load(of_item, 2 * item + WEIGHT, LANES) + weight)
        store(of_item, 2 * item + TOTAL, load(of_item, 2 * item + TOTAL, LANES) + weighted)
        # A user's sums start afresh without a branch, which could not be predicted.
        is_same, previous = user == previous, user
        user_weight, user_total = user_weight * is_same + weight, user_total * is_same + weighted
        store(of_user, 2 * user + WEIGHT, user_weight)
        store(of_user, 2 * user + TOTAL, user_total)


@kernel(inline="always")
def _weight(distance: vectors.Vector, shape: int) -> vectors.Vector:
    most = fill(1.0001, distance)
    if shape == LINEAR:
        return most - distance
    if shape == EPANECHNIKOV:
        return most - distance * distance
    root = most - distance * distance * distance
    return root * root * root
