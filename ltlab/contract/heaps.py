"""Keeping the largest few of many values, in a min-heap of 64-bit keys.

A key is a single-precision value followed by a priority, so that keys sort as the values do and the
higher priority wins a tie. A heap starts as zeros, which are below every key.
"""

import numpy as np

from ltlab.arrays import Floats, Hashes, Ints
from ltlab.contract.kernels import Index, kernel

SIGN, ALL_BITS, HALF = np.uint32(2**31), np.uint32(2**32 - 1), np.uint64(32)


def largest_first(heaps: Hashes) -> tuple[Floats, Ints]:
    """Each row's values and priorities, in falling order. An empty place has the value NaN."""
    heaps.sort(axis=1)
    bits = (heaps[:, ::-1] >> HALF).astype(np.uint32)
    bits ^= np.where(bits & SIGN, SIGN, ALL_BITS)
    return bits.view(np.float32), heaps[:, ::-1].astype(np.uint32)


@kernel
def key_of(value: np.float32, priority: Index) -> np.uint64:
    bits = np.float32(value + np.float32(0)).view(np.uint32)  # Adding 0 turns −0 into 0.
    return np.uint64(bits ^ (ALL_BITS if bits & SIGN else SIGN)) << HALF | np.uint64(priority)


@kernel
def value_of(key: np.uint64) -> np.float32:
    bits = np.uint32(key >> HALF)
    return np.uint32(bits ^ (SIGN if bits & SIGN else ALL_BITS)).view(np.float32)


@kernel
def replace_least(heaps: Hashes, row: int, key: np.uint64) -> None:
    place, size = 0, heaps.shape[1]
    while 2 * place + 1 < size:
        left, right = np.uint64(2 * place + 1), np.uint64(min(2 * place + 2, size - 1))
        child = right if heaps[row, right] < heaps[row, left] else left
        if heaps[row, child] >= key:
            break
        heaps[row, np.uint64(place)] = heaps[row, child]
        place = int(np.int64(child))
    heaps[row, np.uint64(place)] = key
