"""Side tables as numbers. Scales and vocabularies come from the rated rows alone."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from ltlab.plugin import Bools, Floats, standardise

QUANTILE_BINS = 8
FEWEST_HOLDERS = 2
"""A label that only one rated row holds says nothing about any other."""
POSTCODE_PREFIXES = (1, 2, 3)
PLACE_PARTS = (1, 2, 3)
WORD = r"[^\W\d_]{2,}"


def numbers(table: pd.DataFrame, rated: Bools) -> Iterator[Floats]:
    """Each numeric column as its standardised rank, so that no outlier matters. Missing is 0."""
    for _, column in _without_location(table).select_dtypes("number").items():
        shares = _rank_shares(column, rated)
        yield standardise(np.nan_to_num(shares, nan=0.5)[:, None], np.flatnonzero(rated))


def labels(table: pd.DataFrame, rated: Bools) -> Iterator[sparse.csr_array]:
    """A rows × labels matrix for each category, binned number and list of genres."""
    for name, column in _without_location(table).items():
        if name == "genres":
            yield indicators(_text(column).str.split("|").explode(), rated)
        elif pd.api.types.is_numeric_dtype(column):
            bins = np.floor(_rank_shares(column, rated) * QUANTILE_BINS).clip(max=QUANTILE_BINS - 1)
            yield indicators(pd.Series(np.nan_to_num(bins, nan=-1)), rated)
        elif isinstance(column.dtype, pd.CategoricalDtype):
            yield indicators(_text(column), rated)


def places(table: pd.DataFrame, rated: Bools) -> Iterator[sparse.csr_array]:
    """Labels for ever smaller areas: a postcode's first characters, or country, region and city."""
    if "location" not in table:
        return
    text = _text(table["location"].reset_index(drop=True))
    is_postcode = text.str.contains(r"^[^,]*\d[^,]*$").astype(bool)
    for length in POSTCODE_PREFIXES:
        yield indicators(text[is_postcode].str[:length], rated)
    parts = text[~is_postcode].str.split(r"\s*,\s*")
    for count in PLACE_PARTS:
        yield indicators(parts.str[-count:].str.join(","), rated)


def words(table: pd.DataFrame, rated: Bools) -> sparse.csr_array:
    """Rows × words of all free text, without numbers and English stop words."""
    from sklearn.feature_extraction.text import CountVectorizer

    columns = (
        _text(column).reindex(range(len(table)), fill_value="") for column in _free_text(table)
    )
    # The last document keeps the vocabulary from being empty, which would be an error.
    documents = chain(map(" ".join, zip([""] * len(table), *columns, strict=True)), ["nothingness"])
    reader = CountVectorizer(
        token_pattern=WORD, stop_words="english", binary=True, dtype=np.float32
    )
    return _shared_labels(sparse.csr_array(reader.fit_transform(documents))[:-1], rated)


def text_length(table: pd.DataFrame | None) -> int:
    """The number of characters of free text."""
    return 0 if table is None else sum(_text(column).map(len).sum() for column in _free_text(table))


def with_genres(words: sparse.csr_array, table: pd.DataFrame, rated: Bools) -> sparse.csr_array:
    return sparse.hstack((words, *labels(table.filter(["genres"]), rated)), format="csr")


def indicators(held: pd.Series, rated: Bools) -> sparse.csr_array:
    """Rows × labels, 1 where a row holds a label. `held` is indexed by row, which may repeat."""
    held = held[held.notna() & (held != "")]
    codes, names = pd.factorize(held, sort=True)
    entries = np.ones(len(held), dtype=bool), (held.index.to_numpy(np.int64), codes)
    matrix = sparse.csr_array(entries, shape=(len(rated), len(names))).astype(np.float32)
    return _shared_labels(matrix, rated)


def _shared_labels(matrix: sparse.csr_array, rated: Bools) -> sparse.csr_array:
    return matrix[:, np.flatnonzero(matrix[rated].sum(axis=0) >= FEWEST_HOLDERS)]


def _free_text(table: pd.DataFrame) -> list[pd.Series]:
    return [
        column
        for name, column in _without_location(table).items()
        if name != "genres"
        and not pd.api.types.is_numeric_dtype(column)
        and not isinstance(column.dtype, pd.CategoricalDtype)
    ]


def _without_location(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns="location", errors="ignore").reset_index(drop=True)


def _text(column: pd.Series) -> pd.Series:
    # Python strings, whose regular expressions know every alphabet.
    return column.dropna().astype(str).astype(object).str.strip().str.lower()


def _rank_shares(column: pd.Series, rated: Bools) -> Floats:
    """The share of rated rows below each value, counting half of those equal; NaN if missing."""
    values = column.to_numpy(np.float64, na_value=np.nan)
    known = np.sort(values[rated & ~np.isnan(values)])
    ranks = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
    return np.where(np.isnan(values), np.nan, ranks / max(2 * len(known), 1))
