"""Whether one candidate's results differ from another's by more than chance."""

import numpy as np
from scipy.special import stdtr, stdtrit

from ltlab.arrays import Floats, Ints
from ltlab.store.outcome import LEVEL, Comparison

ROUNDING = 1e-12


def compare(first: Floats, second: Floats, *clusters: Ints) -> Comparison:
    """A two-sided paired t-test. Equal values, or under two pairs, show no difference.

    Each of `clusters` gives every pair a code, such as its user's or its item's. Pairs that share
    a code may be correlated, so the variance is Cameron, Gelbach and Miller's (2011): the sum of
    each clustering's own, less the part that they count twice. It is never taken below the largest
    of them, and the clustering with the fewest codes sets the degrees of freedom.
    """
    differences = np.asarray(first, dtype=np.float64) - np.asarray(second)
    pairs = len(differences)
    if not (np.abs(differences) > ROUNDING).any():
        return Comparison(0.0, 0.0, 0.0, 1.0, pairs)
    mean = float(differences.mean())
    sizes = [np.bincount(codes) for codes in clusters]
    freedom = min([pairs, *(int(np.count_nonzero(size)) for size in sizes)]) - 1
    if freedom < 1:
        return Comparison(mean, None, None, 1.0, pairs)
    variance = float(differences.var(ddof=1) / pairs)
    if clusters:
        # The divisor undoes a large cluster's pull on the mean (Bell and McCaffrey).
        each = [
            float((np.bincount(codes, differences - mean) ** 2 / (1 - size / pairs)).sum())
            / pairs**2
            for codes, size in zip(clusters, sizes, strict=True)
        ]
        variance = max(sum(each) - (len(each) - 1) * variance, *each)
    error = variance**0.5
    margin = float(stdtrit(freedom, 1 - LEVEL / 2)) * error
    p = float(2 * stdtr(freedom, -abs(mean) / error)) if error else 0.0
    return Comparison(mean, mean - margin, mean + margin, p, pairs)


def compare_roots(first: Floats, second: Floats, *clusters: Ints) -> Comparison:
    """`compare` for the square roots of two means, such as RMSEs from squared errors.

    √a − √b = (a − b) / (√a + √b), so it is the test of the values themselves, rescaled.
    """
    scale = float(np.sqrt(np.mean(first)) + np.sqrt(np.mean(second))) or 1.0
    return compare(first / scale, second / scale, *clusters)


def holm(p_values: Floats) -> Floats:
    """P-values adjusted for the whole family by Holm's step-down method."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return adjusted
