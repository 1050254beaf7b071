"""From a chain's draws to the vectors of the fitted model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ltlab.plugin import Floats, Ints
from ltlab_latent.design import Design
from ltlab_latent.implicit import gains
from ltlab_latent.posterior import Vectors
from ltlab_latent.sampler import Side

TRAIT_RIDGE = 0.1
"""The penalty on each standardised trait of the partner, in the regression for newcomers."""


class Averages:
    """Sums one side's draws by window.

    Factors drift by rotation, so vectors can be averaged only over a short run of sweeps. The
    products of the windows' averages are averaged in turn.
    """

    def __init__(self, side: Side, lengths: Ints) -> None:
        self.side, self.lengths = side, lengths
        self.values = np.zeros((len(lengths), *side.values.shape), np.float32)
        self.weights = np.zeros((len(lengths), *side.regression.weights.shape), np.float32)
        self.shares = np.zeros_like(side.values)

    def add(self, window: int) -> None:
        self.values[window] += self.side.values
        self.weights[window] += self.side.regression.weights
        self.shares += self.side.effects.shares

    def estimate(self, design: Design, newcomers: sparse.csr_array, fold_in: bool) -> "Estimate":
        lengths = self.lengths[:, None, None].astype(np.float32)
        values, weights = (
            (sums / lengths).reshape(-1, sums.shape[2]).T for sums in (self.values, self.weights)
        )
        fitted = np.zeros((len(design.rated), values.shape[1]), np.float32)
        shares = np.zeros((len(design.rated), len(self.shares)), np.float32)
        fitted[design.owners] = values
        shares[design.owners] = fold_in * self.shares.T / self.lengths.sum()
        return Estimate(design, fitted, weights, shares, newcomers, fold_in)


@dataclass(frozen=True)
class Estimate:
    """One side's posterior means. A vector holds each window's coordinates in turn."""

    design: Design
    fitted: Floats
    """Owners × vector, for the pairs that they were trained on; 0 for owners without ratings."""
    weights: Floats
    """Features × vector."""
    shares: Floats
    """Owners × coordinates: how far a value follows its prior mean when a pair is folded in."""
    newcomers: sparse.csr_array
    """Owners × partners: how much each training rating resembles a newcomer's. Sums to 1."""
    fold_in: bool

    @cached_property
    def effects(self) -> Floats:
        return self.design.attribute_effects(self.weights)

    @cached_property
    def unexplained(self) -> Floats:
        return self.fitted - self.effects

    @cached_property
    def base(self) -> Floats:
        """Each owner's vector, before the partner asked about is known.

        A rated owner's prior counts one more rating. A newcomer has the mean of past newcomers'
        vectors, with its own attributes' effects in place of theirs.
        """
        design = self.design
        change = design.means(self.weights, more=1) - design.means(self.weights)
        rated = self.fitted + np.tile(self.shares, self._windows) * change
        new = self.effects + np.einsum("o,ov->v", self._owner_weights, self.unexplained)
        return np.where(design.rated[:, None], rated, new)

    def vectors(self, partners: "Estimate", residuals: Floats) -> Vectors:
        """`residuals` are standardised, and in the order of the entries of `newcomers`."""
        design = self.design
        traits = design.implicit.traits.copy()
        traits[~partners.design.rated] = partners._owner_weights @ traits
        damping = gains(design.implicit.counts + 1).astype(np.float32)
        shape = -1, self._windows, self.shares.shape[1]
        offsets = self._partner_effects(traits, partners) + self.newcomers.data @ residuals
        return Vectors(
            self.base.reshape(shape).astype(np.float16),
            (self.shares * damping[:, None])[:, None],
            (traits @ design.trait_weights(self.weights)).reshape(shape).astype(np.float16),
            ~design.rated,
            offsets.astype(np.float32),
        )

    def _partner_effects(self, traits: Floats, partners: "Estimate") -> Floats:
        """What a newcomer's choice of each partner says about its rating of that partner.

        A ridge regression, over past newcomers' ratings, of the owner's vector on the partner's
        traits. Its fitted value for a partner is multiplied by that partner's vector.
        """
        if not self.fold_in:
            return np.zeros(len(traits))
        newcomers = self.newcomers.astype(np.float32)
        weights = newcomers.sum(axis=0)
        centred = traits - weights @ traits
        gram = ((centred * weights[:, None]).T @ centred).astype(float)
        gram += np.diag(TRAIT_RIDGE * np.diag(gram) + 1e-12)
        moments = (newcomers @ centred).T @ self.unexplained
        slopes = np.linalg.solve(gram, moments).astype(np.float32)
        return np.einsum("pt,pt->p", centred, partners.base @ slopes.T) / self._windows

    @property
    def _owner_weights(self) -> Floats:
        return self.newcomers.sum(axis=1).astype(np.float32)

    @property
    def _windows(self) -> int:
        return self.fitted.shape[1] // self.shares.shape[1]
