"""From what the user names to a clean data set."""

import re
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ltlab.data import published
from ltlab.data.attributes import read_attributes
from ltlab.data.catalogue import Catalogue
from ltlab.data.cleaning import clean
from ltlab.data.columns import ROLES, Wanted
from ltlab.data.demo import synthetic
from ltlab.data.download import CHECKSUMS, download
from ltlab.data.files import File, existing
from ltlab.data.formats import read_table
from ltlab.data.ratings import Ratings
from ltlab.data.rows import Rows, read_rows
from ltlab.errors import LtlabError, unknown
from ltlab.settings.data import DataOptions

Source: TypeAlias = str | Path | pd.DataFrame
FEWEST_TO_CALL_CONSTANT = 10


def load(
    source: Source | Ratings = "demo",
    options: DataOptions | None = None,
    *,
    test: Source | None = None,
    users: Source | None = None,
    items: Source | None = None,
) -> Ratings:
    """Read and clean a file, folder, archive, DataFrame, known name or "demo".

    `test`, `users` and `items` replace the options of the same names, and may be DataFrames.
    """
    options = options or DataOptions()
    test = options.test if test is None else test
    sides = {
        "user": options.users if users is None else users,
        "item": options.items if items is None else items,
    }
    if isinstance(source, str) and source == "demo":
        source = synthetic()
    if not isinstance(source, Ratings):
        return _load_file(_locate_ratings(source), test, sides, options)
    if options == DataOptions() and all(given is None for given in (test, users, items)):
        return source
    return _reload(source, test, sides, options)


def read_pairs(
    source: Source, columns: str | None = None, options: DataOptions | None = None
) -> pd.DataFrame:
    """Users and items as text, and ratings and times if there are any, row for row.

    A DataFrame's index is kept, and `attrs["columns"]` has the source's name for each role. Of
    `options`, only `encoding`, `dates` and `sheet` apply.
    """
    options = options or DataOptions()
    wanted = Wanted(ROLES[:2], columns)
    table = read_table(_locate_ratings(source), wanted, options.encoding, options.sheet)
    rows = read_rows(
        table, wanted, options.dates, any_scale=table.header is not None or bool(columns)
    )
    found = {
        "user": rows.user_ids[rows.users],
        "item": rows.item_ids[rows.items],
        "rating": rows.values,
        "time": rows.times,
    }
    pairs = pd.DataFrame({role: found[role] for role in rows.columns})
    if isinstance(source, pd.DataFrame):
        pairs = pairs.set_axis(source.index)
    else:
        pairs = pairs[rows.filled].reset_index(drop=True)
    pairs.attrs["columns"] = rows.columns
    return pairs


def _load_file(
    source: File | pd.DataFrame,
    test: Source | None,
    sides: dict[str, Source | None],
    options: DataOptions,
) -> Ratings:
    train = _read_ratings(source, options, options.sheet)
    file = None if isinstance(source, pd.DataFrame) else source
    implicit_zeros = options.zeros == "auto" and published.is_book_crossing(file, train.columns)
    tested = None if test is None else _read_test(test, train, options)
    data = _cleaned(train, tested, options, options.zeros == "drop" or implicit_zeros)
    _refuse_constant(data, train)
    return _with_sides(
        data, sides, published.side_files(file, train.columns) if file else {}, options
    )


def _reload(
    old: Ratings, test: Source | None, sides: dict[str, Source | None], options: DataOptions
) -> Ratings:
    """Apply options to ratings that are already loaded."""
    held = np.zeros(len(old), dtype=bool) if old.given_test is None else old.given_test
    train, tested = Rows.of(old, np.flatnonzero(~held)), None
    if test is not None:
        tested = _read_test(test, train, options)
    elif held.any():
        tested = replace(Rows.of(old, np.flatnonzero(held)), name=old.origin.get("test", "test"))
    options = options.model_copy(update={"scale": options.scale or old.scale})
    data = _cleaned(train, tested, options, options.zeros == "drop")
    earlier = old.origin.get("dropped", {})
    dropped = {cause: n + earlier.get(cause, 0) for cause, n in data.origin["dropped"].items()}
    data = replace(
        data,
        user_catalogue=Catalogue(data.user_catalogue.ids, old.user_catalogue.table),
        item_catalogue=Catalogue(data.item_catalogue.ids, old.item_catalogue.table),
        origin=old.origin | data.origin | {"dropped": dropped},
    )
    return _with_sides(data, sides, {}, options)


