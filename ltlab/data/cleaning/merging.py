"""Merging repeated pairs and applying the minimums, for a whole file or for a period of it."""

import numpy as np

from ltlab.arrays import Bools, Floats, Ints, renumbered
from ltlab.data.catalogue import Catalogue
from ltlab.data.ratings import Events, Ratings


def pair_keys(users: Ints, items: Ints, user_count: int) -> Ints:
    """A number for each row that sorts by item and then user."""
    pairs = items.astype(np.int64)
    pairs *= user_count
    pairs += users
    return pairs


def merge_repeats(rows: Ints, pairs: Ints, events: Events) -> tuple[Ints, Floats]:
    """Choose one of the ascending `rows` for each pair. Returns them by pair, with their values.

    It is the latest row, or with the rule "first" the earliest. The rules "mean" and "sum"
    combine the values of all the pair's rows. `pairs` has the `pair_keys` of all the events.
    """
    values, rule = events.values, events.repeats
    rows, pairs = sorted_by(rows, pairs if len(rows) == len(pairs) else pairs[rows])
    same_as_next = pairs[1:] == pairs[:-1]
    if not same_as_next.any():
        return rows, values.take(rows)

    # From here on, only the rows of repeated pairs are sorted. Each such pair is a group.
    is_repeated = np.append(same_as_next, False) | np.append(False, same_as_next)
    repeats = rows[is_repeated]
    opens_group = np.diff(pairs[is_repeated], prepend=-1) > 0
    group, starts = np.cumsum(opens_group) - 1, np.flatnonzero(opens_group)
    sizes = np.diff(starts, append=len(repeats))
    if events.times is not None:
        times = events.times[repeats]
        if rule == "sum":
            times = np.nan_to_num(times, nan=-np.inf)
        else:  # Times order a pair's ratings only if each of them has one.
            times = np.where(np.logical_or.reduceat(np.isnan(times), starts)[group], 0, times)
        repeats = repeats[np.lexsort((times, group))]

    # Each group's first slot takes the chosen row, and its other slots go.
    slots = np.flatnonzero(is_repeated)[starts]
    rows[slots] = repeats[starts if rule == "first" else starts + sizes - 1]
    is_repeated[slots] = False
    rows = rows[~is_repeated]
    merged = values.take(rows)
    if rule in ("mean", "sum"):
        by_value = repeats[np.lexsort((values[repeats], group))]  # So file order alters no sum.
        slots -= starts - np.arange(len(starts))  # Less the slots that went before each.
        merged[slots] = np.add.reduceat(values[by_value], starts) / (1 if rule == "sum" else sizes)
    return rows, merged


def sorted_by(rows: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Sort ascending `rows` by their keys, stably. Returns the rows and the keys."""
    bits = int(rows[-1]).bit_length() if len(rows) else 0
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return rows[order], keys[order]
    packed = keys << bits  # Sorting values is several times faster than sorting indices.
    packed |= rows
    packed.sort()
    return packed & ((1 << bits) - 1), np.right_shift(packed, bits, out=packed)


def meets_minimums(users: Ints, items: Ints, trains: Bools, minimums: tuple[int, int]) -> Bools:
    """Mark the rows left once users and items with too few training pairs are dropped in turn."""
    kept = np.ones(len(users), dtype=bool)
    while True:
        before = kept.sum()
        for codes, least in zip((users, items), minimums, strict=True):
            if least > 1:
                kept &= (np.bincount(codes, weights=kept & trains) >= least)[codes]
        if kept.sum() == before:
            return kept


def assemble(events: Events, rows: Ints, values: Floats) -> Ratings:
    """Make `Ratings` of the rows and values that `merge_repeats` gave."""
    return Ratings(
        users=events.users.take(rows),
        items=events.items.take(rows),
        values=values,
        times=None if events.times is None else events.times.take(rows),
        positions=renumbered(rows, len(events.values))[0],
        user_catalogue=Catalogue(events.user_ids),
        item_catalogue=Catalogue(events.item_ids),
    ).without_unused_ids()
