"""Array type names, and small helpers that every layer needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names are for readers: NumPy's own annotations mistake, for one, weighted counts for integers.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Lock an array that several components share."""
    array.setflags(write=False)
    return array


def starts_of(counts: Ints) -> Ints:
    """Where each of consecutive runs of the given lengths starts, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(counts, dtype=np.int64)))


def ranges(starts: Ints, counts: Ints) -> Ints:
    """`arange(start, start + count)` for each pair, joined."""
    offsets = starts_of(counts)
    return np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])


def renumbered(numbers: Ints, size: int) -> tuple[Ints, Bools]:
    """Close the gaps between numbers below `size`. Also returns which of them occur."""
    occurs = np.zeros(size, dtype=bool)
    occurs[numbers] = True
    ranks = numbers if occurs.all() else (np.cumsum(occurs, dtype=np.int32) - 1).take(numbers)
    return ranks.astype(np.int32, copy=False), occurs
