"""Which rows are held out. No split looks at a rating's value."""

import numpy as np

from ltlab.arrays import Bools, Floats, Hashes, Ints
from ltlab.errors import LtlabError


def stratified_folds(items: Ints, hashes: Hashes, folds: int) -> Ints:
    """Deal each item's rows round the folds, in the order of their hashes."""
    shuffled = np.argsort(
        (items.astype(np.uint64) << np.uint64(32)) | (hashes >> np.uint64(32)), kind="stable"
    )
    assignment = np.empty(len(items), dtype=np.int16)
    assignment[shuffled] = np.arange(len(items)) % folds
    return assignment


def hashed_share(hashes: Hashes, share: float) -> Bools:
    """About `share` of the rows. A row's membership does not depend on the other rows."""
    return hashes / 2.0**64 < share


def latest_share(times: Floats | None, share: float) -> Bools:
    """The latest `share` of the rows. Rows of one instant stay together."""
    if times is None:
        raise LtlabError("A split by time needs a time column, and this data has none.")
    if missing := int(np.isnan(times).sum()):
        raise LtlabError(f"A split by time needs every rating's time; {missing:,} have none.")
    if times.min() == times.max():
        raise LtlabError("A split by time is not possible: every rating has the same time.")
    cut = np.quantile(times, 1 - share, method="higher")
    return times >= cut if cut > times.min() else times > cut
