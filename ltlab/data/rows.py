"""One file's users, items, ratings and times, in its own order and with nothing dropped yet."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Floats, Ints
from ltlab.data.cells import read_ids, read_numbers
from ltlab.data.columns import Wanted, assign_roles, named_as
from ltlab.data.ratings import Ratings
from ltlab.data.table import Column, Table
from ltlab.data.times import read_times
from ltlab.errors import LtlabError

LARGEST_RATING = 1_000
LARGEST_UNNAMED_RATING = 100
"""Less is believed of a column whose name does not say that it holds ratings."""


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
    """NaN where there is no rating."""
    times: Floats | None
    filled: Bools
    """False for the empty rows, which stay so that `place` can count."""
    place: Callable[[int], str]

    @classmethod
    def of(cls, data: Ratings, rows: Ints) -> "Rows":
        """Some rows of a finished data set, back in the order of its input."""
        rows = rows[np.argsort(data.positions[rows])]
        return cls(
            name=data.origin.get("source", "the ratings"),
            columns=data.origin.get("columns", {}),
            users=data.users[rows],
            items=data.items[rows],
            user_ids=data.user_catalogue.ids,
            item_ids=data.item_catalogue.ids,
            values=data.values[rows],
            times=None if data.times is None else data.times[rows],
            filled=np.ones(len(rows), dtype=bool),
            place=lambda row: f"row {data.positions[rows[row]] + 1}",
        )

    def error(self, row: int, cause: str) -> LtlabError:
        return LtlabError(f"{self.name}, {self.place(row)}: {cause}")


def read_rows(table: Table, wanted: Wanted, dates: str | None, any_scale: bool = False) -> Rows:
    """Unless `any_scale`, numbers too large for ratings are taken as a sign of a wrong column."""
    columns = {role: table.column(at) for role, at in assign_roles(table, wanted).items()}
    if not len(columns["user"].values):
        raise LtlabError(f"{table.name} has no rows.")
    with ThreadPoolExecutor(2) as threads:  # Hashing ids is the slowest step, and frees the GIL.
        coded = threads.map(read_ids, (columns["user"], columns["item"]))
        (users, user_ids), (items, item_ids) = coded
    values = np.full(len(users), np.nan)
    if "rating" in columns:
        values = read_numbers(columns["rating"])
        if not any_scale:
            _check_size(columns["rating"], values)

    empty = {"user": (user_ids == "")[users], "item": (item_ids == "")[items]}
    filled = ~(empty["user"] & empty["item"] & np.isnan(values))
    for role, gaps in empty.items():
        if (gaps := gaps & filled).any():
            cause = f"the {role} is missing. Delete the row if it is a total or a note."
            raise table.error(int(gaps.argmax()), cause)
    if not filled.any():
        raise LtlabError(f"{table.name} has only empty rows.")

    times = read_times(columns["time"], dates) if "time" in columns else None
    if times is not None and np.isnan(times).all():
        times = None
        del columns["time"]
    if times is not None and table.header is None and wanted.columns is None:
        _check_guessed_times(columns["time"], times)
    labels = {role: column.label for role, column in columns.items()}
    return Rows(
        table.name, labels, users, items, user_ids, item_ids, values, times, filled, table.place
    )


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
