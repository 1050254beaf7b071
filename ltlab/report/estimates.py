"""Measures pooled over items, with intervals that take the items as the sample."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ltlab.arrays import Bools, Floats
from ltlab.splits.popularity import bucket_limits, bucket_of
from ltlab.store.outcome import LEVEL
from ltlab.tasks.measures import is_rooted

FEWEST_ITEMS, FEWEST_ROWS = 5, 200


def pooled(measure: str, values: Floats, tested: Floats) -> tuple[float, float]:
    """The measure over the items' test rows, and the half-width of its 95% interval."""
    if not is_rooted(measure):
        return _weighted_mean(values, tested)
    mean, margin = _weighted_mean(values**2, tested)
    return mean**0.5, margin / (2 * mean**0.5) if mean else np.nan


def pooled_change(
    measure: str, ours: Floats, theirs: Floats, tested: Floats
) -> tuple[float, float]:
    """The difference in the pooled measure, paired by item, and its 95% half-width."""
    if not is_rooted(measure):
        return _weighted_mean(ours - theirs, tested)
    scale = sum(pooled(measure, one, tested)[0] for one in (ours, theirs)) or 1.0
    return _weighted_mean((ours**2 - theirs**2) / scale, tested)


def totals(measure: str, values: Floats, tested: Floats) -> Floats:
    """Each item's part of the sum behind the measure: its squared error, or its hits."""
    return tested * (values**2 if is_rooted(measure) else values)


def buckets(items: pd.DataFrame) -> dict[tuple[int, int], Bools]:
    """Popularity buckets: for each pair of limits, which items of a table of results are in it.

    A bucket with little in it joins its neighbour, as its noise would be all that a curve showed.
    """
    ratings, tested = items["ratings"].to_numpy(), items["tested"].to_numpy()
    numbers, enough = bucket_of(ratings), min(FEWEST_ROWS, tested.sum() / 20)
    limits: list[tuple[int, int]] = []
    rows_in_last = 0
    for number in np.unique(numbers):
        low, high = bucket_limits(number)
        joins = limits and (rows_in_last < enough or (numbers >= number).sum() < FEWEST_ITEMS)
        limits.append((limits.pop()[0] if joins else low, high))
        rows_in_last = tested[(limits[-1][0] <= ratings) & (ratings <= high)].sum()
    return {(low, high): (low <= ratings) & (ratings <= high) for low, high in limits}


def _weighted_mean(values: Floats, weights: Floats) -> tuple[float, float]:
    """A weighted mean, and the half-width of its 95% interval.

    One item's rows are correlated, so the error is that of a ratio of two sums over items.
    """
    mean, count = float(np.average(values, weights=weights)), len(values)
    if count < 2:
        return mean, np.nan
    error = np.std(weights * (values - mean), ddof=1) * count**0.5 / weights.sum()
    return mean, float(stdtrit(count - 1, 1 - LEVEL / 2) * error)
