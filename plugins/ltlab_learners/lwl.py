"""Locally weighted learning (Atkeson, Moore and Schaal, 1997) with a stump for each query.

A row's variables are those of two *points*, its user and its item. Its squared distance is the sum
of theirs, and a stump needs only each point's totals of weight and of weighted rating. Queries go
through in batches, one in each *lane*, so that every inner loop runs over lanes and is vectorised.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np

from ltlab.plugin import Choice, Floats, Fold, Grouping, Ints, kernel, param
from ltlab_learners.lazy import LazyLearner, admit, query_rows, range_factor
from ltlab_learners.rows import (
    Groups,
    Rows,
    columns_of,
    rows_of,
    sort_entries,
    sorted_by_variable,
    zero,
)
from ltlab_learners.splits import TIED, variance_gain
from ltlab_learners.trees import threshold

Shape = Literal["linear", "epanechnikov", "tricube"]
LINEAR, EPANECHNIKOV, TRICUBE = range(3)
LANES = 32
# Each point, and the search for a stump, keeps several numbers for each lane, at these offsets.
WEIGHT, TOTAL, ALL_WEIGHT, ALL_TOTAL, GAIN, LEFT_WEIGHT, LEFT_TOTAL, CUT = range(
    0, 8 * LANES, LANES
)


class LocallyWeighted(LazyLearner):
    """A stump fitted for each query, with rows weighted by their nearness to it."""

    name = "lwl"

    neighbours: int = param(
        0,
        "Rows to weigh, the farthest of which sets the bandwidth; 0 is all",
        ge=0,
        le=10**9,
        search=Choice((0, 30, 100, 300, 1000)),
    )
    shape: Shape = param(
        "linear",
        "A row's weight at d bandwidths: 1.0001 - d, 1.0001 - d² or (1.0001 - d³)³",
        search=Choice(get_args(Shape)),
    )

    def keep(self, fold: Fold) -> tuple[Rows, ...]:
        return *super().keep(fold), Rows.ranked(fold)

    def answer(self, kept: list[Rows], groups: Groups, starts: Ints, queries: Floats) -> Floats:
        shape = get_args(Shape).index(self.shape)
        return _answer(kept[0], kept[1], groups, starts, queries, self.neighbours, shape)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        """For rows that share no user."""
        return (12 + 12 * len(fold.features.names)) * query_rows(fold, grouping)

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        tables = len(fold.variables.by_user) + len(fold.variables.by_item)
        return 24.0 * LANES * min(2 * int(grouping.sizes(fold).max(initial=0)), tables)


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
    """Points × (`WEIGHT` and `TOTAL` of each lane)."""


@kernel
def _answer(
    rows: Rows,
    ranked: Rows,
    groups: Groups,
    starts: Ints,
    queries: Floats,
    neighbours: int,
    shape: int,
) -> Floats:
    answers = np.empty(len(queries))
    first, split, last = zero(), rows.by_user.shape[1], queries.shape[1]
    for group in range(len(starts) - 1):
        if starts[group] == starts[group + 1]:
            continue
        # Users far outnumber items in sparse data, so theirs are the numbers to read in sequence.
        by_item = rows_of(rows, groups, group)
        chosen = _sorted_entries(rows.user_rows, by_item)
        for place, entry in enumerate(chosen):
            chosen[place] = by_item[np.uint32(entry)]
        users = _side(rows, ranked, chosen, rows.user_rows, (first, split))
        items = _side(rows, ranked, chosen, rows.item_rows, (split, last))
        ratings = columns_of(rows, chosen)[-1]
        for start in range(starts[group], starts[group + 1], LANES):
            batch = queries[start : min(start + LANES, starts[group + 1])]
            _measure(users, batch)
            _measure(items, batch)
            _weigh(users, items, ratings, _reach(users, items, len(batch), neighbours), shape)
            _fit_stumps(users, items, batch, answers[start:])
    return answers


@kernel
def _sorted_entries(codes: Ints, chosen: Ints) -> Ints:
    """`code << 32 | place in chosen`, in rising order."""
    entries = np.empty(len(chosen), np.int64)
    for place, row in enumerate(chosen):
        entries[place] = np.int64(codes[row]) << 32 | place
    sort_entries(entries)
    return entries


@kernel
def _side(rows: Rows, ranked: Rows, chosen: Ints, codes: Ints, variables: tuple[int, int]) -> Side:
    entries = _sorted_entries(codes, chosen)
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
    distances, totals = np.empty((count, LANES)), np.empty((count, 2 * LANES))
    return Side(points, variables, columns, order, distances, totals)


@kernel
def _measure(side: Side, batch: Floats) -> None:
    """Set the side's distances to a batch of queries, and clear its totals."""
    columns, distances, (first, last) = side.columns, side.distances, side.variables
    values, factors = np.empty((last, LANES)), np.empty((last, LANES))
    for variable in range(first, last):
        low = columns[variable, np.uint32(side.order[variable, 0])]
        high = columns[variable, np.uint32(side.order[variable, -1])]
        for lane in range(len(batch)):
            values[variable, lane] = batch[lane, variable]
            factors[variable, lane] = range_factor(low, high, batch[lane, variable])
    distances.ravel()[:] = 0.0
    side.totals.ravel()[:] = 0.0
    for point in range(len(distances)):
        for variable in range(np.uint64(first), np.uint64(last)):
            value = columns[variable, point]
            for lane in range(len(batch)):
                difference = (value - values[variable, lane]) * factors[variable, lane]
                distances[point, lane] += difference * difference


