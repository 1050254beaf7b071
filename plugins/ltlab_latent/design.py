"""The features on which the prior means of one side, users or items, are regressed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ltlab.plugin import Bools, Floats, Ints
from ltlab_latent.implicit import Implicit

RIDGE = 0.01
"""Keeps a feature that repeats earlier ones from being magnified."""
HALF_TRUST = 10
"""About how many ratings tell half of what can be told about an owner."""
FIRST_OCTAVE = 4


@dataclass(frozen=True)
class Design:
    """Dense features, then sparse ones, in blocks whose weights share a variance."""

    implicit: Implicit
    by_count: bool
    """Whether the log of the number of ratings, and its square, are features."""
    numbers: Sequence[Floats] = ()
    labels: Sequence[sparse.csr_array] = ()
    """Matrices of 0 and 1."""

    @property
    def rated(self) -> Bools:
        return self.implicit.counts > 0

    @cached_property
    def owners(self) -> Ints:
        """The rated codes by rising count. Loops over runs of equal length are twice as fast."""
        order = np.argsort(self.implicit.counts, kind="stable")
        return order[self.rated[order]]

    def places(self, codes: Ints) -> Ints:
        """Where each of these rated codes is in `owners`."""
        places = np.zeros(len(self.rated), np.intp)
        places[self.owners] = np.arange(len(self.owners))
        return places[codes]

    @cached_property
    def blocks(self) -> Ints:
        """Each feature's block. The intercept is block 0; singular vectors go by octaves."""
        traits = np.arange(self.implicit.traits.shape[1])
        octaves = np.bincount(np.ceil(np.log2(1 + traits / FIRST_OCTAVE)).astype(int))
        sizes = [1, 2 * self.by_count, *octaves]
        sizes += [part.shape[1] for part in (*self.numbers, *self.labels)]
        return np.repeat(np.arange(np.count_nonzero(sizes)), [size for size in sizes if size])

    @cached_property
    def whitening(self) -> Floats:
        """Makes each dense feature orthogonal to those before it, so that weights mix quickly."""
        counts = self.implicit.counts[self.rated]
        trust = counts / (counts + HALF_TRUST)
        weighted = self.dense()[self.rated] * np.sqrt(trust / trust.sum())[:, None]
        gram = weighted.T @ weighted
        size = np.sqrt(np.diag(gram))
        scale = 1 / np.where(size > 1e-6, size, np.inf)
        root = np.linalg.cholesky(gram * scale * scale[:, None] + RIDGE * np.eye(len(gram)))
        return (scale[:, None] * np.linalg.inv(root).T).astype(np.float32)

    def dense(self, more: int = 0) -> Floats:
        """Owners × features before whitening, if every owner had `more` featureless partners.

        Counts stay within those observed, where alone their weights mean something.
        """
        observed = self.implicit.counts[self.rated]
        counts = (self.implicit.counts + more).clip(observed.min(), observed.max())
        logs = np.log(counts)[:, None]
        powers = logs ** np.arange(3 if self.by_count else 1)
        return np.hstack((powers, self.implicit.scores(more), *self.numbers), dtype=np.float32)

    @cached_property
    def sparse(self) -> sparse.csr_array:
        nothing = sparse.csr_array((len(self.rated), 0))
        return sparse.hstack((nothing, *self.labels), format="csr", dtype=np.float32)

    def means(self, weights: Floats, more: int = 0) -> Floats:
        """Prior means as owners × coordinates, from weights as features × coordinates."""
        dense, labels = np.split(weights, [len(self.whitening)])
        return self.dense(more) @ (self.whitening @ dense) + self.sparse @ labels

    def attribute_effects(self, weights: Floats) -> Floats:
        """The part of `means` that needs no rating: all but the intercept, counts and partners."""
        dense, labels = np.split(weights, [len(self.whitening)])
        numbers = np.hstack((np.empty((len(self.rated), 0)), *self.numbers), dtype=np.float32)
        first = len(self.whitening) - numbers.shape[1]
        return numbers @ (self.whitening[first:] @ dense) + self.sparse @ labels

    def trait_weights(self, weights: Floats) -> Floats:
        """Traits × coordinates: what a partner's traits add to a prior mean, before damping."""
        first = 3 if self.by_count else 1
        rows = slice(first, first + self.implicit.traits.shape[1])
        return self.whitening[rows] @ weights[: len(self.whitening)]
