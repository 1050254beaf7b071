"""Finding attributes that are computed from the ratings, and so leak the held-out ones."""

import re
from functools import cache

import numpy as np
import pandas as pd

from ltlab.arrays import Floats, Ints
from ltlab.data.columns.names import simplified, words
from ltlab.data.columns.sample import is_opinion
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
    known = np.flatnonzero(ids.isin(table.index))
    known = known[:: len(known) // MOST_TO_CORRELATE + 1]
    statistics = cache(lambda: [one[known] for one in _statistics(codes, data.values)])

    def computed(name: str) -> bool:
        named = bool(words(name) & COMPUTED and not words(name) & NOT_COMPUTED)
        named |= bool(re.fullmatch(RUN_TOGETHER, simplified(name) or "-"))
        column = table[name].reindex(ids[known])
        if column.dtype.kind != "f":
            texts = column.dropna().astype(str)  # "PG-13" is a rating too, but not one of these.
            if not (is_opinion(texts) | texts.str.match(r"[#\d]")).mean() > 0.8:
                return False
            column = texts.str.extract(r"^#?(\d+\.?\d*)\b")[0].astype(float).reindex(column.index)
        return named or any(_matches(column.to_numpy(), one) for one in statistics())

    return list(filter(computed, table))


def _statistics(codes: Ints, values: Floats) -> list[Floats]:
    """Each id's count, sum and means, and the number and share of its ratings from each step."""
    counts, sums = np.bincount(codes), np.bincount(codes, weights=values)
    means = [(sums + k * values.mean()) / (counts + k) for k in SHRINKAGES]
    steps = np.unique(np.quantile(values[:: len(values) // 9_999 + 1], np.linspace(0, 1, 11)))[1:]
    reach = [
        np.bincount(codes, values >= step) for step in steps if len(counts) >= FEWEST_TO_CORRELATE
    ]
    return [counts * 1.0, sums, *means, *reach, *(one / counts for one in reach)]


def _matches(column: Floats, statistic: Floats) -> bool:
    """Whether the column is the statistic or, among many ids, puts them in the same order.

    Rounding makes ties, so the rank correlation is compared with the best that the ties allow.
    """
    column, statistic = column[~np.isnan(column)], statistic[~np.isnan(column)]
    if len(column) < 3 or np.ptp(column) == 0 or np.ptp(statistic) == 0:
        return False
    if len(column) < FEWEST_TO_CORRELATE:
        return bool(np.abs(column - statistic).max() < 0.051)
    ranks = pd.DataFrame({0: column, 1: statistic}).rank().to_numpy().T
    found, best = abs(np.corrcoef(ranks)[0, 1]), np.corrcoef(np.sort(ranks))[0, 1]
    return bool(found >= max(SAME * best, 0.7) or abs(np.corrcoef(column, statistic)[0, 1]) >= SAME)
