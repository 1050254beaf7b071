"""`load` and `read_pairs`, which take a file through the steps of reading."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ltlab.data import published
from ltlab.data.attributes.joining import with_attributes
from ltlab.data.cells.ids import other_spellings
from ltlab.data.cleaning.clean import clean
from ltlab.data.cleaning.rows import Rows, read_rows
from ltlab.data.cleaning.scales import confirm_scale, is_constant, is_not_rated, refuse_constant
from ltlab.data.columns.header import IDS, Wanted
from ltlab.data.demo import synthetic
from ltlab.data.download import CHECKSUMS, download
from ltlab.data.formats.files import File, existing_path
from ltlab.data.formats.folders import similarly_named, table_in
from ltlab.data.formats.reading import Readable, read_table
from ltlab.data.ratings import Ratings
from ltlab.errors import LtlabError, unknown
from ltlab.settings.data import DataOptions

Source: TypeAlias = str | Path | pd.DataFrame


def load(
    source: Source | Ratings = "demo",
    options: DataOptions | None = None,
    *,
    test: Source | None = None,
    users: Source | None = None,
    items: Source | None = None,
    task: str | None = None,
) -> Ratings:
    """Read and clean a file, folder, archive, DataFrame, known name or "demo".

    `test`, `users` and `items` replace the options of the same names, and may be DataFrames.
    For the `task` "ranking", ratings that are all equal are a log; "rating" refuses a log.
    """
    options = options or DataOptions()
    test = options.test if test is None else test
    given = {
        "user": options.users if users is None else users,
        "item": options.items if items is None else items,
    }
    sides = {role: _locate(table) for role, table in given.items() if table is not None}
    if isinstance(source, str) and source == "demo":
        source = synthetic()
    if not isinstance(source, Ratings):
        data = _load_file(_locate_ratings(source), test, sides, options, task)
    elif options == DataOptions() and test is None and not sides:
        data = source
    else:
        data = _reload(source, test, sides, options)
    if task == "rating" and not data.explicit:
        raise LtlabError(
            f"{data.origin.get('source', 'The data')} is a log of interactions, with no ratings "
            "to predict. Use --task ranking, or name them with --columns USER,ITEM,RATING."
        )
    return data


def read_pairs(
    source: Source,
    columns: str | None = None,
    options: DataOptions | None = None,
    *,
    time_unit: str | None = None,
    time_column: str | None = None,
) -> pd.DataFrame:
    """Read the users and items to predict for, row for row, with any ratings and times.

    Ids are text. A DataFrame's index is kept, and `attrs["columns"]` has the source's name for
    each role. Of `options`, only `encoding`, `dates`, `sheet` and `not_rated` apply. `time_unit`
    is the training data's `origin["time_unit"]`, by which numeric times are read, and
    `time_column` its name for the time.
    """
    options = options or DataOptions()
    wanted = Wanted(IDS, columns, pairs=True, time_column=time_column)
    table = read_table(_locate_ratings(source), wanted, options.encoding, options.sheet)
    rows = read_rows(table, wanted, options, time_unit)
    found = {
        "user": rows.user_ids[rows.users],
        "item": rows.item_ids[rows.items],
        "rating": np.where(is_not_rated(rows.values, options), np.nan, rows.values),
        "amount": rows.values,
        "time": rows.times,
    }
    pairs = pd.DataFrame({role: found[role] for role in rows.columns})
    if isinstance(source, pd.DataFrame):
        pairs = pairs.set_axis(source.index)
    else:
        pairs = pairs[pairs["user"] != ""].reset_index(drop=True)
    pairs.attrs["columns"] = rows.columns
    return pairs


def _load_file(
    source: Readable,
    test: Source | None,
    sides: dict[str, Readable],
    options: DataOptions,
    task: str | None,
) -> Ratings:
    """Read the rows, check the scale, clean them, and join the side tables."""
    train = _read_ratings(source, options)
    file = source if isinstance(source, File) else None
    if options.zeros == "auto" and published.is_book_crossing(file, train.columns):
        options = options.model_copy(update={"zeros": "drop"})
    if task == "ranking" and train.explicit and is_constant(train.values):
        train = train.as_log()
    confirm_scale(train, options)
    tested = None if test is None else _read_test(test, train, options)
    data = clean(train, tested, options)
    refuse_constant(data, train)
    beside = published.side_files(file, train.columns) if file else {}
    return with_attributes(data, sides, beside, options)


def _reload(
    old: Ratings, test: Source | None, sides: dict[str, Readable], options: DataOptions
) -> Ratings:
    """Apply options to data that is already loaded, on top of those that it was loaded with."""
    events, columns = old.training_events(), old.origin.get("columns", {})
    train = Rows.of(events, old.origin.get("source", "the ratings"), columns, old.explicit)
    train = train.without_guests(options.anonymous)
    train, tested = replace(train, time_unit=old.origin.get("time_unit")), None
    if test is not None:
        tested = _read_test(test, train, options)
    elif old.given_test is not None:
        held = old.as_events(old.given_test)
        tested = Rows.of(held, old.origin.get("test", "test"), columns, old.explicit)
        tested = tested.without_guests(options.anonymous)
    settings: dict[str, Any] = {
        "scale": options.scale or old.scale,
        "min_user_ratings": max(options.min_user_ratings, events.minimums[0]),
        "min_item_ratings": max(options.min_item_ratings, events.minimums[1]),
    }
    earlier = Counter(old.origin.get("dropped", {}))
    if old.events is not None:  # Its rows are merged and filtered afresh.
        settings["repeats"] = events.repeats
        del earlier["repeats"], earlier["below_minimum"]
    data = clean(train, tested, options.model_copy(update=settings)).with_tables_of(old)
    earlier.update(data.origin["dropped"])
    data = replace(data, origin=old.origin | data.origin | {"dropped": dict(earlier)})
    return with_attributes(data, sides, {}, options)


def _locate(source: Source, usual_names: tuple[str, ...] = ()) -> Readable:
    if isinstance(source, pd.DataFrame):
        return source
    if not isinstance(source, str | Path):
        raise LtlabError(f"Data must be a path or a pandas DataFrame, not {type(source).__name__}.")
    return table_in(existing_path(source), usual_names)


def _locate_ratings(source: Source) -> Readable:
    """Find the ratings' file or parts. A local one goes before a download of the same name."""
    if (
        isinstance(source, str)
        and re.fullmatch(r"[\w-]{1,20}", source)
        and not Path(source).exists()
    ):
        if source in CHECKSUMS:
            source = download(source)
        elif get_close_matches(source.lower(), known := [*CHECKSUMS, "demo"], cutoff=0.7):
            raise unknown("file or data set", source, known)
    found = _locate(source, published.RATINGS_FILES)
    if isinstance(found, File) and found != existing_path(str(source)):
        for other in similarly_named(found):
            if _layout(other) == _layout(found):
                raise LtlabError(
                    f"{source} has {found.name} and {other.name}, with the same columns. Pass one "
                    "of them. If they are parts of one table, keep them in a folder of their own, "
                    f"and rename {found.name} so that it has a number too."
                )
    return found