@kernel
def _reach(users: Side, items: Side, lanes: int, neighbours: int) -> Floats:
    """Each lane's squared bandwidth."""
    reach, size = np.zeros(lanes), len(users.points)
    by_user, by_item = users.distances, items.distances
    if 0 < neighbours < size:
        heaps = np.empty((lanes, neighbours))
        heaps[:], reach[:] = np.inf, np.inf
        for row in range(size):
            user, item = users.points[row], items.points[row]
            for lane in range(lanes):
                distance = by_user[user, lane] + by_item[item, lane]
                if distance < reach[lane]:
                    admit(heaps[lane], distance)
                    reach[lane] = heaps[lane, 0]
    else:
        for row in range(size):
            user, item = users.points[row], items.points[row]
            for lane in range(lanes):
                reach[lane] = max(reach[lane], by_user[user, lane] + by_item[item, lane])
    return reach


@kernel
def _weigh(users: Side, items: Side, ratings: Floats, reach: Floats, shape: int) -> None:
    """Add each row's weight, and its weighted rating, to the totals of its two points."""
    lanes = len(reach)
    inverses, weights = np.empty(lanes), np.empty(lanes)
    for lane in range(lanes):
        inverses[lane] = 1 / reach[lane] if reach[lane] > 0 else 0.0
    by_user, by_item, of_user, of_item = (
        users.distances,
        items.distances,
        users.totals,
        items.totals,
    )
    for row, rating in enumerate(ratings):
        user, item = users.points[row], items.points[row]
        for lane in range(lanes):
            square = by_user[user, lane] + by_item[item, lane]
            weight = _weight(np.sqrt(square * inverses[lane]), shape)
            weights[lane] = weight if square <= reach[lane] * TIED else 0.0
        for lane in range(lanes):
            of_user[user, WEIGHT + lane] += weights[lane]
            of_user[user, TOTAL + lane] += weights[lane] * rating
            of_item[item, WEIGHT + lane] += weights[lane]
            of_item[item, TOTAL + lane] += weights[lane] * rating


@kernel
def _weight(distance: float, shape: int) -> float:
    if shape == LINEAR:
        return 1.0001 - distance
    return 1.0001 - distance**2 if shape == EPANECHNIKOV else (1.0001 - distance**3) ** 3


@kernel
def _fit_stumps(users: Side, items: Side, batch: Floats, answers: Floats) -> None:
    lanes, search = len(batch), np.zeros(CUT + LANES)
    for point in range(len(items.totals)):
        for lane in range(lanes):
            search[ALL_WEIGHT + lane] += items.totals[point, WEIGHT + lane]
            search[ALL_TOTAL + lane] += items.totals[point, TOTAL + lane]
    for lane in range(lanes):
        answers[lane] = search[ALL_TOTAL + lane] / search[ALL_WEIGHT + lane]
    for side in (users, items):
        for variable in range(side.variables[0], side.variables[1]):
            _scan(side.order[variable], side.totals, lanes, search)
            for lane in range(lanes):
                if search[CUT + lane] >= 0:
                    answers[lane] = _leaf_mean(side, variable, search, lane, batch[lane, variable])


@kernel
def _scan(order: Ints, totals: Floats, lanes: int, search: Floats) -> None:
    """Note each lane's best cut of one variable, or -1 if an earlier variable's is no worse."""
    for lane in range(lanes):
        search[WEIGHT + lane], search[TOTAL + lane], search[CUT + lane] = 0.0, 0.0, -1.0
    for place in range(len(order) - 1):
        point = np.uint32(order[place])
        for lane in range(lanes):
            search[WEIGHT + lane] += totals[point, WEIGHT + lane]
            search[TOTAL + lane] += totals[point, TOTAL + lane]
        if order[place] >> 32 == order[place + 1] >> 32:
            continue
        for lane in range(lanes):
            weight, total = search[WEIGHT + lane], search[TOTAL + lane]
            whole = search[ALL_WEIGHT + lane]
            gain = variance_gain(weight, total, whole, search[ALL_TOTAL + lane])
            if (gain > search[GAIN + lane]) & (weight > 0) & (weight * TIED < whole):
                search[GAIN + lane], search[CUT + lane] = gain * TIED, place
                search[LEFT_WEIGHT + lane], search[LEFT_TOTAL + lane] = weight, total


@kernel
def _leaf_mean(side: Side, variable: int, search: Floats, lane: int, value: float) -> float:
    """The weighted mean on the query's side of the lane's cut."""
    order, place = side.order[variable], int(search[CUT + lane])
    below = side.columns[variable, np.uint32(order[place])]
    place += 1
    while place < len(order) - 1 and not side.totals[np.uint32(order[place]), WEIGHT + lane]:
        place += 1  # Points beyond the bandwidth take no part.
    weight, total = search[LEFT_WEIGHT + lane], search[LEFT_TOTAL + lane]
    if value > threshold(below, side.columns[variable, np.uint32(order[place])]):
        weight, total = search[ALL_WEIGHT + lane] - weight, search[ALL_TOTAL + lane] - total
    return float(total / weight)
