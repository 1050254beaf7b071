"""Dropping the rows that have no usable user or item, and repeats of the header."""

import numpy as np

from ltlab.arrays import Bools
from ltlab.data.cells.ids import CodedIds, is_null_id, is_rounded
from ltlab.data.cleaning.guests import refuse_shared_id
from ltlab.data.columns.header import IDS
from ltlab.data.columns.names import NOUNS, role_entries
from ltlab.data.table import Table
from ltlab.errors import LtlabError

MOST_WITHOUT_ID = 0.9
MOST_ROUNDED = 0.5
"""Beyond these shares of the rows, the column is wrong and not the rows."""
ROUNDING = "is an id that was rounded as a number"


def refuse_half_pairs(table: Table, positions: dict[str, int], coded: CodedIds) -> None:
    """Refuse a pair with a missing or rounded id: pairs are answered row for row."""
    empty = {role: (ids == "")[codes] for role, (codes, ids) in coded.items()}
    if (empty["user"] & empty["item"]).all():
        raise LtlabError(f"{table.name} has only empty rows.")
    for role, (codes, ids) in coded.items():
        if (gaps := empty[role] & (empty["user"] != empty["item"])).any():
            cause = f"the {role} is missing. Delete the row if it is a total or a note."
            raise table.error(int(gaps.argmax()), cause)
        cause = f"{ROUNDING}. Export ids as text."
        table.column(positions[role]).refuse(is_rounded(ids)[codes], cause)


def rows_with_ids(
    table: Table, positions: dict[str, int], coded: CodedIds, anonymous: str | None
) -> tuple[Bools, dict[str, int]]:
    """Mark the rows that have a user and an item, and count the other non-empty ones by cause."""
    dropped: dict[str, int] = {}

    def drop(cause: str, rows: Bools) -> None:
        if count := int(np.count_nonzero(rows & kept)):
            dropped[cause] = dropped.get(cause, 0) + count
            kept[rows] = False

    kept = ~_matching_rows(coded, "", "")
    if not kept.any():
        raise LtlabError(f"{table.name} has only empty rows.")
    labels = [_header_pattern(table.label(positions[role]), role) for role in IDS]
    headers, swapped = _matching_rows(coded, *labels), _matching_rows(coded, *labels[::-1])
    if swapped.any() and not (swapped & headers).any():
        cause = "a second header has the columns in another order. Keep such parts in a folder."
        raise table.error(int(swapped.argmax()), cause)
    drop("headers", headers)
    total = np.count_nonzero(kept)
    for role, (codes, ids) in coded.items():
        flawed = is_null_id(codes, ids), is_rounded(ids)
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
    for role in IDS:
        if names := guest_ids(anonymous, role):
            drop(f"no_{role}", coded[role][1].isin(names)[coded[role][0]])
        else:
            refuse_shared_id(table, positions, coded, kept, role)
    if not kept.any():
        raise LtlabError(f"{table.name} has no row with both a user and an item.")
    return kept, dropped


def guest_ids(anonymous: str | None, role: str) -> list[str]:
    """The user ids, or the item ids, that `--anonymous` names."""
    return [name for whose, name in role_entries(anonymous) if (whose or "user") == role]


def _matching_rows(coded: CodedIds, user: str, item: str) -> Bools:
    """Mark the rows whose two ids match these patterns. An id of digits alone matches none."""
    rows = np.ones(len(coded["user"][0]), dtype=bool)
    for (codes, ids), pattern in zip(coded.values(), (user, item), strict=True):
        marks = ~np.asarray(ids.str.isdecimal())
        if marks.any():
            marks[marks] = ids[marks].str.fullmatch(pattern, case=False)
        if not marks.any():
            return np.zeros_like(rows)
        rows &= marks[codes]
    return rows


def _header_pattern(label: str, role: str) -> str:
    """A pattern for a column's name with any punctuation, and for the likes of `User ID`."""
    own = r"[\W_]*".join(filter(str.isalnum, label))
    return rf"\W*(?:{own}|(?:{NOUNS[role].replace(' ', '|')})[\W_]?id)\W*"
