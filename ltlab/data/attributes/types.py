"""The columns of a side table, named and typed as `Catalogue` describes.

A column's type is that of most of its cells, so that an odd cell becomes a gap and no more.
"""

import re
from collections.abc import Sequence
from statistics import mode

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Floats, Ints
from ltlab.data import published
from ltlab.data.cells.numbers import parse_numbers
from ltlab.data.cells.texts import distinct_texts, is_missing
from ltlab.data.cells.times import DAY, likelier_order, looks_like_date, parse_dates
from ltlab.data.columns.names import (
    ID_WORDS,
    ITEM_TITLES,
    RECBOLE_TYPE,
    simplified,
    split_camel_case,
    words,
)
from ltlab.data.table import Column, Table
from ltlab.errors import LtlabError
from ltlab.settings.data import DataOptions
from ltlab.wording import some

ALIASES = {
    "title": "title booktitle movietitle producttitle productname itemname name "
    + " ".join(ITEM_TITLES),
    "genres": "genres genre categories category tags",
    "year": "year yearofpublication publicationyear releaseyear",
    "location": "location zip zipcode postcode postalcode",
    "author": "author bookauthor",
}
TEXTS = ("title", "genres", "location")
LABELS = ("occupation", "gender", "author", "publisher")
NO_TEXT = ("", "NULL", "null", "\\N", "NaN", "nan", "N/A", "n/a", "#N/A", "(no genres listed)")
"""Fewer than the gaps in numbers: "none" is an occupation, and "NA" a country."""
ODD_SHARE = 0.1
LABEL_WORDS = 4
TITLE_WORDS = 8
WITH_UNIT = r"^([$€£¥] ?)?[-+]?[\d., ]*\d( ?[%$€£¥]| [^\W\d]+)?$"


def attribute_names(table: Table, key: int, role: str) -> dict[int, str]:
    """A distinct lower-case name for each attribute. Columns with no name are left out."""
    labels = {
        at: re.sub(RECBOLE_TYPE, "", "_".join(split_camel_case(label).lower().split()))
        for at, label in enumerate(table.header or [])
        if at != key and label.strip() not in ("", "index") and not label.startswith("Unnamed: ")
    }
    for name, aliases in ALIASES.items():
        found = [
            at for alias in aliases.split() for at in labels if simplified(labels[at]) == alias
        ]
        if found and (role == "item" or name == "location"):
            labels[found[0]] = name
    if len(set(labels.values())) < len(labels):
        twice = next(name for name in labels.values() if list(labels.values()).count(name) > 1)
        raise LtlabError(f"{table.name} has several columns {twice!r}.")
    return labels


def is_chosen(name: str, chosen: Sequence[str]) -> bool:
    """Whether `--attributes` leaves a column in. Without that flag, it leaves all."""
    return not chosen or simplified(name) in map(simplified, chosen)


def attribute_table(
    table: Table,
    names: dict[int, str],
    ids: pd.Index,
    role: str,
    chosen: Sequence[str],
    options: DataOptions,
    is_published: bool,
) -> tuple[pd.DataFrame, list[str]]:
    """The chosen attributes, sorted by id, and a note on each column with odd cells."""
    named = [
        at for at in names if is_chosen(names[at], chosen) or is_chosen(table.label(at), chosen)
    ]
    # A title gives the year, and a published table's flags give the genres.
    needed = [at for at in names if at in named or names[at] == "title" or is_published]
    columns, notes = {}, []
    for at in needed:
        columns[names[at]], odd = _typed(column := table.column(at), names[at], options.dates)
        if odd.any():
            notes.append(
                f"{table.name}: read {some(int(odd.sum()), 'cell')} of {column.label} as empty, "
                f"such as {column.shown(int(odd.argmax()))}, since the others are numbers or dates."
            )
    frame = pd.DataFrame(columns, index=range(len(ids))).set_axis(ids.rename(None))
    if not is_published:
        _refuse_conflicts(table, frame, role)
    frame = frame[~ids.duplicated(keep="last")].dropna(axis="columns", how="all")
    if is_published:
        frame = published.tidied(frame)
    if role == "item" and "description" in frame and "title" not in names.values():
        texts = frame["description"].dropna().astype(str)
        if texts.str.count(" ").median() < TITLE_WORDS:  # As shops call a product's name.
            frame = frame.drop(columns="description").assign(title=texts)
            names = {at: "title" if name == "description" else name for at, name in names.items()}
    if "title" in frame and "year" not in frame:
        years = frame["title"].str.extract(r"\((\d{4})\)[^(]*$")[0].astype(float)
        frame = frame.assign(year=years) if years.notna().mean() > 0.5 else frame
    used = [name for name in frame if is_chosen(name, chosen) or name in map(names.get, named)]
    return frame[sorted(used)].sort_index(), notes


