"""The rows that are nobody's: with no usable user or item, or a header over again."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Ints
from ltlab.data.cells import distinct_texts
from ltlab.data.columns import IDS, Wanted
from ltlab.data.ids import is_nobody, is_rounded, read_ids
from ltlab.data.names import NOUNS, named_as
from ltlab.data.stated import columns_flag
from ltlab.data.table import Table
from ltlab.errors import LtlabError

MOST_WITHOUT_ID = 0.9
MOST_ROUNDED = 0.5
"""Beyond these shares of the rows, the column is wrong and not the rows."""
PLACEHOLDER = (
    r"[0.-]+|-1(?:\.0)?|9{4,}|.*(?:guest|anonym|unknown|deleted).*|\D*(?:user|customer|buyer)"
)
"""Ids under which a shop may file all its guests."""
COUNTED_ROWS = 50_000
FEWEST_REPEATS = 20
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

    def both(user: str, item: str) -> Bools:
        """The rows whose two ids match these patterns."""
        rows = np.ones(len(coded["user"][0]), dtype=bool)
        for (codes, ids), pattern in zip(coded.values(), (user, item), strict=True):
            if not (marks := np.asarray(ids.str.fullmatch(pattern, case=False))).any():
                return np.zeros_like(rows)
            rows &= marks[codes]
        return rows

    def drop(cause: str, rows: Bools) -> None:
        if count := int(np.count_nonzero(rows & kept)):
            dropped[cause] = dropped.get(cause, 0) + count
            kept[rows] = False

    kept = ~both("", "")
    if not kept.any():
        raise LtlabError(f"{table.name} has only empty rows.")
    labels = [_spellings(table.label(positions[role]), role) for role in IDS]
    if (swapped := both(*labels[::-1])).any() and not (swapped & both(*labels)).any():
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
    stated = Wanted(columns=anonymous).stated
    for role in IDS:
        if names := [name for whose, name in stated if (whose or "user") == role]:
            drop(f"no_{role}", coded[role][1].isin(names)[coded[role][0]])
        else:
            _refuse_shared_id(table, positions, coded, kept, role)
    if not kept.any():
        raise LtlabError(f"{table.name} has no row with both a user and an item.")
    return kept, dropped


def _spellings(label: str, role: str) -> str:
    """A pattern for a column's name with any punctuation, and for the likes of `User ID`."""
    own = r"[\W_]*".join(filter(str.isalnum, label))
    return rf"\W*(?:{own}|(?:{NOUNS[role].replace(' ', '|')})[\W_]?id)\W*"


def _refuse_shared_id(
    table: Table, positions: dict[str, int], coded: Coded, kept: Bools, role: str
) -> None:
    """Stop if the busiest id has the rows of many. An id such as 0 needs less to show it."""
    (codes, ids), partners = coded[role], coded["item" if role == "user" else "user"][0]
    if len(ids) < 2 or not kept.any():
        return
    if not kept.all():
        codes, partners = codes[kept], partners[kept]
    step = len(codes) // COUNTED_ROWS + 1
    counts = np.bincount(codes[::step], minlength=len(ids)) * step
    second, busiest = np.argpartition(counts, -2)[-2:]
    name = ids[busiest]
    lone_word = (
        not re.search(r"\d", name) and ids[:: len(ids) // 99 + 1].str.contains(r"\d").mean() > 0.9
    )
    guests = role == "user" and bool(lone_word or re.fullmatch(PLACEHOLDER, name, re.IGNORECASE))
    # Many people under one ordinary id would put it clearly ahead of the next.
    if not guests and ("rating" not in positions or counts[busiest] < 1.5 * counts[second]):
        return

    def rows_and_repeats(code: int) -> tuple[int, int]:
        own = partners[codes == code]
        return len(own), len(own) - len(pd.unique(own))

    rows, repeats = rows_and_repeats(busiest)
    # Where users are numbered from the busiest, a true user 0 is well ahead too.
    least = max(5 * counts[second], 0.05 * len(codes)) if name == "0" else 3 * counts[second]
    shared = guests and rows >= max(least, 10)
    if "rating" in positions and repeats >= max(3 if guests else FEWEST_REPEATS, rows / 3):
        # Where busy ids have repeats as a matter of course, the next busiest has them too.
        next_rows, next_repeats = rows_and_repeats(second)
        shared |= next_repeats * rows < 0.1 * repeats * next_rows
    instead = ""
    for at in (at for rank in named_as(role, table.header or []) for at in rank if guests):
        if at != positions[role] and not instead:
            people = pd.Series(read_ids(table.column(at))[0][kept]).groupby(codes).nunique()
            if people[busiest] > 1 and people.drop(busiest).mean() < 1.1:
                instead = f"To tell them apart, add {columns_flag(table, positions | {role: at})}. "
    if shared or instead:
        many, key = ("people, such as guests", "") if role == "user" else ("items", "item=")
        table.column(positions[role]).refuse(
            kept & (coded[role][0] == busiest),
            f"has {rows:,} of {len(codes):,} rows, and seems to stand for many {many}. {instead}"
            f"To drop those rows, add --anonymous {shlex.quote(key + name)}. If it is one {role}, "
            f"add --anonymous {key}none.",
        )


def without_numbering(table: Table, sure: bool) -> Table | None:
    """The table less a first row that numbers its columns, as pandas and R do, if it has one.

    Three such cells may be a rating. They are if its user and its item both occur again, or to be
    `sure`. `1,2,3` is so likely a rating that other ids of one digit are enough.
    """
    if table.header is not None or len(table) < 2:
        return None
    indexed = (first := table.row(0))[0] == ""
    start = int(first[indexed : indexed + 1] == ["1"])
    numbers = [str(start + at) for at in range(table.width - indexed)]
    if first[indexed:] != numbers or len(numbers) < 2:
        return None
    body = table.only(np.arange(len(table)) > 0)
    others = (distinct_texts(body.column(at))[1] for at in range(len(IDS)))
    fit = (ids.str.fullmatch(r"\d" if start else str(at)).any() for at, ids in enumerate(others))
    if not indexed and table.width < 4 and (sure or all(fit)):
        return None
    return replace(body, width=len(numbers), values=lambda at: body.values(at + indexed))
