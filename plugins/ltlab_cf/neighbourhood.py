"""Similarities and nearest neighbours, in memory that grows with the items, not their square."""

from typing import NamedTuple

import numpy as np

from ltlab.plugin import NO_GROUP, Floats, Index, Ints, kernel
from ltlab_cf.vector import add_products, aligned_rows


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


class Scratch(NamedTuple):
    """Working arrays with a place for each item."""

    sums: Floats
    """Σxy, Σx², Σy² and the number of co-raters. All zero between targets."""
    similarity: Floats
    """In single precision, so that equal similarities tie whatever their rounding errors."""
    touched: Ints
    rows: Ints
    weights: Floats
    spare: Floats


def weighted_means(data: Neighbourhood, users: Ints, items: Ints, damping: float) -> Floats:
    """The neighbours' mean vote for each pair, or NaN. Pairs of one item must be adjacent."""
    return _weighted_means(data, _scratch(data), users, items, damping)


def neighbours_of(data: Neighbourhood, user: int, item: int) -> tuple[Ints, Floats]:
    """The neighbours of one pair, as rows of the by-user lists, and their similarities."""
    scratch = _scratch(data)
    _find_similarities(data, scratch, item)
    found = _choose_neighbours(data, scratch, user, data.counts[item])
    return scratch.rows[:found], scratch.weights[:found]


def _scratch(data: Neighbourhood) -> Scratch:
    size = len(data.counts) + 1
    return Scratch(
        sums=aligned_rows(size),
        similarity=np.zeros(size, np.float32),
        touched=np.empty(size, np.uint32),
        rows=np.empty(size, np.int64),
        weights=np.empty(size, np.float32),
        spare=np.empty(size, np.float32),
    )


@kernel
def _weighted_means(
    data: Neighbourhood, scratch: Scratch, users: Ints, items: Ints, damping: float
) -> Floats:
    means = np.full(len(users), np.nan)
    similarity, touched, rows, weights = scratch[1:5]
    votes = data.votes_by_user
    similar = 0
    for pair in range(len(users)):
        target = np.int64(items[pair])
        if pair == 0 or target != items[pair - 1]:
            for item in touched[:similar]:
                similarity[item] = 0.0
            similar = _find_similarities(data, scratch, target)
        if similar == 0:
            continue
        found = _choose_neighbours(data, scratch, np.int64(users[pair]), data.counts[target])
        total, weight = 0.0, damping
        for neighbour in range(found):
            total += weights[neighbour] * votes[rows[neighbour]]
            weight += weights[neighbour]
        if found:
            means[pair] = total / weight
    return means


@kernel
def _find_similarities(data: Neighbourhood, scratch: Scratch, target: Index) -> int:
    """Fill in the target's positive similarities; returns how many items `touched` lists."""
    sums, similarity, touched = scratch[:3]
    reached = _sum_over_co_raters(data, sums, touched, target)
    sums[target, 0] = 0.0  # An item is not its own neighbour.
    group = data.groups[target]
    if group != NO_GROUP:
        _drop_outsiders(data, scratch, group, reached)
    similar = 0
    for place in range(reached):
        item = touched[place]
        product, count = sums[item, 0], sums[item, 3]
        if product > 1e-12:
            cosine = product / np.sqrt(sums[item, 1] * sums[item, 2])
            similarity[item] = cosine * (count / (count + data.shrinkage))
            touched[similar] = item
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
    if steps <= 2 * n_items:
        return reached
    for item in range(n_items):
        touched[item] = item
    return n_items


@kernel
def _drop_outsiders(data: Neighbourhood, scratch: Scratch, group: int, reached: int) -> None:
    """Zero Σxy for reached items outside the group. Members are in rising order."""
    members = data.members[data.member_starts[group] : data.member_starts[group + 1]]
    sums, marks = scratch.sums, scratch.similarity
    if len(members) > 16 * reached:
        for item in scratch.touched[:reached]:
            place = np.searchsorted(members, item)
            if place == len(members) or members[place] != item:
                sums[item, 0] = 0.0
        return
    for item in members:
        marks[item] = 1.0
    for item in scratch.touched[:reached]:
        sums[item, 0] *= marks[item]
    for item in members:
        marks[item] = 0.0


@kernel
def _choose_neighbours(data: Neighbourhood, scratch: Scratch, user: Index, count: int) -> int:
    """Put the user's most similar rated items first in `rows` and `weights`; returns how many.

    Among equally similar items, those with the lower codes are taken.
    """
    similarity, _, rows, weights, spare = scratch[1:]
    rated = data.rated
    found = 0
    for row in range(np.uint64(data.user_starts[user]), np.uint64(data.user_starts[user + 1])):
        weight = similarity[rated[row]]
        rows[found], weights[found] = row, weight
        found += weight > 0.0
    if found <= count:
        return found

    for place in range(found):
        spare[place] = weights[place]
    least, above = _largest(spare, found, count)
    ties_left, kept = count - above, 0
    for place in range(found):
        weight = weights[place]
        takes_tie = (weight == least) & (ties_left > 0)
        rows[kept], weights[kept] = rows[place], weight
        kept += (weight > least) | takes_tie
        ties_left -= takes_tie
    return kept


@kernel
def _largest(values: Floats, size: Index, rank: int) -> tuple[float, int]:
    """The rank-th largest of the first `size` values, and how many exceed it. Spoils them.

    Quickselect that counts and compacts without branching: `np.partition` took most of the time.
    """
    above = 0
    while True:
        a, b, c = values[0], values[size // 2], values[size - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        greater = equal = 0
        for place in range(size):
            greater += values[place] > pivot
            equal += values[place] == pivot
        if above + greater < rank <= above + greater + equal:
            return float(pivot), above + greater
        sign = np.float32(1 if rank <= above + greater else -1)
        if sign < 0:
            above += greater + equal
        kept = np.uint64(0)
        for place in range(size):
            value = values[place]
            values[kept] = value
            kept += np.uint64(sign * value > sign * pivot)
        size = np.int64(kept)
