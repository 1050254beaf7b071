"""Locally weighted learning (Atkeson, Moore and Schaal, 1997) with a stump for each query.

A stump needs only each user's and each item's totals of weight and of weighted rating. Queries go
through in batches, one in each lane of a vector.
"""

from typing import get_args

import numpy as np

from ltlab.plugin import Choice, Floats, Fold, Grouping, Ints, kernel, param, vectors
from ltlab_learners.lazy import LazyLearner, query_rows
from ltlab_learners.rows import (
    Groups,
    Rows,
    columns_of,
    rows_of,
    zero,
)
from ltlab_learners.splits import ONE, TIED
from ltlab_learners.trees import threshold
from ltlab_learners.weighing import (
    LANES,
    TOTAL,
    WEIGHT,
    Shape,
    Side,
    side_of,
    sorted_entries,
    weigh,
)

GAIN, CUT, LEFT_WEIGHT, LEFT_TOTAL = range(4)
"""What the search for a stump keeps of each lane's best cut."""
load, store, fill, where = vectors.load, vectors.store, vectors.fill, vectors.where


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
        chosen = sorted_entries(ranked.user_rows, by_item)
        for place, entry in enumerate(chosen):
            chosen[place] = by_item[np.uint32(entry)]
        users = side_of(rows, ranked, chosen, ranked.user_rows, (first, split))
        items = side_of(rows, ranked, chosen, rows.item_rows, (split, last))
        ratings = columns_of(rows, chosen)[-1]
        for start in range(starts[group], starts[group + 1], LANES):
            batch = queries[start : min(start + LANES, starts[group + 1])]
            weigh(users, items, ratings, batch, neighbours, shape)
            _fit_stumps(users, items, batch, answers[start:])
    return answers


@kernel
def _fit_stumps(users: Side, items: Side, batch: Floats, answers: Floats) -> None:
    best, whole = np.zeros((4, LANES)), np.zeros((2, LANES))
    for point in range(len(items.totals)):
        for part in (WEIGHT, TOTAL):
            summed = load(whole, part, LANES) + load(items.totals, 2 * point + part, LANES)
            store(whole, part, summed)
    for lane in range(len(batch)):
        answers[lane] = whole[TOTAL, lane] / whole[WEIGHT, lane]
    for side in (users, items):
        for variable in range(side.variables[0], side.variables[1]):
            _scan(side.order[variable], side.totals, whole, best)
            for lane in range(len(batch)):
                if best[CUT, lane] >= 0:
                    weight, total = best[LEFT_WEIGHT, lane], best[LEFT_TOTAL, lane]
                    if batch[lane, variable] > _cut(side, variable, int(best[CUT, lane]), lane):
                        weight, total = whole[WEIGHT, lane] - weight, whole[TOTAL, lane] - total
                    answers[lane] = total / weight


@kernel
def _scan(order: Ints, totals: Floats, whole: Floats, best: Floats) -> None:
    """Note each lane's best cut of one variable, or -1 if an earlier variable's is no worse.

    The gain is that of `splits.variance_gain`. It is divided out only for a cut that wins.
    """
    all_weight, all_total = load(whole, WEIGHT, LANES), load(whole, TOTAL, LANES)
    to_beat = load(best, GAIN, LANES)
    weight = total = fill(0.0, to_beat)
    store(best, CUT, weight - 1.0)
    for place in range(np.uint64(len(order) - 1)):
        point = np.uint32(order[place])
        weight += load(totals, 2 * point + WEIGHT, LANES)
        total += load(totals, 2 * point + TOTAL, LANES)
        excess = total * all_weight - all_total * weight
        squared, balance = excess * excess, weight * (all_weight - weight)
        wins = squared > to_beat * balance
        if vectors.any_lane(wins) and order[place] >> 32 != order[place + ONE] >> 32:
            wins = wins & (weight > 0.0) & (all_weight > weight * TIED)
            to_beat = where(wins, squared / balance * TIED, to_beat)
            store(best, CUT, where(wins, fill(place, weight), load(best, CUT, LANES)))
            store(best, LEFT_WEIGHT, where(wins, weight, load(best, LEFT_WEIGHT, LANES)))
            store(best, LEFT_TOTAL, where(wins, total, load(best, LEFT_TOTAL, LANES)))
    store(best, GAIN, to_beat)


@kernel
def _cut(side: Side, variable: int, place: int, lane: int) -> float:
    """The value between the point at `place` and the next that has any weight in the lane."""
    order = side.order[variable]
    below = side.columns[variable, np.uint32(order[place])]
    place += 1
    while place < len(order) - 1 and not side.totals[np.uint32(order[place]), WEIGHT, lane]:
        place += 1
    return threshold(below, side.columns[variable, np.uint32(order[place])])
