"""Array steps from rows to one row per user and item: merging repeats, and the minimums."""

import numpy as np

from ltlab.arrays import Bools, Floats, Ints


def pair_keys(users: Ints, items: Ints, user_count: int) -> Ints:
    """A number for each row that sorts by item and then user."""
    pairs = items.astype(np.int64)
    pairs *= user_count
    pairs += users
    return pairs


def merge_repeats(
    rows: Ints, pairs: Ints, values: Floats, times: Floats | None, rule: str
) -> tuple[Ints, Floats]:
    """Of the ascending `rows`, the one that stands for each pair, in order of pair, and its value.

    That is the latest row, or with the rule "first" the earliest. The rules "mean" and "sum"
    combine the values of all the pair's rows.
    """
    rows, pairs = sorted_by(rows, pairs if len(rows) == len(pairs) else pairs[rows])
    as_next = pairs[1:] == pairs[:-1]
    if not as_next.any():
        return rows, values[rows]
    repeated = np.append(as_next, False) | np.append(False, as_next)
    rivals = rows[repeated]
    opens = np.diff(pairs[repeated], prepend=-1) > 0
    group, starts = np.cumsum(opens) - 1, np.flatnonzero(opens)
    sizes = np.diff(starts, append=len(opens))
    if times is not None:
        when = times[rivals]
        if rule == "sum":
            when = np.nan_to_num(when, nan=-np.inf)
        else:  # Times order a pair's ratings only if each of them has one.
            when = np.where(np.logical_or.reduceat(np.isnan(when), starts)[group], 0, when)
        rivals = rivals[np.lexsort((when, group))]
    slots = np.flatnonzero(repeated)[starts]
    rows[slots], repeated[slots] = rivals[starts if rule == "first" else starts + sizes - 1], False
    rows = rows[~repeated]
    merged = values[rows]
    if rule in ("mean", "sum"):
        ascending = rivals[np.lexsort((values[rivals], group))]  # So file order cannot alter a sum.
        slots -= starts - np.arange(len(starts))  # Less the rows that went before each.
        merged[slots] = np.add.reduceat(values[ascending], starts) / (1 if rule == "sum" else sizes)
    return rows, merged


def sorted_by(rows: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Ascending rows and their keys, in stable order of key."""
    bits = int(rows[-1]).bit_length() if len(rows) else 0
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return rows[order], keys[order]
    packed = keys << bits  # Sorting values is several times faster than sorting indices.
    packed |= rows
    packed.sort()
    return packed & ((1 << bits) - 1), np.right_shift(packed, bits, out=packed)


def meets_minimums(users: Ints, items: Ints, trains: Bools, minimums: tuple[int, int]) -> Bools:
    """Drop users and items in turn until all that are left have enough training pairs."""
    kept = np.ones(len(users), dtype=bool)
    while True:
        before = kept.sum()
        for codes, least in zip((users, items), minimums, strict=True):
            if least > 1:
                kept &= (np.bincount(codes, weights=kept & trains) >= least)[codes]
        if kept.sum() == before:
            return kept


def renumbered(numbers: Ints, size: int) -> tuple[Ints, Bools]:
    """Numbers below `size` with the gaps between them closed, and which of them occur."""
    occurs = np.zeros(size, dtype=bool)
    occurs[numbers] = True
    ranks = numbers if occurs.all() else (np.cumsum(occurs, dtype=np.int32) - 1).take(numbers)
    return ranks.astype(np.int32, copy=False), occurs
