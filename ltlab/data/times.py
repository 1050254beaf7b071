"""Dates and times, in their usual spellings, as seconds since 1970. No zone means UTC."""

import contextlib
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from ltlab.arrays import Bools, Floats, Ints
from ltlab.data.cells import distinct_texts, is_missing, is_text, parse_numbers, plain_numbers
from ltlab.data.table import Column

DAY = 86_400
SPREADSHEET_1970 = 25_569
TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
YEAR_LAST = r"^(\d{1,2})([./-]) ?(\d{1,2})[./-] ?(\d{4}|\d{2})\b"
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
DATE = rf"(?i)^\d{{1,4}}[./-] ?\d{{1,2}}[./-] ?\d{{1,4}}|^\d{{8}}T|(?:{MONTHS}).*\d\d"


def read_times(column: Column, order: str | None) -> Floats:
    """NaN where a cell is empty. `order` is "day-first", "month-first" or unknown."""
    if (numbers := plain_numbers(column)) is not None:
        return _from_numbers(numbers)
    if (seconds := _from_iso(column.values)) is not None:
        return seconds
    rows, texts = distinct_texts(column)
    seconds = parse_dates(column, rows, texts, order)
    missing = np.isnan(seconds)
    if missing.any():
        seconds[missing] = _from_numbers(parse_numbers(texts[missing]))
        undated = texts[missing]  # MySQL writes 0000-00-00 for no date.
        missing[missing] = is_missing(undated) | undated.str.startswith("0000-00-00").to_numpy()
    column.refuse(
        (np.isnan(seconds) & ~missing)[rows],
        "is not a date or a timestamp. To do without times, leave them out of --columns.",
    )
    return seconds[rows]


def _from_numbers(numbers: Floats) -> Floats:
    """The size of the numbers tells their unit. Small ones, such as a counter, stay as they are."""
    known = numbers[numbers > 0]
    if not len(known):
        return numbers
    low, high = known.min(), known.max()
    if low >= 20_000 and high < 80_000:
        return np.round((numbers - SPREADSHEET_1970) * DAY)
    for layout, size in (("%Y%m%d", 1e4), ("%Y%m%d%H%M%S", 1e10)):
        if low >= 1900 * size and high < 2100 * size:
            with contextlib.suppress(ValueError):
                digits = pd.Series(numbers).where(numbers > 0).round().astype("Int64")
                return _seconds(pd.to_datetime(digits.astype("string"), format=layout, utc=True))
    if high < 1e11:
        return numbers
    # Row by row, since a log can change its unit. 10¹¹ seconds is beyond the year 5000.
    return numbers / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], np.abs(numbers), side="right")


def _from_iso(values: pa.ChunkedArray) -> Floats | None:
    if is_text(values.type) or pa.types.is_date(values.type):
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with contextlib.suppress(pa.ArrowInvalid):
                values[:100].cast(kind)
                values = values.cast(kind)
                break
    if not pa.types.is_timestamp(values.type):
        return None
    ticks = values.cast(pa.int64())
    whole, part = np.divmod(ticks.fill_null(0).to_numpy(), TICKS[values.type.unit])
    return np.where(ticks.is_null().to_numpy(), np.nan, whole + part / TICKS[values.type.unit])


def looks_like_date(texts: pd.Series) -> Bools:
    return texts.str.contains(DATE).to_numpy(dtype=bool)


def parse_dates(column: Column, rows: Ints, texts: pd.Series, order: str | None) -> Floats:
    """Seconds for each of a column's distinct texts; NaN for one that is no date."""
    dated = looks_like_date(texts)
    texts = _year_first(column, rows, texts, order)
    seconds = np.full(len(texts), np.nan)
    # From the fastest way to the most tolerant: ISO 8601, the first text's layout, any layout.
    for layout in ("ISO8601", None, "mixed"):
        left = dated & np.isnan(seconds)
        if (
            layout != "ISO8601" and left.any()
        ):  # These would read the impossible 2024-13-01 as 13 January.
            left &= ~texts.str.match(r"\d{4}[./-](?:1[3-9]|[2-9]\d)").to_numpy(dtype=bool)
        if left.any():
            with warnings.catch_warnings(action="ignore"):
                parsed = pd.to_datetime(texts[left], format=layout, utc=True, errors="coerce")
            seconds[left] = _seconds(parsed)
    return seconds


def _year_first(column: Column, rows: Ints, texts: pd.Series, order: str | None) -> pd.Series:
    """Rewrite dates such as 31/01/2024, taking the order of day and month from the whole column."""
    year_last = texts.str.contains(YEAR_LAST.replace("(", "(?:")).to_numpy(dtype=bool)
    if not year_last.any():
        return texts
    if order is None:
        day_first = texts.str.match(r"(?:1[3-9]|[23]\d)[/-] ?\d\d?[/-]|\d\d?\.").any()
        month_first = texts.str.match(r"\d\d?[./-] ?(?:1[3-9]|[23]\d)[./-]").any()
        maybe_year_first = texts.str.match(r"\d\d-\d\d-\d\d\b").any()
        if day_first == month_first or maybe_year_first:
            column.refuse(
                year_last[rows],
                "could have the day or the month first, and the other dates do not settle it. "
                "Add --dates day-first or --dates month-first, or write dates as 2024-01-31.",
            )
        order = "day-first" if day_first else "month-first"
    layout = r"\4-\3-\1" if order == "day-first" else r"\4-\1-\3"
    moved = texts.str.replace(YEAR_LAST, layout, regex=True)
    if moved.str.slice(2, 3).eq("-").any():
        for short, full in ((r"^([0-6]\d-)", r"20\1"), (r"^([7-9]\d-)", r"19\1")):
            moved = moved.str.replace(short, full, regex=True)
    return texts.mask(year_last, moved)


def _seconds(moments: pd.Series) -> Floats:
    return (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(dtype=float)
