"""What can be told from who rated what, whatever the ratings were."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ltlab.plugin import Floats, Ints, leading_directions

POWER_ITERATIONS = 3
OWNER_DAMPING = 0.4
PARTNER_DAMPING = 0.5
PSEUDO_COUNT = 20
"""Added to a partner's count, or singular vectors would settle on a few rare partners."""
OWNERS_PER_SCORE = 4
"""With fewer owners than this for each, singular vectors describe single owners."""


@dataclass(frozen=True)
class Implicit:
    """Describes each owner by its partners: a user by the items it rated, or the reverse."""

    counts: Ints
    traits: Floats
    """Partners × traits: the centred log count, then the leading right singular vectors."""
    sums: Floats
    """Owners × traits, summed over each owner's partners."""

    @classmethod
    def of(cls, rated: sparse.csr_array, scores: int, seed: int) -> "Implicit":
        """From an owners × partners matrix of ones."""
        counts = np.diff(rated.indptr)
        partners = np.maximum(np.bincount(rated.indices, minlength=rated.shape[1]), 1)
        traits = np.empty((len(partners), 0))
        if scores:
            damping = (partners + PSEUDO_COUNT) ** -PARTNER_DAMPING
            damped = sparse.csr_array(rated * gains(counts)[:, None] * damping)
            most = int(np.count_nonzero(counts)) // OWNERS_PER_SCORE
            vectors = leading_directions(damped, min(scores, most), seed, POWER_ITERATIONS)
            vectors, logs = vectors * damping[:, None], np.log(partners)
            traits = np.column_stack((logs - logs[rated.indices].mean(), vectors))
        traits = traits.astype(np.float32)
        return cls(counts, traits, rated.astype(np.float32) @ traits)

    def scores(self, more: int = 0) -> Floats:
        """The damped sums, as they would be with `more` partners whose traits are all 0."""
        return self.sums * gains(self.counts + more)[:, None].astype(np.float32)


def gains(counts: Ints) -> Floats:
    """The weight of each of an owner's partners in its scores."""
    return np.maximum(counts, 1) ** -OWNER_DAMPING
