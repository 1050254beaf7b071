"""Further starting settings for a strategy that names too few of its own."""

from collections.abc import Mapping
from typing import Any

from ltlab.contract.params import Choice, Range, Search, Several

FEWEST_TRIES = 3
PLACES = (0.75, 0.5, 0.25)
"""Shares of the way along a range. Its ends are seldom sensible."""


def spread(
    tries: list[dict[str, Any]], defaults: Mapping[str, Any], space: Mapping[str, Search]
) -> list[dict[str, Any]]:
    """Fill `tries` up to `FEWEST_TRIES` with points inside `space`.

    `defaults` has the strategy's parameters. Within a point, each numeric parameter takes a
    different one of `PLACES`. Other parameters vary only if none is numeric, since their defaults
    are usually the sensible ones.
    """
    searched = {key: space[key] for key in defaults if key in space}
    varied = {key: one for key, one in searched.items() if _is_numeric(one)} or searched
    tries = list(tries)
    for turn in range(len(PLACES)):
        point = {
            key: point_at(search, PLACES[(turn + number) % len(PLACES)])
            for number, (key, search) in enumerate(varied.items())
        }
        is_new = all({**defaults, **point} != {**defaults, **tried} for tried in tries)
        if is_new and len(tries) < FEWEST_TRIES:
            tries.append(point)
    return tries


def _is_numeric(search: Search) -> bool:
    return not isinstance(search, Choice) or all(type(one) in (int, float) for one in search.values)


def point_at(search: Search, place: float) -> Any:
    """The value at `place`, from 0 to 1, along a parameter's range or choices."""
    if isinstance(search, Choice):
        return search.values[int(place * len(search.values))]
    if isinstance(search, Several):
        steps = range(1, search.count + 1)
        return tuple(point_at(search.each, place * step / search.count) for step in steps)
    return _along(search, place)


def _along(bounds: Range, place: float) -> float:
    low, high = bounds.low, bounds.high
    value = low * (high / low) ** place if bounds.log else low + place * (high - low)
    rounded = round(value) if isinstance(low + high, int) else float(f"{value:.3g}")
    return min(max(rounded, low), high)
