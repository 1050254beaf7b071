"""Whether one candidate's errors differ from another's by more than chance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from ltlab.arrays import Floats

LEVEL = 0.05
ROUNDING = 1e-12


@dataclass(frozen=True)
class Comparison:
    """First minus second, so a negative `difference` favours the first."""

    difference: float
    low: float
    high: float
    """The 95% interval of the difference."""
    p: float
    pairs: int

    @property
    def significant(self) -> bool:
        return self.p < LEVEL

    @property
    def worse(self) -> bool:
        return self.significant and self.difference > 0


def compare(first: Floats, second: Floats) -> Comparison:
    """A two-sided paired t-test. Equal errors, or under two pairs, show no difference."""
    differences = np.asarray(first, dtype=np.float64) - np.asarray(second)
    pairs = len(differences)
    if not (np.abs(differences) > ROUNDING).any():
        return Comparison(0.0, 0.0, 0.0, 1.0, pairs)
    mean = float(differences.mean())
    if pairs < 2:
        return Comparison(mean, -np.inf, np.inf, 1.0, pairs)
    error = float(differences.std(ddof=1) / np.sqrt(pairs))
    margin = float(stdtrit(pairs - 1, 1 - LEVEL / 2)) * error
    p = float(2 * stdtr(pairs - 1, -abs(mean) / error)) if error else 0.0
    return Comparison(mean, mean - margin, mean + margin, p, pairs)


def compare_pooled(first: Floats, second: Floats, measure: str = "rmse") -> Comparison:
    """The difference in pooled RMSE or MAE, from each rating's signed error under both.

    RMSE₁ − RMSE₂ = (MSE₁ − MSE₂) / (RMSE₁ + RMSE₂), so the test is the one on squared errors.
    """
    if measure == "mae":
        return compare(np.abs(first), np.abs(second))
    scale = float(np.sqrt(np.mean(first**2)) + np.sqrt(np.mean(second**2))) or 1.0
    return compare(first**2 / scale, second**2 / scale)


def holm(p_values: Floats) -> Floats:
    """P-values adjusted for the whole family by Holm's step-down method."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return adjusted
