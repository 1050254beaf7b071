"""From the rows of a training file, and of a test file, to one rating per user and item."""

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Floats, Ints, starts_of
from ltlab.data.catalogue import Catalogue
from ltlab.data.ratings import Ratings
from ltlab.data.rows import Rows
from ltlab.errors import LtlabError
from ltlab.settings.data import DataOptions

CAUSES = ("empty_ratings", "zeros", "repeats", "also_in_test", "below_minimum")


def clean(train: Rows, test: Rows | None, options: DataOptions, drop_zeros: bool) -> Ratings:
    """The result's origin has one entry, `dropped`: the number of rows lost to each cause."""
    files = [train] if test is None else [train, test]
    users, user_ids = _shared_codes([(file.users, file.user_ids) for file in files])
    items, item_ids = _shared_codes([(file.items, file.item_ids) for file in files])
    pairs = items.astype(np.int64)
    pairs *= len(user_ids)
    pairs += users
    values = np.concatenate([file.values for file in files])
    times = _joined_times(files)
    is_test = np.arange(len(values)) >= len(train.values)

    dropped = dict.fromkeys(CAUSES, 0)
    kept, first = [], 0
    for file in files:
        own = slice(first, first + len(file.values))
        rated = _rated_rows(file, options.scale, drop_zeros, dropped)
        single = _one_per_pair(file, rated, pairs[own], values[own], options.repeats)
        dropped["repeats"] += len(rated) - len(single)
        kept.append(first + single)
        first = own.stop
    rows = kept[0]
    if test is not None:
        rows = _join(kept[0], kept[1], pairs)
        dropped["also_in_test"] = len(kept[0]) + len(kept[1]) - len(rows)
        if is_test[rows].all():
            raise LtlabError(f"Every rating of {train.name} is also in the test data, {test.name}.")
    if max(options.min_user_ratings, options.min_item_ratings) > 1:
        enough = _meets_minimums(users[rows], items[rows], ~is_test[rows], options)
        dropped["below_minimum"] = int((~enough).sum())
        rows = rows[enough]
        for file, left in zip(files, (~is_test[rows], is_test[rows]), strict=False):
            if not left.any():
                raise LtlabError(
                    f"No rating of {file.name} is left by --min-item-ratings "
                    f"{options.min_item_ratings} and --min-user-ratings {options.min_user_ratings}."
                )

    items, users = np.divmod(pairs[rows], len(user_ids))
    users, active = _renumbered(users, len(user_ids))
    items, in_use = _renumbered(items, len(item_ids))
    return Ratings(
        users=users,
        items=items,
        values=values[rows],
        times=None if times is None else times[rows],
        positions=_renumbered(rows, len(values))[0],
        user_catalogue=Catalogue(user_ids[active]),
        item_catalogue=Catalogue(item_ids[in_use]),
        given_test=None if test is None else is_test[rows],
        scale=options.scale,
        origin={"dropped": dropped},
    )


def _shared_codes(coded: list[tuple[Ints, pd.Index]]) -> tuple[Ints, pd.Index]:
    if len(coded) == 1:
        return coded[0]
    ids = coded[0][1].union(coded[1][1], sort=True)
    return np.concatenate([ids.get_indexer(own)[codes] for codes, own in coded]), ids


def _joined_times(files: list[Rows]) -> Floats | None:
    """Times count only if the training file has them."""
    if files[0].times is None or len(files) == 1:
        return files[0].times
    return np.concatenate(
        [np.full(len(file.values), np.nan) if file.times is None else file.times for file in files]
    )


