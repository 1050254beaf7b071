"""The settings that work with every ranker."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from ltlab.contract.params import Choice, Parameters, Profile, Range, Search, param
from ltlab.contract.ranker import Advice


def _uses_times(values: Mapping[str, Any]) -> bool:
    return values["times"]


def _has_trend(values: Mapping[str, Any]) -> bool:
    return values["times"] and values["trend"] != 0


def _share(data: Profile, part: int) -> float:
    """The days that the data spans, divided by `part`, to two digits."""
    return float(f"{data.days / part:.2g}")


def _trend_days(data: Profile) -> Search | None:
    return Range(_share(data, 300), _share(data, 5), log=True) if data.days else None


def _history_days(data: Profile) -> Search | None:
    lives = (0.0, *(_share(data, part) for part in (3, 10, 30, 100)))
    return Choice(lives) if data.days else None


class Lists(Parameters):
    """How a ranker's scores become lists. What is left open follows the ranker's advice."""

    name = "lists"

    borrow: float = param(
        3.0,
        "How many interactions, like those of its group, an item gains",
        ge=0,
        search=Range(0.3, 30.0, log=True),
    )
    exponent: float | None = param(
        None,
        "Scores are divided by the item's popularity to this power",
        ge=-2,
        le=2,
        search=Range(-0.2, 0.6),
    )
    approval: float | None = param(
        None,
        "Scores are multiplied by the item's share of good ratings to this power",
        ge=0,
        le=8,
        search=lambda data: Range(0.0, 2.0) if data.explicit else None,
    )
    times: bool = param(True, "Whether the ranker and the lists may use times")
    history_days: float | None = param(
        None,
        "The half-life of an item in a user's history; 0 for none",
        ge=0,
        search=_history_days,
        when=_uses_times,
    )
    trend: float | None = param(
        None,
        "Scores are multiplied by the item's share of recent interactions to this power",
        ge=0,
        le=4,
        search=lambda data: Range(0.0, 1.6) if data.days else None,
        when=_uses_times,
    )
    trend_days: float | None = param(
        None,
        "The half-life of an interaction in that share",
        gt=0,
        search=_trend_days,
        when=_has_trend,
    )

    def over(self, advice: Advice) -> Advice:
        """The advice, with what is set here in its place."""
        own = {field.name: getattr(self, field.name) for field in fields(advice)}
        return replace(advice, **{name: value for name, value in own.items() if value is not None})
