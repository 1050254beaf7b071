"""Side tables as numbers. Scales and vocabularies come from the rated rows alone."""

from collections.abc import Hashable, Iterator
from functools import cached_property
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


class Attributes:
    """A side table with a row per code. Its text is parsed once, for all the folds.

    Each method takes the rows that have training ratings.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self._columns = dict(table.reset_index(drop=True).items())
        self._location = self._columns.pop("location", None)
        self._rows = len(table)

    def numbers(self, rated: Bools) -> Iterator[Floats]:
        """Each numeric column as its standardised rank, which no outlier sways. Missing is 0."""
        for column in filter(_is_number, self._columns.values()):
            shares = _rank_shares(column, rated)
            yield standardise(np.nan_to_num(shares, nan=0.5)[:, None], np.flatnonzero(rated))

    def labels(self, rated: Bools) -> Iterator[sparse.csr_array]:
        """A rows × labels matrix for each category, binned number and list of genres."""
        for name, column in self._columns.items():
            if name in self._categories:
                yield shared_labels(self._categories[name], rated)
            elif _is_number(column):
                bins = np.floor(_rank_shares(column, rated) * QUANTILE_BINS)
                bins = np.nan_to_num(bins.clip(max=QUANTILE_BINS - 1), nan=-1)
                yield shared_labels(indicators(pd.Series(bins), self._rows), rated)

    def places(self, rated: Bools) -> list[sparse.csr_array]:
        """Labels for ever smaller areas: a postcode's start, or the country, region and city."""
        return [shared_labels(level, rated) for level in self._places]

    def words(self, rated: Bools) -> sparse.csr_array:
        """Rows × words of all free text, without numbers and English stop words."""
        return shared_labels(self._words, rated)

    def words_and_genres(self, rated: Bools) -> sparse.csr_array:
        genres = [matrix for name, matrix in self._categories.items() if name == "genres"]
        return shared_labels(sparse.hstack((self._words, *genres), format="csr"), rated)

    @cached_property
    def text_length(self) -> int:
        """The number of characters of free text."""
        return sum(text.map(len).sum() for text in self._free_text())

    @cached_property
    def _categories(self) -> dict[Hashable, sparse.csr_array]:
        held = {
            name: _text(column).str.split("|").explode() if name == "genres" else _text(column)
            for name, column in self._columns.items()
            if _is_category(name, column)
        }
        return {name: indicators(labels, self._rows) for name, labels in held.items()}

    @cached_property
    def _places(self) -> list[sparse.csr_array]:
        if self._location is None:
            return []
        text = _text(self._location)
        is_postcode = text.str.contains(r"^[^,]*\d[^,]*$").astype(bool)
        parts = text[~is_postcode].str.split(r"\s*,\s*")
        levels = [text[is_postcode].str[:length] for length in POSTCODE_PREFIXES]
        levels += [parts.str[-count:].str.join(",") for count in PLACE_PARTS]
        return [indicators(level, self._rows) for level in levels]

    @cached_property
    def _words(self) -> sparse.csr_array:
        from sklearn.feature_extraction.text import CountVectorizer

        columns = (text.reindex(range(self._rows), fill_value="") for text in self._free_text())
        documents = map(" ".join, zip([""] * self._rows, *columns, strict=True))
        reader = CountVectorizer(
            token_pattern=WORD, stop_words="english", binary=True, dtype=np.float32
        )
        # A last document keeps the vocabulary from being empty, which would be an error.
        return sparse.csr_array(reader.fit_transform(chain(documents, ["nothingness"])))[:-1]

    def _free_text(self) -> Iterator[pd.Series]:
        for name, column in self._columns.items():
            if not _is_number(column) and not _is_category(name, column):
                yield _text(column)


def indicators(held: pd.Series, rows: int) -> sparse.csr_array:
    """Rows × labels, 1 where a row holds a label. `held` is indexed by row, which may repeat."""
    held = held[held.notna() & (held != "")]
    codes, names = pd.factorize(held, sort=True)
    entries = np.ones(len(held), dtype=bool), (held.index.to_numpy(np.int64), codes)
    return sparse.csr_array(entries, shape=(rows, len(names))).astype(np.float32)


def shared_labels(matrix: sparse.csr_array, rated: Bools) -> sparse.csr_array:
    """The columns that enough of the rated rows hold."""
    return matrix[:, np.flatnonzero(rated @ matrix >= FEWEST_HOLDERS)]


def _is_number(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column)


def _is_category(name: Hashable, column: pd.Series) -> bool:
    return name == "genres" or isinstance(column.dtype, pd.CategoricalDtype)


def _text(column: pd.Series) -> pd.Series:
    # Python strings, whose regular expressions know every alphabet.
    return column.dropna().astype(str).astype(object).str.strip().str.lower()


def _rank_shares(column: pd.Series, rated: Bools) -> Floats:
    """The share of rated rows below each value, counting half of those equal; NaN if missing."""
    values = column.to_numpy(np.float64, na_value=np.nan)
    known = np.sort(values[rated & ~np.isnan(values)])
    ranks = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
    return np.where(np.isnan(values), np.nan, ranks / max(2 * len(known), 1))
