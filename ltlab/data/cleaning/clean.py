"""From the rows of a training file, and of a test file, to one row per user and item."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ltlab.arrays import Floats, Ints
from ltlab.data.cleaning.merging import assemble, meets_minimums, merge_repeats, pair_keys
from ltlab.data.cleaning.rows import Rows
from ltlab.data.cleaning.scales import rows_with_values
from ltlab.data.ratings import Events, Ratings
from ltlab.errors import LtlabError
from ltlab.settings.data import DataOptions

CAUSES = ("empty_ratings", "zeros", "repeats", "also_in_test", "below_minimum")
"""These are always counted, and other causes only where they occur."""


def clean(train: Rows, test: Rows | None, options: DataOptions) -> Ratings:
    """Make one row for each user and item, and count the rows that are lost to each cause."""
    files = [train] if test is None else [train, test]
    events = _concatenated(files, options)
    pairs = pair_keys(events.users, events.items, len(events.user_ids))
    dropped = Counter(dict.fromkeys(CAUSES, 0))

    # Within each file, drop the rows that have no value and merge the repeats.
    usable, merged = [], []
    for file, offset in zip(files, (0, len(train.values)), strict=False):
        own = rows_with_values(file, options, dropped)
        dropped.update(file.dropped)
        usable.append(offset + own if offset else own)
        merged.append(merge_repeats(usable[-1], pairs, events))
        repeats = len(own) - len(merged[-1][0])
        if repeats and options.repeats == "error":
            raise _repeat_error(file, own, pairs[usable[-1]])
        dropped["repeats"] += repeats

    # A pair that both files have stays in one of them.
    (rows, values), training = merged[0], usable[0]
    if test is not None:
        rows, values = _one_file_per_pair(merged, pairs, test_wins=train.explicit)
        if shared := sum(len(own) for own, _ in merged) - len(rows):
            dropped["also_in_test" if train.explicit else "also_in_training"] = shared
            training = training[np.isin(pairs[training], pairs[rows[rows < len(train.values)]])]
    is_test = rows >= len(train.values)
    if test is not None and is_test.all():
        raise LtlabError(f"Every rating of {train.name} is also in the test data, {test.name}.")
    if test is not None and not is_test.any():
        raise LtlabError(f"Every pair of {test.name} is also in the training data, {train.name}.")

    if max(events.minimums) > 1:
        enough = meets_minimums(events.users[rows], events.items[rows], ~is_test, events.minimums)
        dropped["below_minimum"] = int((~enough).sum())
        rows, values, is_test = rows[enough], values[enough], is_test[enough]
        for file, left in zip(files, (~is_test, is_test), strict=False):
            if not left.any():
                raise LtlabError(
                    f"No rating of {file.name} is left by --min-item-ratings "
                    f"{options.min_item_ratings} and --min-user-ratings {options.min_user_ratings}."
                )

    data = replace(
        assemble(events, rows, values),
        given_test=None if test is None else is_test,
        scale=options.scale if train.explicit else None,
        explicit=train.explicit,
        events=events.take(training).if_needed(len(rows) - int(is_test.sum())),
    )
    facts = {"scale": list(data.value_range), "repeats": events.repeats, "dropped": dict(dropped)}
    return replace(data, origin=_origin(train, test) | facts)


def _origin(train: Rows, test: Rows | None) -> dict[str, Any]:
    origin: dict[str, Any] = {"source": train.name, "columns": train.columns}
    if notes := [*train.notes, *(test.notes if test else ())]:
        origin["notes"] = list(dict.fromkeys(notes))
    if train.time_unit:
        origin["time_unit"] = train.time_unit
    if test is not None:
        origin |= {"test": test.name, "test_columns": test.columns}
    return origin


def _concatenated(files: list[Rows], options: DataOptions) -> Events:
    train = files[0]
    users, user_ids = _shared_codes([(file.users, file.user_ids) for file in files])
    items, item_ids = _shared_codes([(file.items, file.item_ids) for file in files])
    values, times = train.values, train.times
    for test in files[1:]:
        values = np.append(values, test.values)
        if times is not None:  # Times count only if the training file has them.
            times = np.append(times, test.values * np.nan if test.times is None else test.times)
    rule = options.repeats if train.explicit else "sum"
    minimums = (max(options.min_user_ratings, 1), max(options.min_item_ratings, 1))
    return Events(users, items, values, times, user_ids, item_ids, rule, minimums)


def _shared_codes(coded: list[tuple[Ints, pd.Index]]) -> tuple[Ints, pd.Index]:
    """Number the ids of one or two files together, and join the files' codes."""
    if len(coded) == 1:
        return coded[0]
    ids = coded[0][1].union(coded[1][1], sort=True)
    codes = [ids.get_indexer(own).astype(np.int32)[codes] for codes, own in coded]
    return np.concatenate(codes), ids


def _repeat_error(file: Rows, rows: Ints, pairs: Ints) -> LtlabError:
    at = int(pd.Index(pairs).duplicated().argmax())
    first, again = int(rows[(pairs == pairs[at]).argmax()]), int(rows[at])
    user, item = file.user_ids[file.users[again]], file.item_ids[file.items[again]]
    verb = "rated" if file.explicit else "had"
    cause = f"user {user!r} already {verb} item {item!r} at {file.place(first)}."
    return file.error(again, f"{cause} Choose --repeats last, first or mean.")


def _one_file_per_pair(
    merged: list[tuple[Ints, Floats]], pairs: Ints, test_wins: bool
) -> tuple[Ints, Floats]:
    """The rows of both files in order of pair, with a pair that both have kept in one."""
    rows, values = map(np.concatenate, zip(*(merged[::-1] if test_wins else merged), strict=True))
    order = np.argsort(pairs[rows], kind="stable")
    order = order[np.append(True, np.diff(pairs[rows[order]]) != 0)]
    return rows[order], values[order]
