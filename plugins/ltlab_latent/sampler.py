"""A Gibbs sampler for rating = user vector · item vector + session effects + noise.

Coordinate 0 is the user's bias and coordinate 1 the item's; the other side holds 1 there. One
coordinate is drawn at a time, so a sweep is linear in the rank. Only rated users and items take
part, numbered among themselves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ltlab.plugin import Floats, Ints, starts_of
from ltlab_latent import gibbs
from ltlab_latent.design import Design
from ltlab_latent.products import row_products

USER_BIAS, ITEM_BIAS, BIASES = 0, 1, 2
FIRST_SPREAD = 0.2
FIRST_NOISE_PRECISION = 1.5
SETTLING_SWEEPS = 3
"""Variances wait this long, or they would shrink before the factors have found anything."""
INTERCEPT_PRECISION = 4.0
BLOCK_SHAPE = 2.0
FIRST_WEIGHT_VARIANCE = 1 / 300
# Gamma(shape, shape) priors on each owner's multipliers of precision.
USER_NOISE_SHAPE, ITEM_NOISE_SHAPE, FACTOR_SHAPE = 6.0, 15.0, 6.0


@dataclass
class Rows:
    """The ratings in the order of one side's owners."""

    errors: Floats
    weights: Floats
    """The precision of each rating's noise."""
    slopes: Floats


