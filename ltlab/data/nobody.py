"""The rows that are nobody's: with no usable user or item, or a header over again."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Ints
from ltlab.data.cells import distinct_texts
from ltlab.data.columns import IDS
from ltlab.data.ids import is_nobody, is_rounded, read_ids
from ltlab.data.names import named_as
from ltlab.data.stated import columns_flag
from ltlab.data.table import Table
from ltlab.errors import LtlabError
from ltlab.settings.data import listed

MOST_WITHOUT_ID = 0.9
MOST_ROUNDED = 0.5
"""Beyond these shares of the rows, the column is wrong and not the rows."""
PLACEHOLDER = r"[0-]+|-1|9{4,}|.*(?:guest|anonym|unknown|deleted).*"
"""Ids under which a shop may file all its guests."""
ROUNDING = "is an id that was rounded as a number"

Coded = dict[str, tuple[Ints, pd.Index]]
"""For users and for items: each row's code, and the ids."""


def refuse_half_pairs(table: Table, positions: dict[str, int], coded: Coded) -> None:
    """Pairs are answered row for row, so none can be dropped."""
    empty = {role: (ids == "")[codes] for role, (codes, ids) in coded.items()}
    if (empty["user"] & empty["item"]).all():
        raise LtlabError(f"{table.name} has only empty rows.")
    for role, (codes, ids) in coded.items():
        if (gaps := empty[role] & (empty["user"] != empty["item"])).any():
            cause = f"the {role} is missing. Delete the row if it is a total or a note."
            raise table.error(int(gaps.argmax()), cause)
        cause = f"{ROUNDING}. Export ids as text."
        table.column(positions[role]).refuse(is_rounded(ids)[codes], cause)


def usable_rows(
    table: Table, positions: dict[str, int], coded: Coded, anonymous: str | None
) -> tuple[Bools, dict[str, int]]:
    """The rows with a user and an item, and the count of the others, unless empty, by cause."""
    dropped: dict[str, int] = {}

    def marked(role: str, marks: Bools) -> Bools:
        codes = coded[role][0]
        return marks[codes] if marks.any() else np.zeros(len(codes), dtype=bool)

    def both(user: str, item: str) -> Bools:
        rows = marked("user", coded["user"][1] == user)
        return rows & marked("item", coded["item"][1] == item) if rows.any() else rows

    def drop(cause: str, rows: Bools) -> None:
        if count := int(np.count_nonzero(rows & kept)):
            dropped[cause] = dropped.get(cause, 0) + count
            kept[rows] = False

    kept = ~both("", "")
    if not kept.any():
        raise LtlabError(f"{table.name} has only empty rows.")
    labels = [table.label(positions[role]) for role in IDS]
    if (swapped := both(*labels[::-1])).any() and labels[0] != labels[1]:
        cause = "a second header has the columns in another order. Keep such parts in a folder."
        raise table.error(int(swapped.argmax()), cause)
    drop("headers", both(*labels))
    total = np.count_nonzero(kept)
    for role, (codes, ids) in coded.items():
        flawed = is_nobody(codes, ids), is_rounded(ids)
        if not np.any(flawed):
            continue
        column = table.column(positions[role])
        missing, rounded = (kept & marks[codes] for marks in flawed)
        other = "choose another column with --columns."
        if (count := np.count_nonzero(missing)) > MOST_WITHOUT_ID * total:
            cause = f"is no {role}, and {count:,} of {total:,} rows have none."
            column.refuse(missing, f"{cause} Delete them, or {other}")
        if (count := np.count_nonzero(rounded)) >= MOST_ROUNDED * total:
            cause = f"{ROUNDING}, as in {count:,} of {total:,} rows."
            column.refuse(rounded, f"{cause} Export ids as text, or {other}")
        drop(f"no_{role}", missing)
        drop("rounded_ids", rounded)
    if anonymous is None:
        _refuse_shared_id(table, positions, coded, kept)
    else:
        drop("no_user", marked("user", coded["user"][1].isin(listed(anonymous))))
    if not kept.any():
        raise LtlabError(f"{table.name} has no row with both a user and an item.")
    return kept, dropped


def _refuse_shared_id(table: Table, positions: dict[str, int], coded: Coded, kept: Bools) -> None:
    """Stop if the busiest user has an id such as 0, and the rows of many people."""
    (users, ids), (items, _) = coded.values()
    if not kept.all():
        users, items = users[kept], items[kept]
    counts = np.bincount(users, minlength=len(ids))
    busiest = int(counts.argmax())
    if not re.fullmatch(PLACEHOLDER, name := ids[busiest], re.IGNORECASE) or len(ids) < 2:
        return
    own, rows = users == busiest, counts[busiest]
    shared = rows >= max(5 * np.delete(counts, busiest).max(), 0.05 * len(users), 10)
    if "rating" in positions and (repeats := rows - len(np.unique(items[own]))) >= max(3, rows / 3):
        others = pd.DataFrame({"user": users[~own], "item": items[~own]}).duplicated()
        shared |= others.mean() < 0.1 * repeats / rows
    instead = ""
    for at in (at for rank in named_as("user", table.header or []) for at in rank):
        people = pd.Series(read_ids(table.column(at))[0][kept]).groupby(users).nunique()
        if not instead and people[busiest] > 1 and people.drop(busiest).mean() < 1.1:
            instead = f"To tell them apart, add {columns_flag(table, positions | {'user': at})}. "
    if shared or instead:
        table.column(positions["user"]).refuse(
            kept & (coded["user"][0] == busiest),
            f"has {rows:,} of {len(users):,} rows, and seems to stand for many people, such as "
            f"guests. {instead}To drop those rows, add --anonymous {shlex.quote(name)}. If it is "
            "one user, add --anonymous none.",
        )


def without_numbering(table: Table, sure: bool) -> Table | None:
    """The table less a first row that numbers its columns from 0, as pandas does, if it has one.

    Such a row is data if its user and its item both occur again or, to be `sure`, if it has no
    more cells than a pair and its rating.
    """
    if table.header is not None or len(table) < 2:
        return None
    first = table.row(0)
    indexed = first[0] == ""
    if (
        first[indexed:] != [str(at) for at in range(table.width - indexed)]
        or not first[indexed + 1 :]
    ):
        return None
    columns = (distinct_texts(table.column(indexed + at))[0] for at in range(len(IDS)))
    recur = ((rows[1:] == rows[0]).any() for rows in columns)
    if not indexed and table.width < 4 and (sure or all(recur)):
        return None
    body = table.only(np.arange(len(table)) > 0)
    return replace(body, width=body.width - indexed, values=lambda at: body.values(at + indexed))
