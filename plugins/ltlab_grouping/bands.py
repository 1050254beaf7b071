"""Popularity bands, each grouped by a strategy of its own."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from pydantic import NonNegativeInt, model_validator
from scipy import sparse

from ltlab.plugin import (
    NO_GROUP,
    Bools,
    Fold,
    Grouping,
    Profile,
    Range,
    Several,
    Strategy,
    group_items,
    param,
)


class Bands(Strategy):
    """Items cut into bands by popularity, each band grouped by its own strategy.

    A band's strategy sees that band's ratings alone. Unrated items join the lowest band with any.
    """

    name = "bands"

    cuts: tuple[NonNegativeInt, ...] = param(
        (20, 200),
        "The most training ratings of an item in each band but the last",
        counts_ratings=True,
        search=lambda data: Several(
            Range(1, max(data.quantile(0.999), 2), log=True), count=2, ordered=True
        ),
    )
    strategies: tuple[Strategy, ...] = param(
        ("tc", "ac", "ei"), "The strategy of each band, least popular first"
    )

    @model_validator(mode="after")
    def _check_cuts(self) -> Self:
        if len(self.strategies) != len(self.cuts) + 1:
            raise ValueError("bands.strategies needs one more entry than bands.cuts")
        if list(self.cuts) != sorted(self.cuts):
            raise ValueError("bands.cuts must be in rising order")
        return self

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"cuts": (profile.quantile(0.5), profile.quantile(0.95))}]

    def group(self, fold: Fold) -> Grouping:
        serving, head = np.full(fold.n_items, NO_GROUP), np.zeros(fold.n_items, dtype=bool)
        members, groups = [], 0
        for strategy, band in self._bands(fold):
            part = group_items(fold.restrict(band), strategy)
            served = band & (part.serving != NO_GROUP)
            part = part.only(np.unique(part.serving[served]))
            serving[served] = groups + part.serving[served]
            assert part.head is not None
            head |= band & part.head
            members.append(part.members)
            groups += len(part)
        return Grouping(sparse.vstack(members, format="csr"), serving, head)

    def cost(self, fold: Fold) -> float:
        return sum(strategy.cost(fold.restrict(band)) for strategy, band in self._bands(fold))

    def _bands(self, fold: Fold) -> Iterator[tuple[Strategy, Bools]]:
        """The bands that have ratings."""
        rated = fold.popularity > 0
        numbers = np.searchsorted(self.cuts, fold.popularity)
        numbers[~rated] = numbers[rated].min()
        for number in np.unique(numbers).tolist():
            yield self.strategies[number], numbers == number
