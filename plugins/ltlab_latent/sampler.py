"""A Gibbs sampler for rating = user vector · item vector + session effects + noise.

Coordinate 0 is the user's bias and coordinate 1 the item's; the other side holds 1 there. One
coordinate is drawn at a time, so a sweep is linear in the rank. Only rated users and items take
part, numbered in the order of `Design.owners`.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from ltlab.plugin import Bools, Floats, Ints, starts_of
from ltlab_latent import gibbs
from ltlab_latent.design import Design
from ltlab_latent.gibbs import BIASES, Effects, Regression, Rows
from ltlab_latent.products import row_products

USER_BIAS, ITEM_BIAS = 0, 1
FIRST_SPREAD = 0.2
FIRST_NOISE_PRECISION = 1.5
SETTLING_SWEEPS = 3
"""Variances wait this long, or they would shrink before the factors have found anything."""
EARLY_SWEEPS = 10
INTERCEPT_PRECISION = 4.0
BLOCK_SHAPE = 2.0
FIRST_WEIGHT_VARIANCE = 1 / 300
# Gamma(shape, shape) priors on each owner's multipliers of precision.
USER_NOISE_SHAPE, ITEM_NOISE_SHAPE, FACTOR_SHAPE = 6.0, 15.0, 6.0
NORMAL_OFFSETS = 2**16


class Block:
    """Coordinates × owners, each Gaussian about a weighted sum of the owner's features."""

    def __init__(
        self,
        counts: Ints,
        coordinates: int,
        dense: Floats,
        labels: sparse.csc_array,
        rng: np.random.Generator,
    ) -> None:
        self.rng, self.counts = rng, counts
        self.free = np.arange(coordinates)
        self.values, means, shares = np.zeros((3, coordinates, len(counts)), np.float32)
        self.effects = Effects(
            starts_of(counts).astype(np.uint32),
            self.values,
            means,
            shares,
            spreads=np.full(coordinates, FIRST_SPREAD),
            tightness=np.ones(len(counts), np.float32),
        )
        weights = np.zeros((coordinates, len(dense) + labels.shape[1]), np.float32)
        self.regression = Regression(
            np.ascontiguousarray(dense, np.float32),
            labels.indptr.astype(np.uint32),
            labels.indices.astype(np.uint32),
            weights,
            priors=np.full_like(weights, 1 / FIRST_WEIGHT_VARIANCE),
        )
        # Each draw reads these from a random offset. New ones would take a fifth of the time.
        half = rng.standard_normal(NORMAL_OFFSETS + len(counts) + weights.shape[1], np.float32)
        self.normals = np.concatenate((half, -half))
        self.last_offset = len(self.normals) - len(counts) - weights.shape[1]

    def draw(
        self, rows: Rows, partner_values: Floats, partners: Ints, regress: Bools, settled: bool
    ) -> None:
        """Draw every free coordinate. Row r's slopes are `partner_values[:, partners[r]]`."""
        offsets = self.rng.integers(self.last_offset, size=len(self.values))
        state = self.effects, self.regression, rows, self.free
        gibbs.draw_coordinates(
            *state, partner_values, partners, self.normals, offsets, regress, settled
        )


class SessionBlock(Block):
    """An effect for each run of rows, with a prior mean of 0."""

    def __init__(self, counts: Ints, rng: np.random.Generator) -> None:
        super().__init__(counts, 1, np.empty((0, len(counts))), sparse.csc_array((1, 0)), rng)
        self.partners = np.zeros(counts.sum(), np.uint32)

    def sweep(self, rows: Rows, settled: bool) -> None:
        self.draw(rows, np.ones((1, 1), np.float32), self.partners, np.zeros(1, bool), settled)


