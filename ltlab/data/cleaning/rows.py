"""One file's users, items, values and times, in its own order, less the rows that are nobody's."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ltlab.arrays import Floats, Ints
from ltlab.data.cells.ids import read_ids, refuse_two_spellings
from ltlab.data.cells.numbers import read_amounts, read_ratings
from ltlab.data.cells.times import read_times
from ltlab.data.cleaning.dropping import refuse_half_pairs, usable_rows
from ltlab.data.columns.flag import columns_flag
from ltlab.data.columns.header import IDS, Wanted, without_numbering
from ltlab.data.columns.roles import NAME_THEM, assign_roles
from ltlab.data.events import Events
from ltlab.data.table import Column, NoRows, Table
from ltlab.errors import LtlabError
from ltlab.settings.data import DataOptions, listed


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
    notes: tuple[str, ...] = ()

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
    if not len(table):
        raise NoRows(f"{table.name} has no rows.")
    dropped: dict[str, int] = {}
    if (body := without_numbering(table, sure=wanted.pairs)) is not None:
        table, dropped = body, {"headers": 1}
    positions = assign_roles(table, wanted)
    with ThreadPoolExecutor(2) as threads:  # Hashing ids is the slowest step, and frees the GIL.
        found = threads.map(read_ids, [table.column(positions[role]) for role in IDS])
        coded = dict(zip(IDS, found, strict=True))
    (users, user_ids), (items, item_ids) = coded.values()
    if wanted.pairs:
        refuse_half_pairs(table, positions, coded)
    else:
        kept, nobodys = usable_rows(table, positions, coded, options.anonymous)
        dropped |= nobodys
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
    notes = list(table.notes)
    if guessed and not wanted.known:
        swapped = positions | {"user": positions["item"], "item": positions["user"]}
        note = f"There is no header. If items come first, add {columns_flag(table, swapped)}."
        if "rating" in positions:
            log = {role.replace("rating", "amount"): at for role, at in positions.items()}
            note += f" If the ratings are really counts, add {columns_flag(table, log)}."
        notes.append(note)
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
        notes=tuple(notes),
    )


def _check_guessed_times(column: Column, times: Floats) -> None:
    """Small numbers in a fourth column are more likely the ratings, or their decimals."""
    if np.nanmax(times) <= 10 and (times > 0).any():
        row = int((times > 0).argmax())
        cause = "is too small for a time, and there is no header to say what the column is."
        raise column.table.misshapen(
            f"{column.shown(row)} in {column.label} {cause}", row, NAME_THEM
        )
