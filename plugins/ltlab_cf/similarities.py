"""One target item's similarities, in memory that grows with the items, not their square."""

from typing import NamedTuple

import numpy as np

from ltlab.plugin import NO_GROUP, Floats, Index, Ints, kernel, vectors

Four = tuple[float, float, float, float]
NO_ROW = -1
TABLE_BYTES = 2**25
STEPS_PER_CELL = 2
"""A target is tabulated only if its sums take this many steps for each cell of its row."""


class Neighbourhood(NamedTuple):
    """The ratings, listed by item and by user, and the rules for choosing neighbours."""

    item_starts: Ints
    raters: Ints
    compared_by_item: Floats
    """The values whose cosine is the similarity."""
    user_starts: Ints
    rated: Ints
    compared_by_user: Floats
    votes_by_user: Floats
    """The values that are averaged."""
    member_starts: Ints
    members: Ints
    groups: Ints
    """The group that each target's neighbours come from; `NO_GROUP` for the whole catalogue."""
    counts: Ints
    shrinkage: float


class Table(NamedTuple):
    """The similarities of the targets that take longest, worked out once for many models."""

    rows: Ints
    """Each item's row of `similarities`, or `NO_ROW`."""
    similarities: Floats

    @classmethod
    def of(cls, data: Neighbourhood) -> "Table":
        """It depends on the compared values and the shrinkage, and not on groups or counts."""
        n_items = len(data.counts)
        steps = np.append(0, np.diff(data.user_starts)[data.raters].cumsum())
        work = np.diff(steps[data.item_starts])
        targets = np.argsort(-work, kind="stable")[: TABLE_BYTES // (4 * n_items)]
        targets = targets[work[targets] >= STEPS_PER_CELL * n_items]
        rows = np.full(n_items, NO_ROW)
        rows[targets] = np.arange(len(targets))
        table = cls(rows, np.zeros((len(targets), n_items), np.float32))
        _tabulate(data, Scratch.of(data), targets, table.similarities)
        return table

    @classmethod
    def empty(cls, data: Neighbourhood) -> "Table":
        return cls(np.full(len(data.counts), NO_ROW), np.zeros((0, 0), np.float32))


class Scratch(NamedTuple):
    """Working arrays with a place for each item."""

    sums: Floats
    """Σxy, Σx², Σy² and the number of co-raters. All zero between targets."""
    similarity: Floats
    """In single precision, so that equal similarities tie whatever their rounding errors."""
    touched: Ints
    marks: Ints
    """The latest target's group, in its members' places and in the last."""

    @classmethod
    def of(cls, data: Neighbourhood) -> "Scratch":
        size = len(data.counts) + 1
        sums = vectors.aligned(4 * size, np.float64).reshape(size, 4)
        marks = np.full(size, NO_GROUP, np.int32)
        return cls(sums, np.zeros(size, np.float32), np.empty(size, np.uint32), marks)


@kernel
def find_similarities(
    data: Neighbourhood, table: Table, scratch: Scratch, target: Index
) -> tuple[Floats, int]:
    """Each item's similarity to the target: 0 unless it is positive and the item may be used.

    Before the next call, zero `scratch.similarity` for as many items of `touched` as this returns.
    """
    sums, similarity, touched, _ = scratch
    group, row = data.groups[target], table.rows[target]
    if row == NO_ROW:
        reached = _sum_over_co_raters(data, sums, touched, target)
        if group != NO_GROUP:
            _drop_outsiders(data, scratch, group, reached)
        return similarity, _take_cosines(sums, touched[:reached], data.shrinkage, similarity)
    if group == NO_GROUP:
        return table.similarities[row], 0
    members = data.members[data.member_starts[group] : data.member_starts[group + 1]]
    for place, item in enumerate(members):
        touched[place], similarity[item] = item, table.similarities[row, item]
    return similarity, len(members)


@kernel
def _tabulate(data: Neighbourhood, scratch: Scratch, targets: Ints, similarities: Floats) -> None:
    sums, touched = scratch.sums, scratch.touched
    for row, target in enumerate(targets):
        reached = _sum_over_co_raters(data, sums, touched, target)
        _take_cosines(sums, touched[:reached], data.shrinkage, similarities[row])


@kernel
def _take_cosines(sums: Floats, items: Ints, shrinkage: float, similarity: Floats) -> int:
    """Turn the items' sums into similarities, and clear them.

    The items with a positive one move to the front of `items`. Returns their number.
    """
    similar = 0
    for item in items:
        product, count = sums[item, 0], sums[item, 3]
        if product > 1e-12:
            cosine = product / np.sqrt(sums[item, 1] * sums[item, 2])
            similarity[item] = cosine * (count / (count + shrinkage))
            items[similar] = item
            similar += 1
        for column in range(4):
            sums[item, column] = 0.0
    return similar


@kernel
def _sum_over_co_raters(data: Neighbourhood, sums: Floats, touched: Ints, target: Index) -> int:
    """Add up `sums`; returns how many items `touched` lists as having been reached."""
    user_starts, rated, compared = data.user_starts, data.rated, data.compared_by_user
    n_items = len(data.counts)
    reached = steps = 0
    for row in range(data.item_starts[target], data.item_starts[target + 1]):
        user, x = data.raters[row], data.compared_by_item[row]
        first, last = np.uint64(user_starts[user]), np.uint64(user_starts[user + 1])
        steps += user_starts[user + 1] - user_starts[user]
        if steps <= 2 * n_items:  # Past that, it is quicker to visit every item afterwards.
            for other in range(first, last):
                touched[reached] = rated[other]
                reached += sums[rated[other], 3] == 0.0
        for other in range(first, last):
            y = compared[other]
            add_products(sums, rated[other], (x, x, y, 1.0), (y, x, y, 1.0))
    sums[target, 0] = 0.0  # An item is not its own neighbour.
    if steps <= 2 * n_items:
        return reached
    for item in range(n_items):
        touched[item] = item
    return n_items


@kernel(inline="always")
def add_products(table: Floats, row: Index, left: Four, right: Four) -> None:
    """`table[row] += left * right`, as one vector instruction."""
    products = vectors.pack(left) * vectors.pack(right)
    vectors.store(table, row, vectors.load(table, row, 4) + products)


@kernel
def _drop_outsiders(data: Neighbourhood, scratch: Scratch, group: int, reached: int) -> None:
    """Zero Σxy for reached items outside the group, whose marks serve until another's turn."""
    sums, marks = scratch.sums, scratch.marks
    if marks[-1] != group:
        for item in data.members[data.member_starts[group] : data.member_starts[group + 1]]:
            marks[item] = group
        marks[-1] = group
    for item in scratch.touched[:reached]:
        sums[item, 0] *= marks[item] == group
