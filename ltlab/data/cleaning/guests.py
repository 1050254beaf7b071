"""Finding an id that stands for many people or items, such as a shop's id for all its guests."""

import re
import shlex

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Ints
from ltlab.data.cells.ids import CodedIds, read_ids
from ltlab.data.columns.flag import columns_flag
from ltlab.data.columns.names import named_as
from ltlab.data.table import Table

PLACEHOLDER = (
    r"[0.-]+|-1(?:\.0)?|9{4,}|.*(?:guest|anonym|unknown|deleted).*|\D*(?:user|customer|buyer)"
)
"""Ids under which a shop may file all its guests."""
COUNTED_ROWS = 50_000
FEWEST_REPEATS = 20


def refuse_shared_id(
    table: Table, positions: dict[str, int], coded: CodedIds, kept: Bools, role: str
) -> None:
    """Stop if the busiest user or item seems to stand for many.

    Any id shows that by rating the same things again and again. A user whose id looks like a
    placeholder also does by having far more rows than the next, or several ids in another column.
    """
    (codes, ids), partners = coded[role], coded["item" if role == "user" else "user"][0]
    if len(ids) < 2 or not kept.any():
        return
    if not kept.all():
        codes, partners = codes[kept], partners[kept]
    step = len(codes) // COUNTED_ROWS + 1
    counts = np.bincount(codes[::step], minlength=len(ids)) * step
    second, busiest = np.argpartition(counts, -2)[-2:]
    name = ids[busiest]
    guests = role == "user" and _is_placeholder(name, ids)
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
    instead = _other_user_column(table, positions, kept, codes, busiest) if guests else ""
    if shared or instead:
        many, key = ("people, such as guests", "") if role == "user" else ("items", "item=")
        table.column(positions[role]).refuse(
            kept & (coded[role][0] == busiest),
            f"has {rows:,} of {len(codes):,} rows, and seems to stand for many {many}. {instead}"
            f"To drop those rows, add --anonymous {shlex.quote(key + name)}. If it is one {role}, "
            f"add --anonymous {key}none.",
        )


def _is_placeholder(name: str, ids: pd.Index) -> bool:
    """Whether an id is a usual one for guests, or has no digit where nearly all others have."""
    numbered = ids[:: len(ids) // 99 + 1].str.contains(r"\d").mean() > 0.9
    return bool(re.fullmatch(PLACEHOLDER, name, re.I) or (numbered and not re.search(r"\d", name)))


def _other_user_column(
    table: Table, positions: dict[str, int], kept: Bools, users: Ints, busiest: int
) -> str:
    """Advice to use a column in which the busiest user alone has several ids, or "" if none has."""
    for at in (at for rank in named_as("user", table.header or []) for at in rank):
        if at != positions["user"]:
            people = pd.Series(read_ids(table.column(at))[0][kept]).groupby(users).nunique()
            if people[busiest] > 1 and people.drop(busiest).mean() < 1.1:
                return f"To tell them apart, add {columns_flag(table, positions | {'user': at})}. "
    return ""
