"""Side tables: what is known about users and items, typed as `Catalogue` describes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ltlab.arrays import Floats, Ints
from ltlab.data import published
from ltlab.data.cells import distinct_texts, is_missing, parse_numbers
from ltlab.data.columns import Wanted
from ltlab.data.files import File, plain_name
from ltlab.data.formats import read_table
from ltlab.data.ids import read_ids
from ltlab.data.names import named_as, simplified
from ltlab.data.table import Column, Table
from ltlab.data.times import DAY, looks_like_date, parse_dates
from ltlab.errors import LtlabError
from ltlab.settings.data import DataOptions

ALIASES = {
    "title": "title booktitle movietitle producttitle productname itemname name",
    "genres": "genres genre categories category tags",
    "year": "year yearofpublication publicationyear releaseyear",
    "location": "location zip zipcode postcode postalcode",
    "author": "author bookauthor",
}
TEXTS = ("title", "genres", "location")
LABELS = ("occupation", "gender", "author", "publisher")
NO_TEXT = ("", "NULL", "null", "\\N", "NaN", "nan", "N/A", "n/a", "#N/A", "(no genres listed)")
"""Fewer than the gaps in numbers: "none" is an occupation, and "NA" a country."""
NO_IDS = ("", "total", "totals", "sum", "```")
MOSTLY = 0.9
"""A column with this share of numbers is numeric, and its other cells are mistakes."""
LABEL_WORDS = 4


def read_attributes(
    source: File | pd.DataFrame, role: str, rated: pd.Index, options: DataOptions, required: bool
) -> pd.DataFrame | None:
    """The table of `role` ("user" or "item"), sorted by id; None if it tells nothing.

    If `required`, it is an error for the table to describe none of the `rated` ids.
    """
    table, is_published = _open(source, role, options.encoding)
    try:
        key, ids = _find_ids(table, role, rated)
    except LtlabError:
        if required:
            raise
        return None
    columns = {
        name: _typed(table.column(at), name, options.dates, lenient=is_published)
        for at, name in _names(table, key, role).items()
    }
    frame = pd.DataFrame(columns, index=range(len(ids))).set_axis(ids.rename(None))
    if not is_published:
        _refuse_conflicts(table, frame, role)
    remarks = ids.str.lower().isin(NO_IDS) & (rated.get_indexer(ids) < 0)
    frame = frame[~remarks & ~ids.duplicated(keep="last")].dropna(axis="columns", how="all")
    if is_published:
        frame = published.tidied(frame)
    if "title" in frame and "year" not in frame:
        years = frame["title"].str.extract(r"\((\d{4})\)[^(]*$")[0].astype(float)
        frame = frame.assign(year=years) if years.notna().mean() > 0.5 else frame
    return frame.sort_index().sort_index(axis="columns") if frame.shape[1] else None


def _open(source: File | pd.DataFrame, role: str, encoding: str | None) -> tuple[Table, bool]:
    """The table, and whether it is one of a published data set."""
    if not isinstance(source, pd.DataFrame) and published.has_no_header(source):
        table = read_table(source, Wanted((role,), headerless=True), encoding)
        header = published.HEADERS.get((plain_name(source), table.width))
        if header and not Wanted((role,)).recognised(_first_row(table)):
            return replace(table, header=header), True
    if isinstance(source, pd.DataFrame) and not _names_ids(list(map(str, source.columns)), role):
        # An index that is not a mere count of the rows holds the ids.
        counts = source.index.equals(pd.RangeIndex(len(source)))
        source = source if counts or source.index.name else source.rename_axis("id")
    table = read_table(source, Wanted((role,)), encoding)
    return table, published.is_published(table.header or [])


def _first_row(table: Table) -> list[str]:
    return [str(table.values(at)[0].as_py()) for at in range(table.width)]


def _names_ids(header: list[str], role: str) -> list[int]:
    """The positions whose names suit ids, the likeliest first. A title or a name comes last."""
    named = [at for rank in named_as(role, header) for at in rank]
    plain = [at for at, name in enumerate(header) if simplified(name) == "id"]
    return [at for at in named if not _is_name(header[at])] + plain


def _is_name(label: str) -> bool:
    return simplified(label).endswith(("name", "title", "email"))


def _find_ids(table: Table, role: str, rated: pd.Index) -> tuple[int, pd.Index]:
    """The likeliest column that holds ids of the ratings: its position, and each row's id."""
    header = list(table.header or [])
    if not table.width or not len(table.values(0)):
        raise LtlabError(f"{table.name} has no rows.")
    if not header or header[0].strip() in rated or header[0].strip().isdecimal():
        raise LtlabError(f"{table.name} needs a header row that names its columns.")
    first = next((at for at, name in enumerate(header) if name.strip()), 0)
    names = [at for rank in named_as(role, header) for at in rank]
    candidates = [*(_names_ids(header, role) or [first]), *names]
    for at in candidates:
        codes, ids = read_ids(table.column(at))
        if (rated.get_indexer(ids) >= 0).any():
            return at, ids[codes]
    example = distinct_texts(table.column(candidates[0]))[1].iloc[0]
    raise LtlabError(
        f"{table.name} describes no {role} of the ratings: its {table.label(candidates[0])} has "
        f"ids such as {example!r}, and the ratings such as {rated[0]!r}."
    )


