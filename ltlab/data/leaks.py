"""Attributes that are computed from the ratings, and so hold the ratings that are held out."""

import re

import numpy as np
import pandas as pd

from ltlab.arrays import Floats
from ltlab.data.evidence import is_opinion
from ltlab.data.names import simplified, words
from ltlab.data.ratings import Ratings

COMPUTED = words(
    "rating ratings rated score scores stars vote votes voters review reviews rank ranked ranking "
    "popularity members favorites favourites likes fans sold sales revenue spent purchases orders "
    "plays playcount listeners views clicks checkins interactions bestseller"
)
RUN_TOGETHER = r"(avg|average|mean|n|num|total)?((rating|review|vote)s?(count|avg|mean)?)?"
NOT_COMPUTED = words("age content maturity energy power credit price tax")
"""With these, a rating or a score is a fact of its own."""
FEWEST_TO_CORRELATE, MOST_TO_CORRELATE = 20, 5_000
SHRINKAGES = (0, 5, 25)
"""Sites often pull an average towards the overall mean, by some number of ratings."""
SAME = 0.98


def computed_columns(table: pd.DataFrame, data: Ratings, role: str) -> list[str]:
    """The columns that are named like a statistic of the ratings, or that follow one."""
    codes = data.users if role == "user" else data.items
    ids = (data.user_catalogue if role == "user" else data.item_catalogue).ids
    numbers = table.select_dtypes("number").reindex(ids)
    statistics = []
    if numbers.shape[1]:
        counts, sums = np.bincount(codes), np.bincount(codes, weights=data.values)
        statistics = [counts, sums]
        statistics += [(sums + k * data.values.mean()) / (counts + k) for k in SHRINKAGES]

    def computed(name: str) -> bool:
        named = bool(words(name) & COMPUTED and not words(name) & NOT_COMPUTED)
        named |= bool(re.fullmatch(RUN_TOGETHER, simplified(name) or "-"))
        if name in numbers:
            return named or any(_follows(numbers[name].to_numpy(), one) for one in statistics)
        if not named:
            return False
        texts = table[name].dropna().astype(str)  # "PG-13" is a rating too, but not one of these.
        return bool((is_opinion(texts) | texts.str.match(r"[#\d]")).mean() > 0.8)

    return list(filter(computed, table))


def _follows(column: Floats, statistic: Floats) -> bool:
    """Whether the column is the statistic, rounded or, among many ids, on another scale."""
    known = np.flatnonzero(~np.isnan(column))
    known = known[:: len(known) // MOST_TO_CORRELATE + 1]
    column, statistic = column[known], statistic[known]
    if len(column) < 3 or np.ptp(column) == 0 or np.ptp(statistic) == 0:
        return False
    if len(column) < FEWEST_TO_CORRELATE:
        return bool(np.abs(column - statistic).max() < 0.051)
    pairs = (column, statistic), (_ranks(column), _ranks(statistic))
    return any(abs(np.corrcoef(*pair)[0, 1]) >= SAME for pair in pairs)


def _ranks(values: Floats) -> Floats:
    return pd.Series(values).rank().to_numpy()
