"""The most similar of a user's rated items, and their mean vote."""

import numpy as np

from ltlab.plugin import Floats, Index, Ints, kernel
from ltlab_cf.similarities import Neighbourhood, Scratch, Table, find_similarities

PADDING = 32
"""Weights are padded with zeros to a multiple of this, so that no loop ends one by one."""


def weighted_means(
    data: Neighbourhood, table: Table, users: Ints, items: Ints, damping: float
) -> Floats:
    """The neighbours' mean vote for each pair, or NaN. Pairs of one item must be adjacent."""
    return _weighted_means(data, table, Scratch.of(data), _room(data), users, items, damping)


def neighbours_of(data: Neighbourhood, user: int, item: int) -> tuple[Ints, Floats]:
    """The neighbours of one pair, as rows of the by-user lists, and their similarities."""
    similarity, _ = find_similarities(data, Table.empty(data), Scratch.of(data), item)
    first, last = data.user_starts[user : user + 2]
    weights = _weigh(similarity, data.rated[first:last], data.counts[item], _room(data))
    return first + np.flatnonzero(weights), weights[weights > 0]


def _room(data: Neighbourhood) -> Floats:
    return np.empty(len(data.counts) + PADDING, np.float32)


@kernel
def _weighted_means(
    data: Neighbourhood,
    table: Table,
    scratch: Scratch,
    room: Floats,
    users: Ints,
    items: Ints,
    damping: float,
) -> Floats:
    means = np.full(len(users), np.nan)
    similarity, filled, target = scratch.similarity, 0, np.int64(-1)
    for pair in range(len(users)):
        first, last = data.user_starts[users[pair]], data.user_starts[users[pair] + 1]
        if first == last:
            continue
        if items[pair] != target:
            target = np.int64(items[pair])
            for item in scratch.touched[:filled]:
                scratch.similarity[item] = 0.0
            similarity, filled = find_similarities(data, table, scratch, target)
        weights = _weigh(similarity, data.rated[first:last], data.counts[target], room)
        total, weight = _weighted_sum(weights, data.votes_by_user[first:last])
        if weight > 0:
            means[pair] = total / (weight + damping)
    return means


@kernel(fastmath=False)
def _weigh(similarity: Floats, rated: Ints, count: int, room: Floats) -> Floats:
    """For each rated item, its similarity if that is among the `count` highest, and otherwise 0.

    Among equally similar items, those with the lower codes are taken.
    """
    weights = room[: len(rated)]
    for place in range(len(rated)):
        weights[place] = similarity[rated[place]]
    if len(rated) <= count:
        return weights
    # Floats that are not negative are ordered like their bits.
    padded = room[: -(-len(rated) // PADDING) * PADDING].view(np.int32)
    padded[len(rated) :] = 0
    least, reaching = _threshold(padded, count)
    for place in range(len(padded)):
        padded[place] = padded[place] if padded[place] >= least else 0
    place = len(rated)
    while reaching > count:
        place -= 1
        if padded[place] == least:
            padded[place], reaching = 0, reaching - 1
    return weights


@kernel
def _threshold(values: Ints, count: int) -> tuple[Index, Index]:
    """A positive number that the `count` highest values reach, and how many values reach it.

    That is more than `count` only through ties. Bisection counts in vector instructions, and is
    several times quicker than partitioning.
    """
    low, high = np.int32(1), np.int32(0)
    for place in range(len(values)):
        high = max(high, values[place])
    reaching = _reaching(values, low)
    step = np.int32(1 << 23)  # It halves a float.
    while reaching > count and low < high:
        middle = np.int32(high - np.minimum(step, (high - low) // 2))
        found = _reaching(values, middle)
        if found >= count:
            low, reaching = middle, found
        else:
            high, step = np.int32(middle - 1), np.int32(np.minimum(2 * step, 1 << 30))
    return low, reaching


@kernel(inline="always")
def _reaching(values: Ints, least: Index) -> Index:
    found = np.int32(0)
    for place in range(len(values)):
        found = np.int32(found + (values[place] >= least))
    return found


@kernel(fastmath=True)
def _weighted_sum(weights: Floats, votes: Floats) -> tuple[float, float]:
    total = weight = 0.0
    for place in range(len(weights)):
        total += weights[place] * votes[place]
        weight += weights[place]
    return total, weight
