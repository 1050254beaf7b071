"""Dates and times, in their usual spellings, as seconds since 1970. No zone means UTC."""

import contextlib
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ltlab.arrays import Bools, Floats, Ints
from ltlab.data.cells.numbers import parse_numbers, plain_numbers
from ltlab.data.cells.texts import distinct_texts, is_missing, is_text
from ltlab.data.table import Column

DAY = 86_400
SPREADSHEET_1970 = 25_569
SPREADSHEET_DAYS = (20_000, 80_000)
DIGIT_LAYOUTS = {"%Y%m%d": 1e4, "%Y%m%d%H%M%S": 1e10}
TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
YEAR_LAST = r"^(\d{1,2})([./-]) ?(\d{1,2})[./-] ?(\d{4}|\d{2})\b"
DAY_FIRST = r"(?:1[3-9]|[23]\d)[/-] ?\d\d?[/-]|\d\d?\."
MONTH_FIRST = r"\d\d?[./-] ?(?:1[3-9]|[23]\d)[./-]"
MAYBE_YEAR_FIRST = r"\d\d-\d\d-\d\d\b"
ZONES = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10},
    **{"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
"""Hours ahead of UTC. CST, BST and IST are left out, as each names several zones."""
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
DATE = rf"(?i)^\d{{1,4}}[./-] ?\d{{1,2}}[./-] ?\d{{1,4}}|^\d{{8}}T|(?:{MONTHS}).*\d\d"


def read_times(column: Column, order: str | None, unit: str | None = None) -> tuple[Floats, str]:
    """The times, NaN where a cell is empty, and the unit by which numbers were read.

    `order` is "day-first", "month-first" or unknown. `unit` is "unix", "spreadsheet" or "calendar";
    once it is given, a number's meaning does not depend on the other rows.
    """
    if pa.types.is_dictionary(kind := column.values.type):
        column = replace(column, values=column.values.cast(kind.value_type))
    if (numbers := plain_numbers(column)) is not None:
        unit = unit or _unit_of(numbers)
        return _from_numbers(numbers, unit), unit
    if (seconds := _from_iso(column.values)) is not None:
        return seconds, unit or "calendar"
    rows, texts = distinct_texts(column)
    seconds = parse_dates(column, rows, texts, order)
    missing = np.isnan(seconds)
    if missing.any():
        undated = texts[missing]
        numbers = parse_numbers(undated)
        unit = unit or _unit_of(numbers)
        seconds[missing] = _from_numbers(numbers, unit)
        # MySQL writes 0000-00-00 for no date.
        missing[missing] = is_missing(undated) | undated.str.startswith("0000-00-00").to_numpy()
    column.refuse(
        (np.isnan(seconds) & ~missing)[rows],
        "is not a date or a timestamp. To do without times, leave them out of --columns.",
    )
    return seconds[rows], unit or "calendar"


def are_spreadsheet_days(numbers: Floats) -> bool:
    """Whether every positive number is a date as a spreadsheet counts them, such as 45379."""
    first, last = SPREADSHEET_DAYS
    return not ((numbers > 0) & (numbers < first) | (numbers >= last)).any()


def _unit_of(numbers: Floats) -> str:
    """Tell the unit of numeric times by their size. Small ones, such as a counter, are seconds."""
    if not (known := numbers > 0).any():
        return "calendar"
    if are_spreadsheet_days(numbers):
        return "spreadsheet"
    low, high = numbers.min(where=known, initial=np.inf), np.nanmax(numbers)
    digits = any(low >= 1900 * size and high < 2100 * size for size in DIGIT_LAYOUTS.values())
    return "calendar" if digits and not np.isnan(_from_digits(numbers[known])).any() else "unix"


def _from_numbers(numbers: Floats, unit: str) -> Floats:
    seconds = numbers
    if (numbers >= 1e11).any():
        # Row by row, since a log can change its unit. 10¹¹ seconds is beyond the year 5000.
        seconds = numbers / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], numbers, side="right")
    if unit == "unix":
        return seconds
    first, last = (0, 1e6) if unit == "spreadsheet" else SPREADSHEET_DAYS
    days = (numbers >= first) & (numbers < last)
    seconds = np.where(days, np.round((numbers - SPREADSHEET_1970) * DAY), seconds)
    dates = _from_digits(numbers)
    return np.where(np.isnan(dates), seconds, dates)