class Effects:
    """Coordinates × owners, each Gaussian about a prior mean of 0 with a spread to be learnt."""

    def __init__(self, counts: Ints, coordinates: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.counts = counts
        self.starts = starts_of(counts).astype(np.uint32)
        self.values = np.zeros((coordinates, len(counts)), np.float32)
        self.means = np.zeros_like(self.values)
        self.spreads = np.full(coordinates, FIRST_SPREAD)
        self.sums = np.zeros((len(counts), 2), np.float32)

    def draw(self, coordinate: int, rows: Rows, settled: bool) -> None:
        """Draw one coordinate of every owner, and keep `rows.errors` true."""
        values, means = self.values[coordinate], self.means[coordinate]
        precisions = self.precisions(coordinate)
        normals = self.rng.standard_normal(len(values) + 1, np.float32)
        gibbs.weigh_evidence(self.starts, rows.slopes, rows.weights, rows.errors, self.sums)
        moves = self.move_means(coordinate, precisions)
        gibbs.draw_values(self.sums, values, means, precisions, normals, moves)
        if settled:
            self.spreads[coordinate] = gibbs.draw_spread(
                self.sums, values, means, self.spreads[coordinate], normals[-1], moves
            )
        gibbs.subtract(self.starts, rows.slopes, moves, rows.errors)

    def precisions(self, coordinate: int) -> Floats:
        return np.full(len(self.counts), self.spreads[coordinate] ** -2, np.float32)

    def move_means(self, coordinate: int, precisions: Floats) -> Floats:
        return np.zeros(len(self.counts), np.float32)


class Side(Effects):
    """The users' or the items' vectors, whose prior means are regressed on a design."""

    def __init__(self, design: Design, rank: int, constant: int, rng: np.random.Generator) -> None:
        rated = design.rated
        super().__init__(design.implicit.counts[rated], BIASES + rank, rng)
        self.constant = constant
        self.free = [k for k in range(BIASES + rank) if k != constant]
        self.values[constant] = 1
        self.values[BIASES:] = rng.normal(0, FIRST_SPREAD / 2, self.values[BIASES:].shape)
        self.tightness = np.ones(len(self.counts), np.float32)
        self.reliability = np.ones(len(self.counts), np.float32)
        self.shares = np.zeros_like(self.values)
        """How much of each value comes from its prior mean, not from its ratings."""

        self.dense = np.ascontiguousarray((design.dense()[rated] @ design.whitening).T)
        labels = design.sparse[rated].tocsc()
        self.labels = labels.indptr.astype(np.uint32), labels.indices.astype(np.uint32), labels.data
        self.block_sizes = np.bincount(design.blocks)
        self.weights = np.zeros((BIASES + rank, len(design.blocks)), np.float32)
        self.weight_precisions = np.full_like(self.weights, 1 / FIRST_WEIGHT_VARIANCE)
        self.block_rates = np.full(len(self.block_sizes), BLOCK_SHAPE * FIRST_WEIGHT_VARIANCE)

    def precisions(self, coordinate: int) -> Floats:
        shared = super().precisions(coordinate)
        return shared if coordinate < BIASES else shared * self.tightness

    def move_means(self, coordinate: int, precisions: Floats) -> Floats:
        """Draw the regression weights with the values integrated out, or sparse owners pin them."""
        trust, pulls, moves = np.zeros((3, len(self.counts)), np.float32)
        state = self.values[coordinate], self.means[coordinate], precisions
        gibbs.integrate_out(self.sums, *state, self.shares[coordinate], trust, pulls)
        weights, priors = self.weights[coordinate], self.weight_precisions[coordinate]
        normals = self.rng.standard_normal(len(weights), np.float32)
        gibbs.draw_dense_weights(self.dense, weights, priors, normals, trust, pulls, moves)
        if len(weights) > (first := len(self.dense)):
            rest = weights[first:], priors[first:], normals[first:]
            gibbs.draw_label_weights(*self.labels, *rest, trust, pulls, moves)
        return moves

    def draw_weight_precisions(self) -> None:
        """One for each block and coordinate. A block's factors share the rate of their prior."""
        sizes = self.block_sizes
        squares = np.add.reduceat(self.weights**2, starts_of(sizes)[:-1], axis=1)
        rates = np.tile(self.block_rates, (len(squares), 1))
        rates[:BIASES] = BLOCK_SHAPE * 1e-3 / np.maximum(sizes / 30, 1)
        drawn = self.rng.gamma(BLOCK_SHAPE + sizes / 2, 1 / (1e-6 + rates + squares / 2))
        drawn[:, 0] = INTERCEPT_PRECISION
        factors = drawn[BIASES:]
        self.block_rates = self.rng.gamma(
            1 + BLOCK_SHAPE * len(factors), 1 / (100 + factors.sum(0))
        )
        self.weight_precisions = np.repeat(drawn.astype(np.float32), sizes, axis=1)

    def draw_tightness(self) -> None:
        """Each owner's multiplier of its factors' precision, which gives them heavy tails."""
        deviations = self.values[BIASES:] - self.means[BIASES:]
        squares = np.einsum("k,ko,ko->o", self.spreads[BIASES:] ** -2, deviations, deviations)
        self.tightness = self._multipliers(FACTOR_SHAPE, len(deviations), squares)

    def draw_reliability(self, rows: Rows, shape: float) -> None:
        """Each owner's multiplier of its ratings' noise precision."""
        old = self.reliability
        squares = np.add.reduceat(rows.weights * rows.errors**2, self.starts[:-1]) / old
        self.reliability = self._multipliers(shape, self.counts, squares)
        rows.weights *= np.repeat(self.reliability / old, self.counts)

    def _multipliers(self, shape: float, counts: Ints | int, squares: Floats) -> Floats:
        draws = self.rng.standard_gamma(shape + counts / 2, len(squares))
        return (draws / (shape + squares / 2)).astype(np.float32)


class Chain:
    """The sampler's state.

    `targets` are standardised ratings sorted by item. `by_user` sorts them by user, so that each of
    `sessions` gives the lengths of runs of rows that share an effect.
    """

    def __init__(
        self,
        targets: Floats,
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
        self.sessions = [Effects(counts, 1, self.rng) for counts in sessions]
        self.by_user, self.by_item = (
            by_user.astype(np.uint32),
            np.argsort(by_user).astype(np.uint32),
        )
        users, items = (
            np.repeat(np.arange(len(side.counts), dtype=np.uint32), side.counts)
            for side in (self.users, self.items)
        )
        self.raters, self.rated = users[self.by_item], items[self.by_user]
        errors = targets - row_products(
            self.users.values.T, self.raters, self.items.values.T, items
        )
        self.precision = FIRST_NOISE_PRECISION
        weights = np.full(len(errors), self.precision, np.float32)
        self.rows = Rows(errors.astype(np.float32), weights, np.empty_like(weights))

    def sweeps(self, count: int) -> Iterator[int]:
        """Draw everything once, `count` times."""
        for number in range(count):
            settled = number >= SETTLING_SWEEPS
            self._sort_rows(self.by_user)
            self._draw_side(self.users, self.items, self.rated, USER_NOISE_SHAPE, settled)
            for session in self.sessions:
                self.rows.slopes[:] = 1
                session.draw(0, self.rows, settled)
            self._sort_rows(self.by_item)
            self._draw_side(self.items, self.users, self.raters, ITEM_NOISE_SHAPE, settled)
            if settled:
                self._draw_precision()
            yield number

    def _sort_rows(self, order: Ints) -> None:
        rows = self.rows
        gibbs.gather(rows.errors, order, rows.slopes)
        gibbs.gather(rows.weights, order, rows.errors)
        self.rows = Rows(errors=rows.slopes, weights=rows.errors, slopes=rows.weights)

    def _draw_side(
        self, side: Side, other: Side, partners: Ints, noise_shape: float, settled: bool
    ) -> None:
        for coordinate in side.free:
            gibbs.gather(other.values[coordinate], partners, self.rows.slopes)
            side.draw(coordinate, self.rows, settled)
        if settled:
            side.draw_weight_precisions()
        if settled and self.own_variances:
            side.draw_tightness()
            side.draw_reliability(self.rows, noise_shape)

    def _draw_precision(self) -> None:
        rows, old = self.rows, self.precision
        squares = float((rows.weights * rows.errors**2).sum()) / old
        self.precision = self.rng.gamma(1 + len(rows.errors) / 2, 1 / (1 + squares / 2))
        rows.weights *= np.float32(self.precision / old)
