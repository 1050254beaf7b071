"""A correction to a prediction: linear in the clues, then trees for what that leaves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ltlab.plugin import Floats

PENALTY = 1_000.0
MOST_DEVIATIONS = 5.0
ROWS_AT_ONCE = 20_000
LEAF_ROWS = 200
TREE_OPTIONS = {
    "learning_rate": 0.05,
    "num_leaves": 24,
    "min_data_in_leaf": LEAF_ROWS,
    "lambda_l2": 100,
    "feature_fraction": 0.4,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "verbosity": -1,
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
        gram, moments = PENALTY * np.eye(width), np.zeros(width)
        for rows in _batches(len(clues)):
            terms = blend._terms(clues[rows])
            gram += terms.T @ terms
            moments += terms.T @ errors[rows]
        blend = replace(blend, weights=np.linalg.solve(gram, moments))
        if not trees or len(clues) < 2 * LEAF_ROWS:
            return blend

        import lightgbm

        left = lightgbm.Dataset(clues, errors - blend.correction(clues))
        return replace(blend, trees=lightgbm.train(TREE_OPTIONS | {"seed": seed}, left, trees))

    def correction(self, clues: Floats) -> Floats:
        corrections = np.empty(len(clues))
        for rows in _batches(len(clues)):
            corrections[rows] = np.einsum("rt,t->r", self._terms(clues[rows]), self.weights)
            if self.trees:
                corrections[rows] += self.trees.predict(clues[rows], num_threads=1)
        return corrections

    def _terms(self, clues: Floats) -> Floats:
        plain = ((clues - self.centres) / self.scales).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        ones = np.ones((len(clues), 1))
        return np.hstack((ones, plain, plain * plain[:, :1], plain * plain[:, 1:2]))


def _batches(count: int) -> list[slice]:
    return [slice(first, first + ROWS_AT_ONCE) for first in range(0, count, ROWS_AT_ONCE)]
