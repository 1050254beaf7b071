"""Nearest neighbours (Aha, Kibler and Albert, 1991)."""

from typing import Literal, get_args

import numpy as np

from ltlab.plugin import Choice, Floats, Fold, Grouping, Ints, Range, kernel, param
from ltlab_learners.lazy import LazyLearner, admit, query_rows, range_factor
from ltlab_learners.rows import Groups, Rows, columns_of, extent, rows_of
from ltlab_learners.splits import TIED

Weighting = Literal["equal", "inverse", "similarity"]
EQUAL, INVERSE, SIMILARITY = range(3)


class NearestNeighbours(LazyLearner):
    """The mean rating of the nearest rows, and of all that tie with the last of them.

    A squared distance is an item part plus a user part. The search starts with the nearest item,
    and skips every item whose part alone is too large.
    """

    name = "knn"

    neighbours: int = param(1, "Rows to average", ge=1, le=10**9, search=Range(1, 200, log=True))
    weighting: Weighting = param(
        "equal",
        "A row's weight: 1, 1 / (d + 0.001) or 1 - d, at root mean square difference d",
        search=Choice(get_args(Weighting)),
        when=lambda values: values["neighbours"] > 1,
    )

    def answer(self, kept: list[Rows], groups: Groups, starts: Ints, queries: Floats) -> Floats:
        weighting = get_args(Weighting).index(self.weighting)
        return _answer(kept[0], groups, starts, queries, self.neighbours, weighting)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        """For a search that skips nothing."""
        return 3 * len(fold.features.names) * query_rows(fold, grouping)


@kernel
def _answer(
    rows: Rows, groups: Groups, starts: Ints, queries: Floats, neighbours: int, weighting: int
) -> Floats:
    answers, factors = np.empty(len(queries)), np.empty(queries.shape[1])
    for group in range(len(starts) - 1):
        if starts[group] == starts[group + 1]:
            continue
        chosen = rows_of(rows, groups, group)
        columns = columns_of(rows, chosen)
        lows, highs = extent(columns)
        run_starts, run_columns = _runs(rows, chosen)
        heap = np.empty(min(neighbours, len(chosen)))
        distances, found = np.empty(len(chosen)), np.empty(len(chosen), np.int64)
        item_parts = np.empty(len(run_starts) - 1)
        for number in range(starts[group], starts[group + 1]):
            query = queries[number]
            for column in range(len(query)):
                factors[column] = range_factor(lows[column], highs[column], query[column])
            _measure_items(run_columns, query, factors, item_parts)
            user_factors = factors[: rows.by_user.shape[1]]
            count = _search(
                columns, run_starts, item_parts, query, user_factors, heap, distances, found
            )
            answers[number] = _average(columns, found[:count], distances, heap[0], weighting)
    return answers


@kernel
def _runs(rows: Rows, chosen: Ints) -> tuple[Ints, Floats]:
    """Where each run of rows with the same item variables starts, and those variables."""
    starts, count = np.empty(len(chosen) + 1, np.int64), 0
    for place, row in enumerate(chosen):
        if place == 0 or rows.item_rows[row] != rows.item_rows[chosen[place - 1]]:
            starts[count] = place
            count += 1
    starts[count] = len(chosen)
    columns = np.empty((rows.by_item.shape[1], count))
    for run in range(count):
        for column in range(len(columns)):
            columns[column, run] = rows.by_item[rows.item_rows[chosen[starts[run]]], column]
    return starts[: count + 1], columns


@kernel
def _measure_items(run_columns: Floats, query: Floats, factors: Floats, parts: Floats) -> None:
    parts[:] = 0.0
    first = len(query) - len(run_columns)
    for column in range(len(run_columns)):
        value, factor = query[first + column], factors[first + column]
        for run in range(len(parts)):
            parts[run] += ((run_columns[column, run] - value) * factor) ** 2


@kernel
def _search(
    columns: Floats,
    run_starts: Ints,
    item_parts: Floats,
    query: Floats,
    user_factors: Floats,
    heap: Floats,
    distances: Floats,
    found: Ints,
) -> int:
    """Fill `heap` with the least squared distances. Counts the rows `found` near on the way."""
    nearest, least = 0, np.inf
    for run, part in enumerate(item_parts):
        if part < least:
            nearest, least = run, part
    heap[:] = np.inf
    count, reach = 0, np.inf
    for turn in range(len(item_parts)):
        run = nearest if turn == 0 else 0 if turn == nearest else turn
        if item_parts[run] > reach:
            continue
        start, stop = np.uint64(run_starts[run]), np.uint64(run_starts[run + 1])
        for row in range(start, stop):
            distances[row] = item_parts[run]
        for column in range(len(user_factors)):
            value, factor = query[column], user_factors[column]
            for row in range(start, stop):
                distances[row] += ((columns[column, row] - value) * factor) ** 2
        for row in range(start, stop):
            if distances[row] <= reach:
                found[count] = row
                count += 1
                if distances[row] < heap[0]:
                    admit(heap, distances[row])
                    reach = heap[0] * TIED
    return count


@kernel
def _average(columns: Floats, found: Ints, distances: Floats, last: float, weighting: int) -> float:
    weights = total = 0.0
    for row in found:
        if distances[row] <= last * TIED:
            weight, difference = 1.0, np.sqrt(distances[row] / (len(columns) - 1))
            if weighting == INVERSE:
                weight = 1 / (difference + 0.001)
            elif weighting == SIMILARITY:
                weight = max(1 - difference, 1e-12)  # All rows may be as far as can be.
            weights += weight
            total += weight * columns[-1, row]
    return total / weights
