"""Parsing a table's columns into users, items, values and times."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ltlab.arrays import Floats
from ltlab.data.cells.ids import read_ids, refuse_two_spellings
from ltlab.data.cells.numbers import read_amounts, read_ratings
from ltlab.data.cells.times import read_times
from ltlab.data.cleaning.dropping import guest_ids, refuse_half_pairs, rows_with_ids
from ltlab.data.columns.flag import columns_flag
from ltlab.data.columns.header import (
    IDS,
    Wanted,
    doubt_about_column_numbers,
    starts_with_column_numbers,
    without_column_numbers,
)
from ltlab.data.columns.roles import COLUMNS_HINT, assign_roles
from ltlab.data.ratings import Events, RowArrays
from ltlab.data.table import Column, NoRows, Table, row_number
from ltlab.errors import LtlabError
from ltlab.settings.data import DataOptions, listed


@dataclass(frozen=True, eq=False)
class Rows(RowArrays):
    """One file's rows that have a user and an item, in its own order. A value may still be NaN."""

    user_ids: pd.Index
    item_ids: pd.Index
    name: str
    columns: dict[str, str]
    """The file's name for each role."""
    explicit: bool
    place: Callable[[int], str] = row_number
    time_unit: str | None = None
    dropped: dict[str, int] = field(default_factory=dict)
    """How many rows of the file are not here, by cause."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, events: Events, name: str, columns: dict[str, str], explicit: bool) -> "Rows":
        """Rows of a data set that was loaded earlier."""
        arrays = events.users, events.items, events.values, events.times
        return cls(*arrays, events.user_ids, events.item_ids, name, columns, explicit)

    def as_log(self) -> "Rows":
        """Count each rating as one interaction. An empty rating stays NaN."""
        columns = {role: name for role, name in self.columns.items() if role != "rating"}
        return replace(self, columns=columns, values=self.values * 0 + 1, explicit=False)

    def without_guests(self, anonymous: str | None) -> "Rows":
        """Apply `--anonymous` to rows that were read without it."""
        no_user = self.user_ids.isin(guest_ids(anonymous, "user"))[self.users]
        no_item = self.item_ids.isin(guest_ids(anonymous, "item"))[self.items] & ~no_user
        causes = {"no_user": int(no_user.sum()), "no_item": int(no_item.sum())}
        kept = self.take(np.flatnonzero(~no_user & ~no_item))
        return replace(kept, dropped={cause: count for cause, count in causes.items() if count})

    def error(self, row: int, cause: str) -> LtlabError:
        return LtlabError(f"{self.name}, {self.place(row)}: {cause}")


def read_rows(
    table: Table, wanted: Wanted, options: DataOptions, time_unit: str | None = None
) -> Rows:
    """Find the role of each column, drop the rows without a user or an item, and parse the rest.

    Pairs to predict keep every row, the empty ones too, so that the answers line up with them.
    """
    if not len(table):
        raise NoRows(f"{table.name} has no rows.")
    dropped: dict[str, int] = {}
    doubt = None
    if starts_with_column_numbers(table):
        if (body := without_column_numbers(table, keep_doubtful=wanted.pairs)) is not None:
            table, dropped = body, {"headers": 1}
        elif not wanted.pairs:  # Among pairs to predict, one more answer does no harm.
            doubt = doubt_about_column_numbers(table)
    positions = assign_roles(table, wanted)
    with ThreadPoolExecutor(2) as threads:  # Hashing ids is the slowest step, and frees the GIL.
        found = threads.map(read_ids, [table.column(positions[role]) for role in IDS])
        coded = dict(zip(IDS, found, strict=True))
    (users, user_ids), (items, item_ids) = coded.values()
    if wanted.pairs:
        refuse_half_pairs(table, positions, coded)
    else:
        kept, lost = rows_with_ids(table, positions, coded, options.anonymous)
        dropped |= lost
        for role in IDS if options.ids == "auto" else ():
            refuse_two_spellings(table.column(positions[role]), coded[role][1])
        if not kept.all():
            table, users, items = table.only(kept), users[kept], items[kept]

    columns = {role: table.column(at) for role, at in positions.items() if role not in IDS}
    guessed = table.header is None and wanted.columns is None
    if "rating" in columns:
        values = read_ratings(columns["rating"], listed(options.not_rated))
    else:
        values = read_amounts(columns["amount"]) if "amount" in columns else np.ones(len(users))
    times, unit = None, None
    if "time" in columns:
        times, unit = read_times(columns["time"], options.dates, time_unit)
        if np.isnan(times).all():
            times, unit = None, None
            del positions["time"]
        elif guessed and "rating" in columns:
            _check_guessed_times(columns["time"], times)
    if doubt:  # Faults that are certain come first.
        raise doubt
    notes = [_note_on_order(table, positions)] if guessed and not wanted.known_order else []
    return Rows(
        *(users, items, values, times, user_ids, item_ids),
        name=table.name,
        columns={role: table.label(at) for role, at in positions.items()},
        explicit="rating" in columns,
        place=table.place,
        time_unit=unit,
        dropped=dropped,
        notes=(*table.notes, *notes),
    )


def _note_on_order(table: Table, positions: dict[str, int]) -> str:
    swapped = positions | {"user": positions["item"], "item": positions["user"]}
    note = f"The columns have no names. If items come first, add {columns_flag(table, swapped)}."
    if "rating" in positions:
        log = {role.replace("rating", "amount"): at for role, at in positions.items()}
        note += f" If the ratings are really counts, add {columns_flag(table, log)}."
    return note


def _check_guessed_times(column: Column, times: Floats) -> None:
    """Refuse small numbers in a fourth column: they are more likely ratings, or their decimals."""
    if np.nanmax(times) <= 10 and (times > 0).any():
        row = int((times > 0).argmax())
        cause = "is too small for a time, and there is no header to say what the column is."
        raise column.table.shape_error(
            f"{column.shown(row)} in {column.label} {cause}", row, COLUMNS_HINT
        )