def _names(table: Table, key: int, role: str) -> dict[int, str]:
    """A distinct lower-case name for each attribute. Columns with no name are left out."""
    labels = {
        at: re.sub(r":(token|float)(_seq)?$", "", "_".join(label.lower().split()))
        for at, label in enumerate(table.header or [])
        if at != key and label.strip() and not label.startswith("Unnamed: ")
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


def _typed(column: Column, name: str, dates: str | None, lenient: bool) -> pd.Series:
    """Numbers, dates as years, labels or free text. If `lenient`, a bad number is a gap."""
    rows, texts = distinct_texts(column)
    texts = texts.str.replace("\xa0", " ")
    missing = is_missing(texts)
    if missing.all() or texts[~missing].str.match("https?://").mean() > 0.5:
        return pd.Series(np.nan, index=range(len(rows)))
    if name not in TEXTS + LABELS:
        numbers = _as_numbers(column, rows, texts.mask(missing, ""), dates)
        failed = (np.isnan(numbers) & ~missing)[rows]
        if name in ("year", "age") and lenient:
            return pd.Series(numbers[rows])
        if name == "year" or failed.sum() <= (1 - MOSTLY) * (~missing[rows]).sum():
            column.refuse(failed, "is not a number or a date, as the rest of that column is.")
            return pd.Series(numbers[rows])
    missing = texts.isin(NO_TEXT).to_numpy()
    if name == "genres":
        texts = texts.str.replace(r"\s*[|;,]\s*", "|", regex=True)
    if texts[~missing].str.lower().isin(["true", "false", "yes", "no"]).all():
        texts = texts.str.lower()
    cells = texts.mask(missing).take(rows).reset_index(drop=True)
    wordy = name not in LABELS and texts[~missing].str.count(" ").mean() + 1 > LABEL_WORDS
    return cells if name in TEXTS or wordy else cells.astype("category")


def _as_numbers(column: Column, rows: Ints, texts: pd.Series, dates: str | None) -> Floats:
    """NaN for a text that is no number. Codes such as 007 are none."""
    filled = texts[texts != ""]
    if filled.str.fullmatch(r"0\d+").any():
        return np.full(len(texts), np.nan)
    if looks_like_date(filled).mean() >= MOSTLY and filled.str.len().max() <= 40:
        return 1970 + parse_dates(column, rows, texts, dates) / (365.2425 * DAY)
    unit = re.fullmatch(r"([$€£¥] ?)?[-+]?[\d., ]*\d( ?[%$€£¥]| [^\W\d]+)?", filled.iloc[0])
    if unit:
        texts = texts.str.removeprefix(unit[1] or "").str.removesuffix(unit[2] or "")
    return parse_numbers(texts)


def _refuse_conflicts(table: Table, frame: pd.DataFrame, role: str) -> None:
    if frame.index.has_duplicates:
        copies = frame.reset_index(names="").duplicated().to_numpy()
        if (differs := frame.index.duplicated() & ~copies & (frame.index != "")).any():
            row = int(differs.argmax())
            cause = f"{role} {frame.index[row]!r} is described twice, differently. Keep one row."
            raise table.error(row, cause)
