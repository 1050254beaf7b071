"""The test rows of `--split last`."""

import numpy as np

from ltlab.arrays import Bools, starts_of
from ltlab.data import Ratings


def latest_of_each_user(rows: Ratings, share: float, seed: int) -> Bools:
    """The latest `share` of each user's rows, rounded up, but never the user's first.

    The seed orders rows of the same time, since their order in a file may follow the items.
    """
    assert rows.times is not None
    order = np.lexsort((rows.pair_hashes(seed), rows.times, rows.users))
    counts = np.bincount(rows.users)
    # Rounded first, so that 10% of 30 is not just over 3.
    tested = np.minimum(np.ceil(np.round(share * counts, 9)), counts - 1)
    firsts = starts_of(counts)[1:] - tested
    latest = np.empty(len(rows), bool)
    latest[order] = np.arange(len(rows)) >= firsts[rows.users[order]]
    return latest
