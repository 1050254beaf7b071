"""What is kept of a chain, and how it predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ltlab.plugin import Floats, Ints, Pairs
from ltlab_latent.design import Design
from ltlab_latent.implicit import gains
from ltlab_latent.sampler import Side
from ltlab_latent.sessions import Sessions

PAIRS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Vectors:
    """One side's vectors, each averaged over a window of sweeps, in half precision.

    In training an owner's implicit features include the partner being rated. So they do here:
    the vector for a pair is `base[owner] + gains[owner] · offers[partner]`.
    """

    base: Floats
    """Owners × windows × coordinates."""
    gains: Floats
    """Owners × 1 × coordinates."""
    offers: Floats
    """Partners × windows × coordinates."""
    reliability: Floats
    """Each owner's multiplier of the noise precision."""

    def of(self, owners: Ints, partners: Ints) -> Floats:
        return self.base[owners] + self.gains[owners] * self.offers[partners]


class Averages:
    """Sums one side's draws by window.

    Factors drift by rotation, so vectors can be averaged only over a short run of sweeps. The
    products of the windows' averages are averaged in turn.
    """

    def __init__(self, side: Side, lengths: Ints) -> None:
        self.side, self.lengths = side, lengths
        self.values = np.zeros((len(lengths), *side.values.shape), np.float32)
        self.weights = np.zeros((len(lengths), *side.weights.shape), np.float32)
        self.shares = np.zeros_like(side.shares)
        self.reliability = np.zeros_like(side.reliability)

    def add(self, window: int) -> None:
        self.values[window] += self.side.values
        self.weights[window] += self.side.weights
        self.shares += self.side.shares
        self.reliability += self.side.reliability

    def fitted(self) -> Floats:
        """Rated owners × (windows · coordinates), for the pairs they were trained on."""
        means = self.values / self.lengths[:, None, None].astype(np.float32)
        return means.reshape(-1, means.shape[2]).T

    def vectors(self, design: Design, fold_in: bool) -> Vectors:
        rated, draws = design.rated, self.lengths.sum()
        windows, coordinates, features = self.weights.shape
        weights = (self.weights / self.lengths[:, None, None]).reshape(-1, features).T
        weights = weights.astype(np.float32)
        shares = np.ones((len(rated), coordinates), np.float32)
        shares[rated] = self.shares.T / draws
        base = design.means(weights)
        change = design.means(weights, more=1) - base if fold_in else 0
        base[rated] = self.fitted()
        base = (base + np.tile(shares, windows) * change).reshape(-1, windows, coordinates)
        base[:, :, self.side.constant] = 1
        reliability = np.ones(len(rated), np.float32)
        reliability[rated] = self.reliability / draws
        damping = fold_in * gains(design.implicit.counts + 1).astype(np.float32)
        offers = design.offers(weights).reshape(-1, windows, coordinates)
        return Vectors(
            base.astype(np.float16),
            (shares * damping[:, None])[:, None],
            offers.astype(np.float16),
            reliability,
        )


@dataclass(frozen=True)
class Posterior:
    """The fitted `bmf` model."""

    mean: float
    spread: float
    users: Vectors
    items: Vectors
    sessions: Sequence[Sessions]
    residuals: Floats
    """Each training rating less its fitted value without session effects."""

    def predict(self, pairs: Pairs) -> Floats:
        return self.lasting(pairs) + self.passing(pairs)

    def lasting(self, pairs: Pairs) -> Floats:
        """The prediction for no session in particular."""
        products = [
            (users * items).sum(axis=2).mean(axis=1) for users, items in self._paired(pairs)
        ]
        return self.mean + self.spread * np.concatenate([np.empty(0), *products])

    def passing(self, pairs: Pairs) -> Floats:
        """What the pair's sessions add."""
        return self.spread * sum(
            (one.predict(pairs) for one in self.sessions), np.zeros(len(pairs))
        )

    def _paired(self, pairs: Pairs) -> Iterator[tuple[Floats, Floats]]:
        for first in range(0, len(pairs), PAIRS_AT_ONCE):
            some = pairs[first : first + PAIRS_AT_ONCE]
            yield self.users.of(some.users, some.items), self.items.of(some.items, some.users)
