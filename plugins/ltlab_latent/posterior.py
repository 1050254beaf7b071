"""The fitted `bmf` model: posterior means of the users' and items' vectors."""

from dataclasses import dataclass, replace

import numpy as np

from ltlab.plugin import Bools, Floats, Ints, Pairs, Stateful
from ltlab_latent.newcomers import Shrinkage, segments_of
from ltlab_latent.sessions import Sessions

PAIRS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Vectors:
    """One side's vectors, each averaged over a window of sweeps, in half precision.

    In training, an owner's implicit feedback includes the partner that it rates. To match that, the
    vector for a pair is `base[owner] + gains[owner] · implicit[partner]`.
    """

    base: Floats
    """Owners × windows × coordinates."""
    gains: Floats
    """Owners × 1 × coordinates; 0 for an owner without ratings."""
    implicit: Floats
    """Partners × windows × coordinates: what rating that partner says about an owner."""
    is_new: Bools
    """For each owner, whether it has no training rating."""
    newcomer_offsets: Floats
    """For each partner, what a new owner's standardised rating of it gains."""

    def of(self, owners: Ints, partners: Ints) -> Floats:
        return self.base[owners] + self.gains[owners] * self.implicit[partners]

    def widened(self) -> "Vectors":
        """In single precision, which is several times quicker to read."""
        base, implicit = self.base.astype(np.float32), self.implicit.astype(np.float32)
        return replace(self, base=base, implicit=implicit)

    def offsets(self, owners: Ints, partners: Ints) -> Floats:
        return np.where(self.is_new[owners], self.newcomer_offsets[partners], 0)


@dataclass(frozen=True)
class Posterior:
    """rating = mean + spread · (user vector · item vector + newcomer offsets + session effects)."""

    mean: float
    spread: float
    users: Vectors
    items: Vectors
    sessions: list[Sessions]

    def predict(self, pairs: Pairs) -> Floats:
        return self.without_sessions(pairs) + self.session_effects(pairs)

    def segments(self, pairs: Pairs) -> Ints:
        return segments_of(self.users.is_new[pairs.users], self.items.is_new[pairs.items])

    def without_sessions(self, pairs: Pairs) -> Floats:
        """The prediction for a pair whose time is unknown."""
        scores, of_users, of_items = np.empty(len(pairs)), self.users, self.items
        if len(pairs) > len(of_users.base) + len(of_items.base):
            of_users, of_items = of_users.widened(), of_items.widened()
        for first in range(0, len(pairs), PAIRS_AT_ONCE):
            rows = slice(first, first + PAIRS_AT_ONCE)
            users, items = pairs.users[rows], pairs.items[rows]
            products = of_users.of(users, items) * of_items.of(items, users)
            scores[rows] = products.reshape(len(users), -1).sum(axis=1) / products.shape[1]
            scores[rows] += self.users.offsets(users, items) + self.items.offsets(items, users)
        return self.mean + self.spread * scores

    def session_effects(self, pairs: Pairs) -> Floats:
        """What the user's sessions at the pair's time add to the prediction."""
        return self.spread * sum(
            (one.predict(pairs) for one in self.sessions), np.zeros(len(pairs))
        )


@dataclass(frozen=True)
class FactorModel(Stateful):
    """What `bmf` hands over."""

    posterior: Posterior
    shrinkage: Shrinkage

    def predict(self, pairs: Pairs) -> Floats:
        segments = self.posterior.segments(pairs)
        return self.shrinkage.apply(pairs, segments, self.posterior.predict(pairs))
