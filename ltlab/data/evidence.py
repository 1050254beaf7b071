"""How the columns of a table behave, judged from its first rows."""

import numpy as np
import pandas as pd

from ltlab.data.cells import distinct_texts, is_missing, parse_numbers
from ltlab.data.names import words
from ltlab.data.table import Table
from ltlab.data.times import looks_like_date

SAMPLE_ROWS = 20_000
MOSTLY = 0.9
EARLIEST_TIME = 1e7
"""A smaller number is not taken for a time unless its column is named as one."""
NO_RATING = (
    "id no number index idx unnamed row line position price cost total subtotal tax vat discount "
    "revenue sales profit shipping fee age year month week weekday dow day days hour minute "
    "latitude longitude lat lon lng quantity qty duration seconds"
)
"""Words in the names of numbers that are no opinions."""
OPINION = (
    r"[★☆⭐*👍👎]+|\d+(?:[.,]\d+)? ?(?:/ ?\d\d?|(?:out )?of \d+.*|stars?|%)|(?:very )?(?:good|bad|"
    r"poor)|(?:dis)?liked?|loved?|hated?|positive|negative|neutral|(?:thumbs?.?)?(?:up|down)|"
    r"excellent|great|ok|okay|fair|average|terrible|awful|one|two|three|four|five"
)


class Sample:
    def __init__(self, table: Table) -> None:
        self._table = table.head(SAMPLE_ROWS)
        self._texts: dict[int, pd.Series] = {}

    def texts(self, at: int) -> pd.Series:
        """The cells of a column that have a value, by row."""
        if at not in self._texts:
            rows, texts = distinct_texts(self._table.column(at))
            cells = texts.take(rows).reset_index(drop=True)
            self._texts[at] = cells[~is_missing(texts)[rows]]
        return self._texts[at]

    def follows(self, at: int, key: int) -> bool:
        """Whether several keys recur, and nearly all have one value in the column."""
        cells = pd.concat({"value": self.texts(at), "key": self.texts(key)}, axis=1, join="inner")
        recurring = cells[cells["key"].duplicated(keep=False)].drop_duplicates()
        values = recurring["key"].value_counts()
        return len(values) > 1 and bool((values == 1).mean() > 0.98)

    def holds_times(self, at: int) -> bool:
        texts = self.texts(at)[:100]
        return _mostly(looks_like_date(texts) | (parse_numbers(texts) >= EARLIEST_TIME))

    def could_be_rating(self, at: int, positions: dict[str, int]) -> bool:
        """Whether it holds small numbers or opinions that are not facts of the user or the item."""
        label, texts = self._table.label(at), self.texts(at)
        if words(label) & words(NO_RATING) or texts.nunique() < 2:
            return False
        small = np.abs(parse_numbers(texts)) <= 100
        opinion = texts.str.fullmatch(OPINION, case=False).to_numpy(dtype=bool)
        if (small | opinion).mean() < 0.5:
            return False
        return not any(self.follows(at, positions[role]) for role in ("user", "item"))


def _mostly(marks: np.ndarray) -> bool:
    return bool(len(marks) and marks.mean() >= MOSTLY)