def _rated_rows(
    file: Rows, scale: tuple[float, float] | None, drop_zeros: bool, dropped: dict[str, int]
) -> Ints:
    rated = ~np.isnan(file.values)
    dropped["empty_ratings"] += int((file.filled & ~rated).sum())
    if drop_zeros:
        zeros = file.values == 0
        dropped["zeros"] += int(zeros.sum())
        rated &= ~zeros
    if not rated.any():
        also = " or 0 (--zeros keep counts 0 as a rating)" if drop_zeros else ""
        raise LtlabError(f"{file.name} has no ratings: every one is empty{also}.")
    if scale and (outside := rated & ((file.values < scale[0]) | (file.values > scale[1]))).any():
        value = file.values[row := int(outside.argmax())]
        hint = ' If 0 means "no rating", add --zeros drop.' if value == 0 else ""
        cause = f"the rating {value:g} is outside the scale {scale[0]:g} to {scale[1]:g}.{hint}"
        raise file.error(row, cause)
    return np.flatnonzero(rated)


def _one_per_pair(file: Rows, rows: Ints, pairs: Ints, values: Floats, rule: str) -> Ints:
    """The rows that stand for their pairs, sorted by pair. The rule `mean` rewrites `values`."""
    rows, pairs = _sorted_by(rows, pairs[rows])
    as_next = pairs[1:] == pairs[:-1]
    if not as_next.any():
        return rows
    repeated = np.append(as_next, False) | np.append(False, as_next)
    rivals = rows[repeated]
    _, group, sizes = np.unique(pairs[repeated], return_inverse=True, return_counts=True)
    starts = starts_of(sizes)[:-1]
    if rule == "error":
        first, again = (int(row) for row in rivals[starts[rivals[starts + 1].argmin()] :][:2])
        user, item = file.user_ids[file.users[again]], file.item_ids[file.items[again]]
        cause = f"user {user!r} already rated item {item!r} at {file.place(first)}."
        raise file.error(again, f"{cause} Choose --repeats last, first or mean.")
    if file.times is not None:
        # Times order a pair's ratings only if each of them has one.
        times = file.times[rivals]
        untimed = np.logical_or.reduceat(np.isnan(times), starts)
        rivals = rivals[np.lexsort((np.where(untimed[group], 0, times), group))]
    chosen = rivals[starts if rule == "first" else starts + sizes - 1]
    if rule == "mean":
        ascending = rivals[np.lexsort((values[rivals], group))]  # So file order cannot alter a sum.
        values[chosen] = np.add.reduceat(values[ascending], starts) / sizes
    slots = np.flatnonzero(repeated)[starts]
    rows[slots], repeated[slots] = chosen, False
    return rows[~repeated]


def _sorted_by(rows: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Ascending rows and their keys, in stable order of key."""
    bits = int(rows[-1]).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return rows[order], keys[order]
    packed = keys << bits  # Sorting values is several times faster than sorting indices.
    packed |= rows
    packed.sort()
    return packed & ((1 << bits) - 1), packed >> bits


def _join(train: Ints, test: Ints, pairs: Ints) -> Ints:
    """Both sets of rows in order of pair, less the training rows whose pair is tested."""
    rows = np.concatenate((train, test))
    rows = rows[np.argsort(pairs[rows], kind="stable")]
    return rows[np.append(np.diff(pairs[rows]) != 0, True)]


def _meets_minimums(users: Ints, items: Ints, trains: Bools, options: DataOptions) -> Bools:
    """Drop users and items in turn until all that are left have enough training ratings."""
    limits = [(users, options.min_user_ratings), (items, options.min_item_ratings)]
    kept = np.ones(len(users), dtype=bool)
    while True:
        before = kept.sum()
        for codes, least in limits:
            if least > 1:
                kept &= (np.bincount(codes, weights=kept & trains) >= least)[codes]
        if kept.sum() == before:
            return kept


def _renumbered(numbers: Ints, size: int) -> tuple[Ints, Bools]:
    """Numbers below `size` with the gaps between them closed, and which of them occur."""
    occurs = np.zeros(size, dtype=bool)
    occurs[numbers] = True
    ranks = numbers if occurs.all() else (np.cumsum(occurs, dtype=np.int32) - 1)[numbers]
    return ranks.astype(np.int32, copy=False), occurs
