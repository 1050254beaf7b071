"""A data set as it stood at a time, and what was added in a period.

No result depends on later rows, as repeats are merged and the minimums applied after the cut.
Rows with no time, and those of a test file, are in no period.
"""

from dataclasses import replace

import numpy as np

from ltlab.arrays import Floats, Ints
from ltlab.data.cleaning.merging import assemble, meets_minimums, merge_repeats, pair_keys
from ltlab.data.ratings import Events, Ratings
from ltlab.errors import LtlabError


def event_times(data: Ratings) -> Floats | None:
    """The times of all the rows before merging and filtering, in no set order; NaN for none."""
    if data.events is not None:
        return data.events.times
    if data.times is None or data.given_test is None:
        return data.times
    return data.times[~data.given_test]


def before(data: Ratings, time: float) -> Ratings:
    """What loading only the rows earlier than `time` would give."""
    events = data.training_events()
    period, rows, values = _past(events, time)
    past = _as_ratings(data, period, rows, values)
    return replace(past, events=period.if_needed(len(rows)))


def between(data: Ratings, start: float, end: float) -> Ratings:
    """The rows with `start` <= time < `end`, with their repeats merged.

    Where a minimum is above 1, the users or items that `before(data, start)` lacks are left out.
    `positions` count among all the rows, so that several periods sort back into the input's order.
    """
    events = data.training_events()
    period, rows, values = _merged(events, start, end)
    if max(events.minimums) > 1:
        past, known, _ = _past(events, start)
        sides = ((period.users, past.users), (period.items, past.items))
        for (codes, earlier), least in zip(sides, events.minimums, strict=True):
            if least > 1:
                kept = np.isin(codes[rows], earlier[known])
                rows, values = rows[kept], values[kept]
    positions = _rows_in(events, start, end)[rows].astype(np.int32)
    return replace(_as_ratings(data, period, rows, values), positions=positions)


def _rows_in(events: Events, start: float, end: float) -> Ints:
    if events.times is None:
        raise LtlabError("The data has no times, so it cannot be split by time.")
    return np.flatnonzero((events.times >= start) & (events.times < end))


def _merged(events: Events, start: float, end: float) -> tuple[Events, Ints, Floats]:
    """Merge a period's repeats. Returns its events, the row kept for each pair, and its value."""
    period = events.take(_rows_in(events, start, end))
    pairs = pair_keys(period.users, period.items, len(period.user_ids))
    rows = np.arange(len(pairs))
    return period, *merge_repeats(rows, pairs, period)


def _past(events: Events, time: float) -> tuple[Events, Ints, Floats]:
    """As `_merged`, for all the rows before `time`, with the minimums applied."""
    past, rows, values = _merged(events, -np.inf, time)
    trains = np.ones(len(rows), dtype=bool)
    kept = meets_minimums(past.users[rows], past.items[rows], trains, past.minimums)
    return past, rows[kept], values[kept]


def _as_ratings(data: Ratings, period: Events, rows: Ints, values: Floats) -> Ratings:
    origin = {key: fact for key, fact in data.origin.items() if not key.startswith("test")}
    part = assemble(period, rows, values).with_tables_of(data)
    return replace(part, scale=data.scale, explicit=data.explicit, origin=origin)