def _from_digits(numbers: Floats) -> Floats:
    """Seconds for 20240131 and 20240131235959; NaN for a number that is no such date."""
    seconds = np.full(len(numbers), np.nan)
    for layout, size in DIGIT_LAYOUTS.items():
        if (fits := (numbers >= 1900 * size) & (numbers < 2100 * size)).any():
            rows, digits = pd.factorize(numbers[fits].round().astype(np.int64))
            moments = pd.to_datetime(
                pd.Series(digits).astype(str), format=layout, utc=True, errors="coerce"
            )
            seconds[fits] = _seconds(moments)[rows]
    return seconds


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
    texts = _with_offsets(column, rows, _year_first(column, rows, texts, order))
    seconds = np.full(len(texts), np.nan)
    # From the fastest way to the most tolerant: ISO 8601, the first text's layout, any layout.
    for layout in ("ISO8601", None, "mixed"):
        left = dated & np.isnan(seconds)
        if layout != "ISO8601" and left.any():
            # The other layouts would read the impossible 2024-13-01 as 13 January.
            left &= ~texts.str.match(r"\d{4}[./-](?:1[3-9]|[2-9]\d)").to_numpy(dtype=bool)
        if left.any():
            with warnings.catch_warnings(action="ignore"):
                parsed = pd.to_datetime(texts[left], format=layout, utc=True, errors="coerce")
            seconds[left] = _seconds(parsed)
    return seconds


def _with_offsets(column: Column, rows: Ints, texts: pd.Series) -> pd.Series:
    """Write zones as offsets. Left to pandas, PST may be read as UTC, and GMT+1 as GMT-1."""
    if not texts.str.contains(r":\d\d.*[A-Z]{3}").any():
        return texts
    texts = texts.str.replace(r"(?:GMT|UTC)([+-]\d)", r"\1", regex=True)
    texts = texts.str.replace(r"([+-]\d\d:?\d\d) (?:[A-Z]{3,5}$|\(.*\)$)", r"\1", regex=True)
    for zone, hours in ZONES.items():
        if texts.str.contains(zone, regex=False).any():
            texts = texts.str.replace(rf" {zone}\b", f" {hours:+03d}00", regex=True)
    named = texts.str.contains(r":\d\d(?:\.\d+)?(?: ?[AP]M)? [A-Z]{3,5}(?: \d{4})?$")
    column.refuse(
        named.to_numpy(dtype=bool)[rows],
        "has a time zone whose name is unknown or has several meanings. Write its offset, such "
        "as -06:00, or leave the times out of --columns.",
    )
    return texts


def likelier_order(texts: pd.Series) -> str | None:
    """The order of day and month that more of the dates show, if either does."""
    lead = texts.str.match(DAY_FIRST).sum() - texts.str.match(MONTH_FIRST).sum()
    if not lead or texts.str.match(MAYBE_YEAR_FIRST).any():
        return None
    return "day-first" if lead > 0 else "month-first"


def _year_first(column: Column, rows: Ints, texts: pd.Series, order: str | None) -> pd.Series:
    """Rewrite dates such as 31/01/2024, taking the order of day and month from the whole column."""
    year_last = texts.str.contains(YEAR_LAST.replace("(", "(?:")).to_numpy(dtype=bool)
    if not year_last.any():
        return texts
    if order is None:
        day_first = texts.str.match(DAY_FIRST).any()
        month_first = texts.str.match(MONTH_FIRST).any()
        if day_first == month_first or texts.str.match(MAYBE_YEAR_FIRST).any():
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
