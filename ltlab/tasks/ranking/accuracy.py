"""How good a list is for its user, with gains of 0 or 1."""

import numpy as np

from ltlab.arrays import Floats, Ints


def user_measures(users: Ints, ranks: Ints, length: int) -> tuple[Ints, dict[str, Floats]]:
    """The distinct `users`, and each one's measures and number of `tested` pairs.

    `ranks` has each test pair's place in its user's list, from 1, or 0 if it is not there.
    """
    distinct, places, tested = np.unique(users, return_inverse=True, return_counts=True)
    discounts = np.append(0.0, 1 / np.log2(np.arange(length) + 2))
    ideal = np.cumsum(discounts)[np.minimum(tested, length)]
    hits = np.bincount(places, ranks > 0, len(distinct))
    first = np.full(len(distinct), np.inf)
    np.minimum.at(first, places[ranks > 0], ranks[ranks > 0].astype(np.float64))
    return distinct, {
        "ndcg": np.bincount(places, discounts[ranks], len(distinct)) / ideal,
        "recall": hits / tested,
        "precision": hits / length,
        "hit_rate": np.minimum(hits, 1.0),
        "mrr": 1 / first,
        "tested": tested,
    }
