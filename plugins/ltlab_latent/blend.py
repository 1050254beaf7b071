"""A correction to a prediction: linear in the inputs, then trees for what that leaves."""

from dataclasses import dataclass, replace

import numpy as np

from ltlab.plugin import Floats
from ltlab_latent.trees import Trees

PENALTIES = np.geomspace(1e3, 1e6, 7)
MOST_DEVIATIONS = 5.0
ROWS_AT_ONCE = 1_000
FEWEST_TREE_ROWS = 400


@dataclass(frozen=True)
class Blend:
    """Each standardised input has the weight a + b·tanh(first input) + c·tanh(second input).

    That is feature-weighted linear stacking (Sill et al., 2009), here by the amount of data.
    """

    centres: Floats
    scales: Floats
    weights: Floats
    trees: Trees | None = None

    @classmethod
    def fit(cls, inputs: Floats, errors: Floats, trees: int, seed: int) -> "Blend":
        centres = inputs.mean(axis=0, dtype=float)
        squares = sum(((inputs[rows] - centres) ** 2).sum(axis=0) for rows in _batches(len(inputs)))
        spreads = np.sqrt(squares / len(inputs))
        scales = np.where(spreads > 1e-6 * np.abs(centres), spreads, np.inf)
        blend = cls(centres.astype(np.float32), scales.astype(np.float32), np.empty(0))
        width = 1 + 3 * inputs.shape[1]
        gram, moments = np.zeros((width, width)), np.zeros(width)
        for rows in _batches(len(inputs)):
            terms = blend._terms(inputs[rows])
            gram += terms.T @ terms
            moments += terms.T @ errors[rows].astype(np.float32)
        blend = replace(blend, weights=_ridge(gram, moments, errors).astype(np.float32))
        if not trees or len(inputs) < FEWEST_TREE_ROWS:
            return blend
        left = errors - blend.correction(inputs)
        return replace(blend, trees=Trees.fit(inputs, left, trees, seed))

    def correction(self, inputs: Floats) -> Floats:
        corrections = np.empty(len(inputs))
        for rows in _batches(len(inputs)):
            corrections[rows] = np.einsum("rt,t->r", self._terms(inputs[rows]), self.weights)
            if self.trees is not None:
                corrections[rows] += self.trees.predict(inputs[rows])
        return corrections

    def _terms(self, inputs: Floats) -> Floats:
        plain = ((inputs - self.centres) / self.scales).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        # Bounded, or a new user and a new item would multiply several extremes together.
        gates = np.tanh(plain[:, :2])
        ones = np.ones((len(inputs), 1), np.float32)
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
