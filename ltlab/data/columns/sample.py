"""How the columns of a table behave, judged from a sample of its rows."""

from functools import cache

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Floats, Ints
from ltlab.data.cells.numbers import NO, YES, parse_numbers
from ltlab.data.cells.texts import distinct_texts, is_missing
from ltlab.data.cells.times import are_spreadsheet_days, looks_like_date
from ltlab.data.columns.names import words
from ltlab.data.table import Table

MOST_STEPS = 21
"""The most values that a scale of stars or points usually has."""
BLOCKS, BLOCK_ROWS = 20, 500
EARLIEST_TIME = 1e7
"""A smaller number is not taken for a time unless its column is named as one."""
TIME_WORDS = words("date dat day time timestamp datetime ts at on when")
NOT_RATING_WORDS = words(
    "id no number index idx unnamed row line position price cost total subtotal tax vat discount "
    "revenue sales profit shipping fee age year month week weekday dow day days hour minute "
    "latitude longitude lat lon lng quantity qty duration seconds unitprice invoice order "
    "session transaction basket"
)
"""Words in the names of numbers that are no opinions."""
OPINION = (
    r"[★☆⭐*½]+|\d+(?:[.,]\d+)? ?(?:/ ?\d\d?|(?:out )?of \d+.*|stars?|%|- [a-z].*)|"
    r"(?:very )?(?:good|bad|poor)|loved?|hated?|neutral|"
    rf"excellent|great|ok|okay|fair|average|terrible|awful|{YES}|{NO}|"
    r"one|two|three|four|five|[a-f][+-]?"
)
OPINION_WORDS = words(
    "rating rated score stars grade feedback liked like likes recommend recommended vote voted "
    "recommendation verdict opinion sentiment"
)


def is_opinion(texts: pd.Series) -> Bools:
    """The texts that are ratings in words or signs, such as "good" and "4/5"."""
    return texts.str.fullmatch(OPINION, case=False).to_numpy(dtype=bool)


class Sample:
    """Statistics of the columns in a sample of rows. `at` is a column's position."""

    def __init__(self, table: Table) -> None:
        self._table = table.sample(BLOCKS, BLOCK_ROWS)
        self._coded = cache(self._read)

    def _read(self, at: int) -> tuple[Ints, pd.Series]:
        """Each row's index among the column's texts, or -1 for no value."""
        rows, texts = distinct_texts(self._table.column(at))
        return np.where(is_missing(texts)[rows], -1, rows), texts

    def _share(self, at: int, marks: Bools) -> float:
        """The share of the filled cells whose text is marked."""
        rows = self._coded(at)[0]
        return float(marks[rows[rows >= 0]].mean()) if self.filled(at) else 0.0

    def filled(self, at: int) -> int:
        return int(np.count_nonzero(self._coded(at)[0] >= 0))

    def distinct(self, at: int) -> int:
        rows = self._coded(at)[0]
        return int(np.count_nonzero(np.bincount(rows[rows >= 0])))

    def constant_within(self, at: int, key: int) -> Bools:
        """For each value of `key` that recurs, whether the column has one value in its rows."""
        values, keys = self._coded(at)[0], self._coded(key)[0]
        known = (values >= 0) & (keys >= 0)
        values, keys = values[known], keys[known]
        counts = np.bincount(keys)
        last = np.zeros(len(counts), dtype=values.dtype)
        last[keys] = values
        return np.bincount(keys, weights=values != last[keys])[counts > 1] == 0

    def depends_on(self, at: int, key: int, least: int = 2) -> bool:
        """Whether `key` decides the column's value, judged by at least `least` recurring keys."""
        steady = self.constant_within(at, key)
        return len(steady) >= least and bool(steady.mean() > 0.98) and self.distinct(at) > 1

    def repeats(self, user: int, item: int) -> float:
        """The share of the rows that repeat a pair."""
        pairs = pd.DataFrame({at: self._coded(at)[0] for at in (user, item)})
        return float(pairs.duplicated().mean())

    def numbers(self, at: int) -> Floats:
        """Those of its cells that are numbers."""
        rows, texts = self._coded(at)
        numbers = parse_numbers(texts)[rows[rows >= 0]]
        return numbers[~np.isnan(numbers)]

    def holds_numbers(self, at: int) -> bool:
        return 2 * len(self.numbers(at)) >= self.filled(at) > 0

    def is_scale(self, at: int) -> bool:
        """Whether it has a few steps that, unlike counts, do not crowd at the low end."""
        if not 2 < len(np.unique(numbers := self.numbers(at))) <= MOST_STEPS:
            return False
        return bool(numbers.mean() - numbers.min() > 0.4 * np.ptp(numbers))

    def holds_times(self, at: int) -> bool:
        texts = self._coded(at)[1]
        numbers = parse_numbers(texts)
        named = words(self._table.label(at)) & TIME_WORDS
        earliest = 1 if named and are_spreadsheet_days(numbers) else EARLIEST_TIME
        dated = looks_like_date(texts) | (numbers >= earliest)
        return self._share(at, dated) >= 0.9

    def could_be_rating(self, at: int, user: int, item: int) -> bool:
        """Whether it holds small numbers or opinions that are not facts of the user or the item."""
        said, texts = words(self._table.label(at)), self._coded(at)[1]
        if self.distinct(at) < 2 or (said & NOT_RATING_WORDS and not said & OPINION_WORDS):
            return False
        stepped = self.distinct(at) <= min(MOST_STEPS, self.filled(at) / 2)
        small = np.abs(parse_numbers(texts)) <= (1_000 if stepped else 100)
        if self._share(at, small | is_opinion(texts)) < 0.5 and not (
            stepped and said & OPINION_WORDS
        ):
            return False
        return not self.depends_on(at, item, 3) and not self.depends_on(at, user, 3)
