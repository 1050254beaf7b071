"""Parsing ratings, amounts and other numbers, in their usual spellings."""

import contextlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltlab.arrays import Floats
from ltlab.data.cells.texts import distinct_texts, is_missing, is_text
from ltlab.data.table import Column

YES = "true|yes|liked?|recommended|positive|(?:thumbs?.?)?up|👍"
NO = "false|no|disliked?|not recommended|negative|(?:thumbs?.?)?down|👎"
NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


def plain_numbers(column: Column) -> Floats | None:
    """The column if it holds nothing but finite numbers in their plainest spelling, or gaps."""
    values = column.values
    if is_text(values.type):
        # A failing cast is slow, so text is first tried on a few rows.
        with contextlib.suppress(pa.ArrowInvalid):
            values[:100].cast(pa.float64())
            if pc.any(empty := pc.equal(values, "")).as_py():
                values = pc.if_else(empty, None, values)
            values = values.cast(pa.float64())
    if not (pa.types.is_integer(values.type) or pa.types.is_float64(values.type)):
        return None
    numbers = values.cast(pa.float64(), safe=False).to_numpy()
    return None if np.isinf(numbers).any() else numbers


def read_ratings(column: Column, gaps: Sequence[str] = ()) -> Floats:
    """Parse a column of ratings. A cell that is empty, or is a word among `gaps`, gives NaN."""
    if (numbers := plain_numbers(column)) is not None:
        return numbers
    rows, texts = distinct_texts(column)
    missing = is_missing(texts) | texts.str.lower().isin([gap.lower() for gap in gaps]).to_numpy()
    numbers = parse_numbers(texts)
    hint = 'If it means "not rated", add it to --not-rated; for another column, see --columns.'
    if np.isnan(numbers).all():
        numbers[~missing] = _parse_opinions(texts[~missing].str.lower())
    if np.isnan(numbers).all():
        hint = "Write the ratings as numbers, or choose another column with --columns."
    column.refuse((np.isnan(numbers) & ~missing)[rows], f"is not a number. {hint}")
    return numbers[rows]


def _parse_opinions(texts: pd.Series) -> Floats:
    """Ratings that are all written in one way: yes or no as 1 or 0, "★★★☆☆", or "3 out of 5"."""
    if texts.str.fullmatch(f"{YES}|{NO}").all():
        return texts.str.fullmatch(YES).to_numpy(dtype=float)
    if texts.str.fullmatch("[★☆⭐*½\ufe0f]+").all():
        return (texts.str.count("[★⭐*]") + texts.str.count("½") / 2).to_numpy(dtype=float)
    parts = texts.str.extract(r"^([\d.,]+) ?(/ ?\d+|(?:out )?of \d+|(?=star))(?: ?stars?)?$")
    if parts[1].nunique() == 1:
        return parse_numbers(parts[0].fillna(""))
    return np.full(len(texts), np.nan)


def read_amounts(column: Column) -> Floats:
    """Parse a log's amounts. Empty is NaN, 1.200 beside 3 is 1200, and (3) and 3- are negative."""
    if not is_text(column.values.type) and (numbers := plain_numbers(column)) is not None:
        return numbers
    rows, texts = distinct_texts(column)
    texts = texts.str.replace(r"^\((.+)\)$", r"-\1", regex=True)
    texts = texts.str.replace(r"^(\d.*)-$", r"-\1", regex=True)
    marked = texts.str.contains(r"\d[.,]")
    grouped = texts[marked].str.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+").all()
    beside_whole = texts.str.fullmatch(r"-?\d+").any()
    if grouped and beside_whole and not pa.types.is_floating(column.values.type):
        texts = texts.str.replace(r"[.,]", "", regex=True)
    numbers = parse_numbers(texts)
    column.refuse((np.isnan(numbers) & ~is_missing(texts))[rows], "is not a number.")
    return numbers[rows]


def parse_numbers(texts: pd.Series) -> Floats:
    """Finite numbers with a decimal point or comma and any thousands marks; NaN for the rest.

    A comma marks thousands only where the column shows it: by 1,234.5 or 1,234,567, or by 1,234
    beside 850 or 1,200 beside 3, and by no other use of a comma.
    """
    if texts.str.contains(r"[^ -~]").any():
        texts = texts.str.normalize("NFKC").str.replace("−", "-")
    texts = texts.where(texts.str.fullmatch(r"[-+\d.,eE '’]+"), "")  # Words show nothing.
    grouped = texts.str.fullmatch(r"[-+]?\d{1,3}([ '’]\d{3})+([.,]\d+)?")
    texts = texts.mask(grouped, texts.str.replace(r"[ '’]", "", regex=True))
    if (commas := texts.str.contains(",", regex=False)).any():
        by_comma = texts.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
        shown = texts.str.contains(r",.*[.,]|^[-+]?\d{3}(?:\.\d+)?$").any()
        shown |= texts.str.fullmatch(r".*,\d\d0").any() and texts.str.fullmatch(r"\d+").any()
        if shown and by_comma[commas].all():
            texts = texts.str.replace(",", "")
        else:
            by_point = texts.str.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
            by_point &= bool((by_point & commas).any())
            texts = texts.mask(by_point, texts.str.replace(".", "")).str.replace(",", ".")
    valid = pa.array(texts.where(texts.str.fullmatch(NUMBER)), pa.string(), from_pandas=True)
    numbers = valid.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)
