"""What each item's score is multiplied by: its trend, its approval and its popularity."""

import numpy as np

from ltlab.arrays import Bools, Floats
from ltlab.contract.fold import Fold
from ltlab.contract.ranker import Advice
from ltlab.engine.lists.histories import DAY

PSEUDO_RATINGS = 10
FEWEST_NEWCOMERS = 20


def item_weights(fold: Fold, settings: Advice, borrowed: Floats | float = 0.0) -> Floats:
    """((recent + 0.05) / (n + 2))^trend · approval^approval / n^exponent, for each item.

    In the last term, n counts the `borrowed` interactions too.
    """
    weights = np.maximum(fold.popularity + borrowed, 1.0) ** -settings.exponent
    if settings.trend and fold.times is not None:
        recent = (recent_counts(fold, settings.trend_days) + 0.05) / (fold.popularity + 2)
        weights *= (recent / recent.max()) ** settings.trend
    if settings.approval:
        weights *= fold.shared(_approval) ** settings.approval
    return weights.astype(np.float32)


def recent_counts(fold: Fold, half_life: float) -> Floats:
    """Each item's interactions, each halved for every `half_life` days before the fold's end.

    Without times, or with a half-life of 0, these are the plain counts.
    """
    if not half_life or fold.times is None or np.isnan(fold.times).all():
        return fold.popularity.astype(np.float64)
    return fold.shared(_decayed_counts, half_life)


def latest_tenth(fold: Fold) -> tuple[Fold, Bools, float] | None:
    """The fold before its latest tenth, the rows that are new since, and the days that it spans.

    None if the fold has no times to cut at.
    """
    if fold.times is None or np.isnan(fold.times).all():
        return None
    first, cut, last = np.nanquantile(fold.times, (0.01, 0.9, 0.99))
    return (*fold.before(cut), float(last - first) / DAY) if cut > first else None


def for_newcomers(fold: Fold) -> Floats:
    """Scores for a user without a history: the items' shares of the recent interactions."""
    counts = recent_counts(fold, _newcomers_half_life(fold))
    return (counts / counts.sum()).astype(np.float32)


def _newcomers_half_life(fold: Fold) -> float:
    """The half-life whose 20 most popular items would have served the fold's latest tenth best.

    Only the users who were new in that tenth count, if there are enough of them.
    """
    if not (split := latest_tenth(fold)):
        return 0.0
    past, wanted, days = split
    if fold.explicit:
        wanted &= fold.ratings >= np.median(fold.ratings)
    new = wanted & (past.activity[fold.users] == 0)
    wanted = new if len(np.unique(fold.users[new])) >= FEWEST_NEWCOMERS else wanted
    users = fold.users[wanted]
    gains = np.bincount(fold.items[wanted], np.bincount(users)[users] ** -0.5, fold.n_items)

    def discounted_gain(half_life: float) -> float:
        best = np.argsort(-recent_counts(past, half_life), kind="stable")[:20]
        return float(gains[best] @ (1 / np.log2(np.arange(len(best)) + 2)))

    return max([0.0, *(days / part for part in (10, 30, 100, 300))], key=discounted_gain)


def _decayed_counts(fold: Fold, half_life: float) -> Floats:
    return np.bincount(fold.items, np.exp2(-fold.shared(_ages) / half_life), fold.n_items)


def _ages(fold: Fold) -> Floats:
    """Each row's age in days. A row without a time is as old as the median."""
    assert fold.times is not None
    # Not the very latest time: one row dated far ahead would make every other ancient.
    end, middle = np.nanquantile(fold.times, (0.999, 0.5))
    return np.maximum(end - np.nan_to_num(fold.times, nan=middle), 0) / DAY


def _approval(fold: Fold) -> Floats:
    """The shrunk share of an item's ratings that reach the median, over that of all ratings."""
    if not fold.explicit:
        return np.ones(fold.n_items)
    good = fold.ratings >= np.median(fold.ratings)
    expected = np.bincount(fold.items, good, fold.n_items) / good.mean()
    return (expected + PSEUDO_RATINGS) / (fold.popularity + PSEUDO_RATINGS)
