"""Numbering a column of ids, and finding those that are null, rounded or spelt in two ways."""

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Ints
from ltlab.data.cells.texts import distinct_texts
from ltlab.data.table import Column
from ltlab.errors import LtlabError

NULL_IDS = (
    *("", "-", "?", "NULL", "\\N", "NaN", "N/A", "n/a", "<NA>", "#N/A", "#REF!", "#VALUE!"),
    *("(null)", "<null>", "[NULL]", "(blank)", "(not set)", "undefined", "[deleted]"),
)
TABLE_RULES = [
    f"{a}{'-' * length}{b}" for a in ("", ":") for b in ("", ":") for length in range(2, 40)
]
"""The lines below the header of a printed table."""
NULL_WORDS = ("na", "null", "none", "nan", "nil", "unknown", "guest", "anonymous")
"""These may also be somebody's name, or a title."""
ROUNDED = r"^\d(?:[.,]\d+)?E\+\d\d$"

CodedIds = dict[str, tuple[Ints, pd.Index]]
"""For users and for items: each row's code, and the ids."""


def read_ids(column: Column) -> tuple[Ints, pd.Index]:
    """Each row's code, and the sorted ids. An empty cell has the id ""."""
    rows, texts = distinct_texts(column)
    if (broken := texts.str.contains("\n", regex=False).to_numpy(dtype=bool)).any():
        column.refuse(broken[rows], "runs over several lines. Is a quotation mark not closed?")
    codes, ids = pd.factorize(texts, sort=True)
    return codes.astype(np.int32).take(rows), ids


def is_rounded(ids: pd.Index) -> Bools:
    """The ids that a spreadsheet took for numbers and cut short, such as 9.78014E+12."""
    rounded = np.array(ids.str.contains("E+", regex=False), dtype=bool)
    if rounded.any():
        rounded[rounded] = ids[rounded].str.contains(ROUNDED)
    return rounded


def is_null_id(codes: Ints, ids: pd.Index) -> Bools:
    """The ids that are ways to write "no value".

    A word such as `null` is one if no other id is a word or if, but for the initials `NA`, it has
    the most rows.
    """
    is_null = ids.isin([*NULL_IDS, *TABLE_RULES])
    if len(doubtful := np.flatnonzero(ids.str.lower().isin(NULL_WORDS) & ~is_null)):
        counts = np.bincount(codes, minlength=len(ids)) * ~is_null
        only_word = (ids.str.fullmatch(r"[^0-9@]+") & ~is_null).sum() == 1
        for at in doubtful:
            busiest = counts[at] > np.delete(counts, at).max(initial=0)
            is_null[at] = only_word or (busiest and ids[at].lower() != "na")
    return is_null


def other_spellings(ids: pd.Index, known: pd.Index) -> list[str]:
    """The `ids` that `known` has in another spelling, each as "'7.0' and '7'"."""

    def plain(own: pd.Index) -> pd.Series:
        texts = own.str.replace(r"^0+|\.0+$", "", regex=True)
        return pd.Series(own, index=texts.where(~own.str.contains("@"), own.str.lower()))

    both = plain(ids).to_frame("one").join(plain(known).rename("other"), how="inner")
    return [
        f"{one!r} and {other!r}"
        for one, other in both.drop("", errors="ignore").to_numpy()
        if one != other
    ]


def refuse_two_spellings(column: Column, ids: pd.Index) -> None:
    """Stop if many ids also occur with ".0", or many e-mail addresses also in lower case."""
    odd = np.array(ids.str.endswith(".0"), dtype=bool)
    if "@" in ids[len(ids) // 2]:
        odd |= ids != ids.str.lower()
    if odd.any() and len(twice := other_spellings(ids[odd], ids[~odd])) >= max(3, 0.01 * len(ids)):
        raise LtlabError(
            f"{column.table.name}: {len(twice):,} ids in {column.label} have two spellings, such "
            f"as {twice[0]}. Write each in one way or, if they are different ids, add --ids exact."
        )