class Side(Block):
    """The users' or the items' vectors, whose prior means are regressed on a design."""

    def __init__(self, design: Design, rank: int, constant: int, rng: np.random.Generator) -> None:
        owners = design.owners
        dense, labels = design.dense()[owners] @ design.whitening, design.sparse[owners].tocsc()
        super().__init__(design.implicit.counts[owners], BIASES + rank, dense.T, labels, rng)
        self.constant = constant
        self.free = np.delete(self.free, constant)
        self.values[constant] = 1
        self.values[BIASES:] = rng.normal(0, FIRST_SPREAD / 2, self.values[BIASES:].shape)
        self.reliability = np.ones(len(owners), np.float32)
        self.block_sizes = np.bincount(design.blocks)
        self.block_rates = np.full(len(self.block_sizes), BLOCK_SHAPE * FIRST_WEIGHT_VARIANCE)

    def draw_weight_precisions(self) -> None:
        """One for each block and coordinate. A block's factors share the rate of their prior."""
        sizes = self.block_sizes
        squares = np.add.reduceat(self.regression.weights**2, starts_of(sizes)[:-1], axis=1)
        rates = np.tile(self.block_rates, (len(squares), 1))
        rates[:BIASES] = BLOCK_SHAPE * 1e-3 / np.maximum(sizes / 30, 1)
        drawn = self.rng.gamma(BLOCK_SHAPE + sizes / 2, 1 / (1e-6 + rates + squares / 2))
        drawn[:, 0] = INTERCEPT_PRECISION
        factors = drawn[BIASES:]
        self.block_rates = self.rng.gamma(
            1 + BLOCK_SHAPE * len(factors), 1 / (100 + factors.sum(0))
        )
        self.regression.priors[:] = np.repeat(drawn, sizes, axis=1)

    def draw_tightness(self) -> None:
        """Each owner's multiplier of its factors' precision, which gives them heavy tails."""
        effects = self.effects
        deviations = (effects.values[BIASES:] - effects.means[BIASES:]) ** 2
        squares = np.einsum(
            "k,ko->o", (effects.spreads[BIASES:] ** -2).astype(np.float32), deviations
        )
        effects.tightness[:] = self._multipliers(FACTOR_SHAPE, len(deviations), squares)

    def draw_reliability(self, squares: Floats, shape: float) -> Floats:
        """Each owner's multiplier of its noise precision. Takes and returns its Σ weight·error²."""
        squares = squares / self.reliability
        self.reliability = self._multipliers(shape, self.counts, squares)
        return squares * self.reliability

    def _multipliers(self, shape: float, counts: Ints | int, squares: Floats) -> Floats:
        draws = self.rng.standard_gamma(shape + counts / 2, len(squares))
        return (draws / (shape + squares / 2)).astype(np.float32)


class Chain:
    """The sampler's state.

    `targets` are standardised ratings, and `users` and `items` the owner of each. `by_user` sorts
    them by user, so that each of `sessions` gives the lengths of runs of rows that share an effect.
    """

    def __init__(
        self,
        targets: Floats,
        users: Ints,
        items: Ints,
        by_user: Ints,
        designs: tuple[Design, Design],
        sessions: Sequence[Ints],
        rank: int,
        own_variances: bool,
        seed: int,
    ) -> None:
        self.rng = np.random.default_rng(seed)
        self.own_variances = own_variances
        self.users = Side(designs[0], rank, ITEM_BIAS, self.rng)
        self.items = Side(designs[1], rank, USER_BIAS, self.rng)
        self.sessions = [SessionBlock(counts, self.rng) for counts in sessions]
        # Rows move between the two orders. Within an item they follow its raters.
        self.to_items = np.argsort(items[by_user], kind="stable").astype(np.uint32)
        self.to_users = np.argsort(self.to_items).astype(np.uint32)
        by_item = by_user[self.to_items]
        self.raters, self.rated = users[by_item].astype(np.uint32), items[by_user].astype(np.uint32)
        errors = targets - row_products(self.users.values.T, users, self.items.values.T, items)
        self.precision = FIRST_NOISE_PRECISION
        self.rows = Rows(
            errors[by_item].astype(np.float32), *np.empty((2, len(errors)), np.float32)
        )

    def sweeps(self, count: int) -> Iterator[int]:
        """Draw every value once, `count` times."""
        for number in range(count):
            settled = number >= SETTLING_SWEEPS
            self._draw_side(self.users, self.items, self.to_users, self.rated, number)
            for session in self.sessions:
                session.sweep(self.rows, settled)
            if settled:
                self._draw_variances(self.users, USER_NOISE_SHAPE)
            self._draw_side(self.items, self.users, self.to_items, self.raters, number)
            if settled:
                squares = self._draw_variances(self.items, ITEM_NOISE_SHAPE) / self.precision
                self.precision = self.rng.gamma(1 + len(self.raters) / 2, 1 / (1 + squares / 2))
            yield number

    def _draw_side(self, side: Side, other: Side, order: Ints, partners: Ints, number: int) -> None:
        """Put the rows in the side's order, and draw its vectors."""
        errors, weights, spare = self.rows
        gibbs.gather(errors, order, spare)
        own = np.float32(self.precision) * side.reliability
        gibbs.fill_weights(side.effects.starts, own, other.reliability, partners, weights)
        self.rows = Rows(errors=spare, weights=weights, slopes=errors)
        # Once near their posterior, half of the coordinates' weights are drawn in each sweep.
        regress = ((np.arange(len(side.values)) + number) % 2 == 0) | (number < EARLY_SWEEPS)
        side.draw(self.rows, other.values, partners, regress, number >= SETTLING_SWEEPS)

    def _draw_variances(self, side: Side, noise_shape: float) -> float:
        """Returns Σ weight·error² under the new variances. The rows' weights are left stale."""
        side.draw_weight_precisions()
        squares = gibbs.squared_errors(side.effects.starts, self.rows)
        if self.own_variances:
            side.draw_tightness()
            squares = side.draw_reliability(squares, noise_shape)
        return float(squares.sum(dtype=float))
