"""EASE's scores without its items × items matrix, by conjugate gradients.

With A = diag(d^−β/2) X Λ^−½, the weights are B = Λ^−½ Aᵀ (I + AAᵀ)⁻¹ A Λ^½. So a user's scores
take one solve on the users' side, and each step of it two sparse products.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ltlab.plugin import Floats, Stateful, dense_product, kernel
from ltlab_ranking.scaling import scaled
from ltlab_ranking.tiles import by_tiles, transposed_product


@dataclass(frozen=True)
class Solver(Stateful):
    """The training interactions, from which each history's scores are solved for."""

    holds = "histories"

    by_user: sparse.csr_array
    """The matrix A, users × items."""
    steps: int
    sources: Floats
    """What a history's entries are multiplied by."""
    targets: Floats
    """What the scores are multiplied by."""
    negatives: float = 1.0
    """What the negative entries of a solution are multiplied by. Each entry weighs a user."""

    @classmethod
    def of(cls, matrix: sparse.csr_array, roots: Floats, steps: int) -> "Solver":
        return cls(scaled(matrix, columns=1 / roots), steps, 1 / roots, roots)

    def scores(self, histories: sparse.csr_array) -> Floats:
        return by_tiles(self._tile_scores, scaled(histories, columns=self.sources))

    def filtered(self, overlaps: Floats) -> Floats:
        """Aᵀ (I + AAᵀ)⁻¹ · overlaps."""
        return dense_product(self._by_item, self._solved(overlaps))

    def _tile_scores(self, histories: sparse.csr_array) -> Floats:
        users = self._solved(transposed_product(histories, self._by_item))
        np.maximum(users, np.float32(self.negatives) * users, out=users)
        return dense_product(self._to_scores, users)

    def _solved(self, residual: Floats) -> Floats:
        """(I + AAᵀ)⁻¹ · residual, preconditioned by the diagonal. Overwrites `residual`."""
        to_shared, from_shared, own, diagonal = self._system
        solution, direction = np.zeros_like(residual), residual / diagonal[:, None]
        size = _column_products(residual, direction)
        for _ in range(self.steps):
            image = dense_product(from_shared, dense_product(to_shared, direction))
            size = _step(solution, residual, direction, image, own, diagonal, size)
        return solution

    @cached_property
    def _by_item(self) -> sparse.csr_array:
        return self.by_user.T.tocsr()

    @cached_property
    def _to_scores(self) -> sparse.csr_array:
        return scaled(self._by_item, rows=self.targets)

    @cached_property
    def _system(self) -> tuple[sparse.csr_array, sparse.csr_array, Floats, Floats]:
        """I + AAᵀ as SSᵀ + diag(own), and its diagonal. S has the items with several users."""
        is_shared = np.diff(self._by_item.indptr) > 1
        shared, single = self._by_item[is_shared], self._by_item[~is_shared]
        own = 1 + single.power(2).sum(axis=0)
        return shared, shared.T.tocsr(), own, own + shared.power(2).sum(axis=0)


@kernel
def _column_products(left: Floats, right: Floats) -> Floats:
    sums = np.zeros(left.shape[1], np.float64)
    for row in range(len(left)):
        for k in range(left.shape[1]):
            sums[k] += left[row, k] * right[row, k]
    return sums


@kernel
def _step(
    solution: Floats,
    residual: Floats,
    direction: Floats,
    image: Floats,
    own: Floats,
    diagonal: Floats,
    size: Floats,
) -> Floats:
    """One step, in place. `size` is residual · preconditioned residual; returns the next."""
    rows, width = solution.shape
    for row in range(rows):
        weight = own[row]
        for k in range(width):
            image[row, k] += weight * direction[row, k]
    length = (size / (_column_products(direction, image) + 1e-300)).astype(np.float32)
    next_size = np.zeros(width, np.float64)
    for row in range(rows):
        weight = np.float32(1) / diagonal[row]
        for k in range(width):
            solution[row, k] += length[k] * direction[row, k]
        for k in range(width):
            residual[row, k] -= length[k] * image[row, k]
        for k in range(width):
            next_size[k] += residual[row, k] * residual[row, k] * weight
    turn = (next_size / (size + 1e-300)).astype(np.float32)
    for row in range(rows):
        weight = np.float32(1) / diagonal[row]
        for k in range(width):
            direction[row, k] = weight * residual[row, k] + turn[k] * direction[row, k]
    return next_size
