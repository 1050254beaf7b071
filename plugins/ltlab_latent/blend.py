"""A correction to a prediction: linear in the clues, then trees for what that leaves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ltlab.plugin import Floats, one_thread

PENALTIES = np.geomspace(1e3, 1e6, 7)
MOST_DEVIATIONS = 5.0
ROWS_AT_ONCE = 20_000
LEAF_ROWS = 200
TREE_OPTIONS = {
    "learning_rate": 0.05,
    "max_leaf_nodes": 24,
    "min_samples_leaf": LEAF_ROWS,
    "l2_regularization": 100,
    "max_features": 0.4,
    "max_bins": 63,
    "early_stopping": True,
    "validation_fraction": 0.15,
}


@dataclass(frozen=True)
class Blend:
    """Each standardised clue has the weight a + b·(first clue) + c·(second clue).

    That is feature-weighted linear stacking (Sill et al., 2009), here by the amount of data.
    """

    centres: Floats
    scales: Floats
    weights: Floats
    trees: Any = None

    @classmethod
    def fit(cls, clues: Floats, errors: Floats, trees: int, seed: int) -> "Blend":
        centres, spreads = clues.mean(axis=0, dtype=float), clues.std(axis=0, dtype=float)
        varies = spreads > 1e-6 * np.abs(centres)
        blend = cls(centres, np.where(varies, spreads, np.inf), np.empty(0))
        width = 1 + 3 * clues.shape[1]
        gram, moments = np.zeros((width, width)), np.zeros(width)
        for rows in _batches(len(clues)):
            terms = blend._terms(clues[rows])
            gram += terms.T @ terms
            moments += terms.T @ errors[rows]
        blend = replace(blend, weights=_ridge(gram, moments, errors))
        if not trees or len(clues) < 2 * LEAF_ROWS:
            return blend

        # Not LightGBM, which needs an OpenMP library that a bare system lacks.
        from sklearn.ensemble import HistGradientBoostingRegressor

        model = HistGradientBoostingRegressor(max_iter=trees, random_state=seed, **TREE_OPTIONS)
        with one_thread():
            return replace(blend, trees=model.fit(clues, errors - blend.correction(clues)))

    def correction(self, clues: Floats) -> Floats:
        corrections = np.empty(len(clues))
        for rows in _batches(len(clues)):
            corrections[rows] = np.einsum("rt,t->r", self._terms(clues[rows]), self.weights)
            if self.trees is not None:
                with one_thread():
                    corrections[rows] += self.trees.predict(clues[rows])
        return corrections

    def _terms(self, clues: Floats) -> Floats:
        plain = ((clues - self.centres) / self.scales).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        # Bounded, or a new user and a new item would multiply several extremes together.
        gates = np.tanh(plain[:, :2])
        ones = np.ones((len(clues), 1))
        return np.hstack((ones, plain, plain * gates[:, :1], plain * gates[:, 1:]))


def _ridge(gram: Floats, moments: Floats, errors: Floats) -> Floats:
    """With the penalty of least generalised cross-validation error (Golub et al., 1979)."""
    squares, axes = np.linalg.eigh(gram)
    along, damped = axes.T @ moments, squares + PENALTIES[:, None]
    left = errors @ errors - (along**2 * (damped + PENALTIES[:, None]) / damped**2).sum(axis=1)
    freedom = len(errors) - (squares / damped).sum(axis=1)
    return axes @ (along / damped[np.argmin(left / freedom**2)])


def _batches(count: int) -> list[slice]:
    return [slice(first, first + ROWS_AT_ONCE) for first in range(0, count, ROWS_AT_ONCE)]
