"""What users already have, and when they took it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ltlab.arrays import Floats, Ints, ranges, starts_of
from ltlab.contract.fold import Fold
from ltlab.contract.state import Stateful

DAY = 86_400.0
MOST_HALVINGS = 20
"""An old item keeps a trace of weight, which single precision can still hold."""


@dataclass(frozen=True, eq=False)
class Histories(Stateful):
    """User u has the item codes `items[starts[u]:starts[u + 1]]`, each once and in rising order."""

    holds = "histories"

    starts: Ints
    items: Ints
    times: Floats | None
    """Seconds since 1970; NaN where one is not known."""

    @classmethod
    def from_rows(
        cls, users: Ints, items: Ints, times: Floats | None = None, n_users: int = 1
    ) -> "Histories":
        """From rows in any order, with users numbered from 0. A repeat keeps its latest time."""
        pairs = np.asarray(users, np.int64) << 32 | np.asarray(items, np.int64)
        order = np.argsort(pairs)
        pairs = pairs[order]
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
        if times is not None:
            times = np.fmax.reduceat(np.asarray(times, np.float64)[order], firsts)
        counts = np.bincount(pairs[firsts] >> 32, minlength=n_users)
        return cls(starts_of(counts), (pairs[firsts] & 0xFFFFFFFF).astype(np.int32), times)

    @classmethod
    def of(cls, fold: Fold) -> "Histories":
        """Every user's training rows, by user code."""
        return fold.shared(_training_histories)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, users: Ints | slice) -> "Histories":
        firsts = self.starts[:-1][users]
        counts = self.starts[1:][users] - firsts
        rows = ranges(firsts, counts)
        times = None if self.times is None else self.times[rows]
        return Histories(starts_of(counts), self.items[rows], times)

    def joined(self, baskets: "Histories") -> "Histories":
        """Each history with the items of the same row of `baskets`, which have no times."""
        users = [np.repeat(np.arange(len(self)), np.diff(one.starts)) for one in (self, baskets)]
        untimed = np.full(len(baskets.items), np.nan)
        times = None if self.times is None else np.append(self.times, untimed)
        items = np.append(self.items, baskets.items)
        return Histories.from_rows(np.concatenate(users), items, times, len(self))

    def matrix(self, n_items: int, half_life: float = 0.0) -> sparse.csr_array:
        """Users × items. A weight halves for each `half_life` days before the user's latest.

        An item without a time counts in full.
        """
        weights = np.ones(len(self.items), np.float32)
        if half_life and self.times is not None and len(self.items):
            counts = np.diff(self.starts)
            latest = np.fmax.reduceat(self.times, self.starts[:-1][counts > 0])
            ages = np.nan_to_num(np.repeat(latest, counts[counts > 0]) - self.times) / DAY
            weights[:] = 0.5 ** np.minimum(ages / half_life, MOST_HALVINGS)
        entries = weights, self.items.copy(), self.starts.astype(np.int32)
        return sparse.csr_array(entries, (len(self), n_items))


def interactions(fold: Fold) -> sparse.csr_array:
    """The training rows as a users × items matrix of ones, in single precision."""
    return Histories.of(fold).matrix(fold.n_items)


def _training_histories(fold: Fold) -> Histories:
    by_user = fold.matrix(np.arange(len(fold))).T.tocsr()
    times = None if fold.times is None else fold.times[by_user.data]
    return Histories(by_user.indptr.astype(np.int64), by_user.indices.astype(np.int32), times)