def _typed(column: Column, name: str, dates: str | None) -> tuple[pd.Series, Bools]:
    """Parse a column as numbers, years, labels or free text, and mark the cells that do not fit."""
    rows, texts = distinct_texts(column)
    texts = texts.str.replace("\xa0", " ")
    missing, no_rows = is_missing(texts), np.zeros(len(rows), dtype=bool)
    cells = np.bincount(rows, minlength=len(texts)) * ~missing
    if 2 * cells[texts.str.match("https?://").to_numpy(dtype=bool)].sum() >= cells.sum():
        return pd.Series(np.nan, index=range(len(rows))), no_rows
    is_label = name in LABELS or bool(words(name) & ID_WORDS)
    if name not in TEXTS and not is_label:
        numbers = _as_numbers(column, rows, texts.mask(missing, ""), cells, dates)
        if name == "year" or _nearly_all(~np.isnan(numbers), cells):
            return pd.Series(numbers[rows]), (np.isnan(numbers) & ~missing)[rows]
    if name == "genres":
        texts = texts.str.replace(r"\s*[|;,]\s*", "|", regex=True)
    missing = texts.isin(NO_TEXT).to_numpy()
    if _nearly_all(texts.str.lower().isin(["true", "false", "yes", "no"]).to_numpy(), cells):
        texts = texts.str.lower()
    typed = texts.mask(missing).take(rows).reset_index(drop=True)
    if name in TEXTS:
        return typed, no_rows
    wordy = not is_label and 2 * cells[texts.str.count(" ") >= LABEL_WORDS].sum() > cells.sum()
    return typed if wordy else typed.astype("category"), no_rows


def _nearly_all(fits: Bools, cells: Ints) -> bool:
    """Whether the marked texts fill most of the cells, and all but one or a tenth of them."""
    odd = cells[~fits].sum()
    return bool(odd <= max(1, ODD_SHARE * cells.sum()) and 2 * odd < cells.sum())


def _as_numbers(
    column: Column, rows: Ints, texts: pd.Series, cells: Ints, dates: str | None
) -> Floats:
    """NaN for a text that is no number. In a column of codes such as 007, none is."""
    codes = cells[texts.str.fullmatch(r"0\d+").to_numpy(dtype=bool)].sum()
    if codes > max(1, 0.01 * cells.sum()) or 2 * codes >= cells.sum():
        return np.full(len(texts), np.nan)
    if _nearly_all(dated := looks_like_date(texts) & (texts.str.len() <= 40).to_numpy(), cells):
        order = dates or likelier_order(texts[dated])
        return 1970 + parse_dates(column, rows, texts.where(dated, ""), order) / (365.2425 * DAY)
    found = [re.match(WITH_UNIT, text) for text in texts[cells > 0][:100]]
    if units := [unit.groups("") for unit in found if unit and any(unit.groups())]:
        prefix, suffix = mode(units)
        texts = texts.str.removeprefix(prefix).str.removesuffix(suffix)
    return parse_numbers(texts)


def _refuse_conflicts(table: Table, frame: pd.DataFrame, role: str) -> None:
    if frame.index.has_duplicates:
        copies = frame.reset_index(names="").duplicated().to_numpy()
        if (differs := frame.index.duplicated() & ~copies).any():
            row = int(differs.argmax())
            cause = f"{role} {frame.index[row]!r} is described twice, differently. Keep one row."
            raise table.error(row, cause)
