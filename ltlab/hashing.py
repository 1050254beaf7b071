"""Seeded hashes: randomness that follows an id, not its position in a file."""

import hashlib

import numpy as np
import pandas as pd

from ltlab.arrays import Hashes, Ints


def digest(*parts: object) -> bytes:
    """A hash of numbers and text, the same in every process."""
    return hashlib.sha256("\x1f".join(map(str, parts)).encode()).digest()


def derive_seed(*parts: object) -> int:
    """A 31-bit seed from numbers and text."""
    return int.from_bytes(digest(*parts)[:4], "big") >> 1


def hash_ids(ids: pd.Index) -> Hashes:
    return pd.util.hash_array(ids.to_numpy(dtype=object), categorize=False)


def mix(hashes: Hashes, salt: int | Hashes) -> Hashes:
    """Scramble hashes with a salt, by the SplitMix64 finaliser."""
    mixed = hashes + np.atleast_1d(salt).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def stratified_folds(items: Ints, hashes: Hashes, folds: int) -> Ints:
    """Deal each item's rows round the folds, in the order of their hashes."""
    shuffled = np.argsort(
        (items.astype(np.uint64) << np.uint64(32)) | (hashes >> np.uint64(32)), kind="stable"
    )
    assignment = np.empty(len(items), dtype=np.int16)
    assignment[shuffled] = np.arange(len(items)) % folds
    return assignment
