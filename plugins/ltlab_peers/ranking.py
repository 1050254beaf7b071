"""What the rankers of other libraries share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ltlab.plugin import Floats, Fold, Ints, Ranker, Role, interactions


class LibraryRanker(Ranker):
    """Wraps a library's ranker. The library sees only users and items that have interactions."""

    role = Role.PEER

    @abstractmethod
    def train(self, matrix: sparse.csr_matrix, seed: int) -> Any:
        """The library's model of a users × items matrix."""

    @abstractmethod
    def score(self, model: Any, histories: sparse.csr_matrix) -> Floats:
        """The model's score for each history and item."""

    def fit(self, fold: Fold) -> "_Fitted":
        taken = np.flatnonzero(fold.popularity)
        matrix = sparse.csr_matrix(interactions(fold)[fold.activity > 0][:, taken])
        return _Fitted(self, self.train(matrix, fold.seed % 2**31), taken)


@dataclass(frozen=True)
class _Fitted:
    ranker: LibraryRanker
    model: Any
    taken: Ints

    def scores(self, histories: sparse.csr_array) -> Floats:
        scores = np.zeros(histories.shape, np.float32)
        known = sparse.csr_matrix(histories[:, self.taken])
        scores[:, self.taken] = self.ranker.score(self.model, known)
        return scores


def cooccurrence_cost(fold: Fold) -> float:
    """The operations that it takes to count the users that each two items share."""
    return float(np.square(fold.activity).sum())


def als_cost(fold: Fold, factors: int, sweeps: int) -> float:
    return float(sweeps * factors * (4 * len(fold) + (fold.n_users + fold.n_items) * factors))