def _layout(file: File) -> object:
    """What two files with the same columns have in common. An unreadable one equals no other."""
    with suppress(LtlabError):
        table = read_table(file, Wanted())
        return sorted(table.header or []), table.width
    return file


def _read_ratings(source: Readable, options: DataOptions, train: Rows | None = None) -> Rows:
    """Read a training file or, given `train`, a test file with the same columns and time unit."""
    known = isinstance(source, File) and published.has_known_order(source)
    wanted = Wanted(
        columns=options.columns,
        training_columns=train.columns if train else None,
        known_order=known,
    )
    table = read_table(source, wanted, options.encoding, None if train else options.sheet)
    return read_rows(table, wanted, options, train.time_unit if train else None)


def _read_test(source: Source, train: Rows, options: DataOptions) -> Rows:
    test = _read_ratings(_locate(source), options, train)
    if test.explicit and not train.explicit and is_constant(test.values):
        test = test.as_log()
    if test.explicit != train.explicit:
        rated, log = (test, train) if test.explicit else (train, test)
        raise LtlabError(
            f"{rated.name} has ratings and {log.name} has none. "
            "To read both as logs, add --columns USER,ITEM."
        )
    confirm_scale(test, options, train)
    _require_shared_ids(train, test)
    return test


def _require_shared_ids(train: Rows, test: Rows) -> None:
    sides = {"user": (train.user_ids, test.user_ids), "item": (train.item_ids, test.item_ids)}
    unshared = [
        role for role, (known, ids) in sides.items() if not ids.isin(known[known != ""]).any()
    ]
    for role in unshared:
        # New users or new items alone are a fair test, unless they are old ones spelt differently.
        known, ids = sides[role]
        if len(unshared) == len(sides) or other_spellings(ids, known):
            raise LtlabError(
                f"{test.name} has no {role} in common with {train.name}: its ids look like "
                f"{ids[-1]!r}, not {known[-1]!r}. Check its columns, and how ids are spelt."
            )
