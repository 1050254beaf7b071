"""One file's users, items, values and times, in its own order, less the rows that are nobody's."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Floats, Ints
from ltlab.data.cells import read_numbers
from ltlab.data.columns import IDS, Wanted
from ltlab.data.events import Events
from ltlab.data.ids import is_nobody, is_rounded, read_ids
from ltlab.data.names import named_as
from ltlab.data.roles import assign_roles
from ltlab.data.table import Column, Table
from ltlab.data.times import read_times
from ltlab.errors import LtlabError
from ltlab.settings.data import DataOptions

LARGEST_RATING = 1_000
LARGEST_UNNAMED_RATING = 100
"""Less is believed of a column whose name does not say that it holds ratings."""
MOST_WITHOUT_ID = 0.9
MOST_ROUNDED = 0.5
"""Beyond these shares of the rows, the column is wrong and not the rows."""

Coded = dict[str, tuple[Ints, pd.Index]]


@dataclass(frozen=True)
class Rows:
    name: str
    columns: dict[str, str]
    """The file's name for each role."""
    users: Ints
    items: Ints
    user_ids: pd.Index
    item_ids: pd.Index
    values: Floats
    """The rating, or a log's amount (1 where it has no such column). NaN where there is none."""
    times: Floats | None
    place: Callable[[int], str]
    explicit: bool = True
    time_unit: str | None = None
    dropped: dict[str, int] = field(default_factory=dict)
    """How many rows of the file are not here, by cause."""

    @classmethod
    def of(cls, events: Events, name: str, columns: dict[str, str], explicit: bool) -> "Rows":
        """Rows of a data set that was loaded earlier."""
        arrays = events.users, events.items, events.user_ids, events.item_ids, events.values
        return cls(name, columns, *arrays, events.times, lambda row: f"row {row + 1}", explicit)

    def error(self, row: int, cause: str) -> LtlabError:
        return LtlabError(f"{self.name}, {self.place(row)}: {cause}")


def read_rows(
    table: Table, wanted: Wanted, options: DataOptions, time_unit: str | None = None
) -> Rows:
    """Pairs keep every row, the empty ones too, so that answers line up with them."""
    if not table.width or not len(table.values(0)):
        raise LtlabError(f"{table.name} has no rows.")
    positions = assign_roles(table, wanted)
    with ThreadPoolExecutor(2) as threads:  # Hashing ids is the slowest step, and frees the GIL.
        found = threads.map(read_ids, [table.column(positions[role]) for role in IDS])
        coded = dict(zip(IDS, found, strict=True))
    (users, user_ids), (items, item_ids) = coded.values()
    dropped: dict[str, int] = {}
    if wanted.pairs:
        _refuse_half_pairs(table, positions, coded)
    elif not (kept := _somebodys(table, positions, coded, dropped)).all():
        table, users, items = table.only(kept), users[kept], items[kept]

    columns = {role: table.column(at) for role, at in positions.items() if role not in IDS}
    guessed = table.header is None and wanted.columns is None
    values = np.ones(len(users))
    if valued := columns.get("rating") or columns.get("amount"):
        values = read_numbers(valued)
    if "rating" in columns and not options.scale and (guessed or not wanted.pairs):
        _check_size(columns["rating"], values)
    times, unit = None, None
    if "time" in columns:
        times, unit = read_times(columns["time"], options.dates, time_unit)
        if np.isnan(times).all():
            times, unit = None, None
            del positions["time"]
        elif guessed and "rating" in columns:
            _check_guessed_times(columns["time"], times)
    return Rows(
        table.name,
        {role: table.label(at) for role, at in positions.items()},
        users,
        items,
        user_ids,
        item_ids,
        values,
        times,
        table.place,
        explicit="rating" in columns,
        time_unit=unit,
        dropped=dropped,
    )


def _refuse_half_pairs(table: Table, positions: dict[str, int], coded: Coded) -> None:
    empty = {role: (ids == "")[codes] for role, (codes, ids) in coded.items()}
    if (empty["user"] & empty["item"]).all():
        raise LtlabError(f"{table.name} has only empty rows.")
    for role, (codes, ids) in coded.items():
        if (gaps := empty[role] & (empty["user"] != empty["item"])).any():
            cause = f"the {role} is missing. Delete the row if it is a total or a note."
            raise table.error(int(gaps.argmax()), cause)
        cause = "is an id that was rounded as a number. Export ids as text."
        table.column(positions[role]).refuse(is_rounded(ids)[codes], cause)


def _somebodys(
    table: Table, positions: dict[str, int], coded: Coded, dropped: dict[str, int]
) -> Bools:
    """The rows with a usable user and item. The others, unless empty, are counted in `dropped`."""

    def marked(marks: Bools, role: str) -> Bools:
        codes = coded[role][0]
        return marks[codes] if marks.any() else np.zeros(len(codes), dtype=bool)

    def both(user: str, item: str) -> Bools:
        return marked(coded["user"][1] == user, "user") & marked(coded["item"][1] == item, "item")

    def drop(cause: str, rows: Bools) -> None:
        if count := int(np.count_nonzero(rows & kept)):
            dropped[cause] = dropped.get(cause, 0) + count
            kept[rows] = False

    kept = ~both("", "")
    if not kept.any():
        raise LtlabError(f"{table.name} has only empty rows.")
    drop("headers", both(*(table.label(positions[role]) for role in IDS)))
    total = np.count_nonzero(kept)
    for role, (codes, ids) in coded.items():
        column = table.column(positions[role])
        missing, rounded = (
            kept & marked(m, role) for m in (is_nobody(codes, ids), is_rounded(ids))
        )
        if (count := np.count_nonzero(missing)) > MOST_WITHOUT_ID * total:
            column.refuse(
                missing,
                f"is no {role}, and {count:,} of {total:,} rows have none. "
                "Choose another column with --columns.",
            )
        if (count := np.count_nonzero(rounded)) >= MOST_ROUNDED * total:
            column.refuse(
                rounded,
                f"is an id that was rounded as a number, as in {count:,} of {total:,} rows. "
                "Export ids as text, or choose another column with --columns.",
            )
        drop(f"no_{role}", missing)
        drop("rounded_ids", rounded)
    if not kept.any():
        raise LtlabError(f"{table.name} has no row with both a user and an item.")
    return kept


def _check_size(column: Column, values: Floats) -> None:
    largest = LARGEST_RATING if named_as("rating", [column.label]) else LARGEST_UNNAMED_RATING
    column.refuse(
        np.abs(values) > largest,
        "is too large for a rating. If this is the wrong column, choose another with --columns; "
        "if not, state the scale with --scale.",
    )


def _check_guessed_times(column: Column, times: Floats) -> None:
    """Small numbers in a fourth column are more likely the ratings, or their decimals."""
    if np.nanmax(times) <= 10:
        column.refuse(
            times > 0,
            "is too small for a time, and there is no header to say what the column is. "
            "Give the positions of user, item and rating with --columns, such as 1,2,3.",
        )