def _locate(source: Source, usual_names: tuple[str, ...] = ()) -> File | pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if not isinstance(source, str | Path):
        raise LtlabError(f"Data must be a path or a pandas DataFrame, not {type(source).__name__}.")
    return published.table_in(existing(source), usual_names)


def _locate_ratings(source: Source) -> File | pd.DataFrame:
    """A local file or folder goes before a download of the same name."""
    if (
        isinstance(source, str)
        and re.fullmatch(r"[\w-]{1,20}", source)
        and not Path(source).exists()
    ):
        if source in CHECKSUMS:
            source = download(source)
        elif get_close_matches(source.lower(), known := [*CHECKSUMS, "demo"], cutoff=0.7):
            raise unknown("file or data set", source, known)
    return _locate(source, published.RATINGS_FILES)


def _read_ratings(source: File | pd.DataFrame, options: DataOptions, sheet: str | None) -> Rows:
    wanted = Wanted(ROLES[:3], options.columns)
    table = read_table(source, wanted, options.encoding, sheet)
    return read_rows(table, wanted, options.dates, any_scale=options.scale is not None)


def _read_test(source: Source, train: Rows, options: DataOptions) -> Rows:
    test = _read_ratings(_locate(source), options, sheet=None)
    sides = {"user": (train.user_ids, test.user_ids), "item": (train.item_ids, test.item_ids)}
    strangers = [role for role, (known, ids) in sides.items() if not _overlap(known, ids)]
    for role in strangers:
        # New users or new items alone are a fair test, unless they are old ones spelt differently.
        as_numbers = (ids.str.replace(r"^0+|\.0$", "", regex=True) for ids in sides[role])
        if len(strangers) == len(sides) or _overlap(*as_numbers):
            known, ids = sides[role]
            raise LtlabError(
                f"{test.name} has no {role} in common with {train.name}: its ids look like "
                f"{ids[-1]!r}, not {known[-1]!r}. Check its columns, and how ids are spelt."
            )
    return test


def _overlap(known: pd.Index, ids: pd.Index) -> bool:
    return bool(known.intersection(ids[ids != ""]).size)


def _cleaned(train: Rows, test: Rows | None, options: DataOptions, drop_zeros: bool) -> Ratings:
    data = clean(train, test, options, drop_zeros)
    origin: dict[str, Any] = {
        "source": train.name,
        "columns": train.columns,
        "scale": list(data.scale or (float(data.values.min()), float(data.values.max()))),
        "repeats": options.repeats,
    }
    if test is not None:
        origin |= {"test": test.name, "test_columns": test.columns}
    return replace(data, origin=origin | data.origin)


def _refuse_constant(data: Ratings, train: Rows) -> None:
    values = data.values if data.given_test is None else data.values[~data.given_test]
    if not data.scale and len(values) >= FEWEST_TO_CALL_CONSTANT and values.min() == values.max():
        raise LtlabError(
            f"{train.name}: every rating in {train.columns['rating']} is {values[0]:g}, which "
            "leaves nothing to predict. If this is the wrong column, choose another with --columns."
        )


def _with_sides(
    data: Ratings, stated: dict[str, Source | None], found: dict[str, File], options: DataOptions
) -> Ratings:
    catalogues = {"user": data.user_catalogue, "item": data.item_catalogue}
    origin = dict(data.origin)
    for role, catalogue in catalogues.items():
        given = stated[role]
        if (source := found.get(role) if given is None else _locate(given)) is None:
            continue
        table = read_attributes(source, role, catalogue.ids, options, required=given is not None)
        if table is not None:
            catalogues[role] = Catalogue(catalogue.ids, table)
            origin[f"{role}s"] = "a DataFrame" if isinstance(source, pd.DataFrame) else source.name
            origin[f"{role}s_described"] = int((table.index.get_indexer(catalogue.ids) >= 0).sum())
    return replace(
        data, user_catalogue=catalogues["user"], item_catalogue=catalogues["item"], origin=origin
    )
