"""The most popular items, for everyone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ltlab.plugin import (
    Choice,
    Components,
    Floats,
    Fold,
    Profile,
    Ranker,
    Role,
    State,
    Stateful,
    param,
    recent_counts,
)


@dataclass(frozen=True)
class Counts(Stateful):
    counts: Floats

    def scores(self, histories: sparse.csr_array) -> Floats:
        return np.broadcast_to(self.counts, histories.shape)


def half_lives(days: float) -> tuple[float, ...]:
    """The half-lives to try: none, and from a tenth to a thousandth of the data's span."""
    return 0.0, *(float(f"{days / part:.2g}") for part in (10, 30, 100, 300, 1000) if days)


class Popular(Ranker):
    """The items with the most interactions, recent ones counting for more."""

    name = "popular"
    role = Role.BASELINE

    days: float = param(
        0.0,
        "The half-life of an interaction; 0 for none",
        ge=0,
        search=lambda data: Choice(half_lives(data.days)) if data.days else None,
    )

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"days": days} for days in half_lives(profile.days)]

    @property
    def ignores_grouping(self) -> bool:
        return True

    def fit(self, fold: Fold) -> Counts:
        return Counts(recent_counts(fold, self.days).astype(np.float32))

    def restore(self, state: State, registry: Components) -> Counts:
        return Counts.from_state(state)
