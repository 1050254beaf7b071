"""From the user's settings and the data's times to a protocol."""

from dataclasses import replace

import numpy as np

from ltlab.arrays import Floats
from ltlab.data import Ratings, event_times
from ltlab.errors import LtlabError
from ltlab.settings.scoring import Protocol, Scoring

FOLDS = 10
WINDOWS = 3
WINDOWED_SHARE = 0.3
LAST_SHARE = 0.1
MOST_DRIFT = 2
"""Tied times may make a share this many times larger or smaller than was asked for."""


class _UnusableTimes(Exception):
    """Why the rows cannot be cut by time."""


def choose_protocol(
    data: Ratings,
    scoring: Scoring,
    searches_by_time: bool = False,
    counts_all_rows: bool = True,
    searching: bool = True,
    default_folds: int = FOLDS,
) -> Protocol:
    """Split by time as far as the settings or the task ask for it, and the times allow it.

    `searches_by_time` and `counts_all_rows` are the task's defaults. Held-out rows never count
    towards the tail under a split by time.
    """
    given = data.given_test is not None
    if scoring.seen == "keep" and (lost := data.origin.get("dropped", {}).get("also_in_training")):
        raise LtlabError(
            f"--seen keep cannot score the {lost:,} pairs of the test file that the training data "
            "has too. Put all the rows in one file with their times, and use --split time."
        )
    at_random = Protocol(
        seed=scoring.seed,
        folds=scoring.folds or default_folds,
        holdout="given" if given else "random" if scoring.holdout else None,
        holdout_share=0.0 if given else scoring.holdout,
        tail=scoring.tail,
        counts_all_rows=counts_all_rows,
    )
    if not searching:
        return replace(at_random, folds=0)
    windowed = scoring.split == "time" or (searches_by_time and not is_interleaved(data))
    try:
        if scoring.split == "last":
            return _by_user(at_random, data, scoring.folds or 1, scoring.holdout or LAST_SHARE)
        if scoring.split == "kfold" or not (windowed or at_random.holdout == "random"):
            return at_random
        return _by_time(at_random, data, (scoring.folds or WINDOWS) if windowed else 0)
    except _UnusableTimes as cause:
        if scoring.split:
            raise LtlabError(
                f"--split {scoring.split} is not possible, as {cause}. "
                "--split kfold splits at random."
            ) from None
        return replace(at_random, why_random=None if data.times is None else str(cause))


def is_interleaved(data: Ratings) -> bool:
    """Whether a test file's times show that it was drawn from among the training rows."""
    if data.given_test is None or data.times is None:
        return False
    trained, tested = (
        data.times[rows & ~np.isnan(data.times)] for rows in (~data.given_test, data.given_test)
    )
    return bool(len(trained) and len(tested) and np.median(tested) < np.quantile(trained, 0.75))


def _by_user(protocol: Protocol, data: Ratings, steps: int, share: float) -> Protocol:
    """Test each user's latest `share` of rows, `steps` times over."""
    _usable_times(data)
    if protocol.holdout == "random":
        protocol = replace(protocol, holdout="last")
    return replace(protocol, folds=0, steps=steps, last_share=share, counts_all_rows=False)


def _usable_times(data: Ratings) -> Floats:
    if (times := event_times(data)) is None:
        raise _UnusableTimes("the data has no time column")
    if missing := int(np.isnan(times).sum()):
        raise _UnusableTimes(f"{missing:,} of the {len(times):,} rows have no time")
    if times.min() == times.max():
        raise _UnusableTimes("every row has the same time")
    return times


def _by_time(protocol: Protocol, data: Ratings, windows: int) -> Protocol:
    """Hold out the latest rows and, if `windows` is not 0, search on rolling windows."""
    times = np.sort(_usable_times(data))
    if protocol.holdout == "random":
        (start,) = _cut_times(times, protocol.holdout_share, 1)
        earlier = int(np.searchsorted(times, start))
        share, times = 1 - earlier / len(times), times[:earlier]
        protocol = replace(protocol, holdout="time", holdout_share=share, holdout_from=start)
    if windows:
        protocol = replace(protocol, folds=0, windows=_cut_times(times, WINDOWED_SHARE, windows))
    return replace(protocol, counts_all_rows=False)


def _cut_times(times: Floats, share: float, parts: int) -> tuple[float, ...]:
    """The times that cut the latest `share` of the sorted `times` into equal parts."""
    wanted = np.round(len(times) * (1 - share * np.arange(parts, 0, -1) / parts)).astype(int)
    wanted = wanted.clip(max=len(times) - 1)
    # Rows of one instant stay together, on whichever side moves the cut less.
    first, past = (np.searchsorted(times, times[wanted], side) for side in ("left", "right"))
    cuts = np.where((past - wanted < wanted - first) & (past < len(times)), past, first)
    shares, asked = np.diff(cuts, append=len(times)) / len(times), share / parts
    for got in shares:
        if not (asked / MOST_DRIFT <= got <= asked * MOST_DRIFT and cuts[0]):
            raise _UnusableTimes(
                f"so many rows share a time that a part meant to hold {asked:.0%} of them would "
                f"hold {got:.0%}"
            )
    return tuple(times[cuts].tolist())
