"""Ratings that one user gave at about the same time."""

from dataclasses import dataclass

import numpy as np

from ltlab.plugin import Floats, Fold, Ints, Pairs

WIDTHS = (60.0, 900.0, 86_400.0)
"""Seconds: a page of ratings, a visit and a day."""


def usable_times(fold: Fold) -> Floats | None:
    """The rating times, unless they cannot tell any two ratings apart."""
    if fold.times is None:
        return None
    known = fold.times[~np.isnan(fold.times)]
    return fold.times if len(known) and known.min() < known.max() else None


def times_of(pairs: Pairs) -> Floats:
    return np.full(len(pairs), np.nan) if pairs.times is None else pairs.times


def sortable(codes: Ints, times: Floats) -> Floats:
    """Complex numbers, which sort by code and then by time. An unknown time comes last."""
    keys = codes.astype(np.complex128)
    keys.imag = np.where(np.isnan(times), np.inf, times)
    return keys


def session_keys(pairs: Pairs, width: float) -> Floats:
    """A user's ratings without a time form one session."""
    return sortable(pairs.users, np.floor(times_of(pairs) / width))


def session_runs(pairs: Pairs, width: float) -> tuple[Floats, Ints]:
    """The key and the length of each session, from pairs that run by user and then by time."""
    keys = session_keys(pairs, width)
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    return keys[starts], np.diff(starts, append=len(keys))


@dataclass(frozen=True)
class Sessions:
    """An effect for each user and period of `width` seconds in which that user rated."""

    width: float
    keys: Floats
    effects: Floats

    @classmethod
    def of(cls, width: float, keys: Floats, effects: Floats) -> "Sessions":
        order = np.argsort(keys)
        return cls(width, keys[order], effects[order])

    def predict(self, pairs: Pairs) -> Floats:
        keys = session_keys(pairs, self.width)
        places: Ints = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.effects[places], 0.0)
