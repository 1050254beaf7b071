"""A weighted sum of rankers and of recent popularity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ltlab.plugin import (
    Advice,
    Components,
    Floats,
    Fold,
    Profile,
    Ranker,
    Scorer,
    State,
    Stateful,
    kernel,
    param,
    state_of,
)
from ltlab_ranking.ease import ItemWeights
from ltlab_ranking.factors import Projection
from ltlab_ranking.mixing import HISTORY_OPTIONS, Mixing, choose_mixing, sample_size
from ltlab_ranking.neighbours import Neighbourhoods
from ltlab_ranking.pool import fit_part, popularity

MOST_SCORING_COST = 4e6
"""Operations for one user's scores. A ranker that needs more is left out, unless all do."""
MOST_ROWS_FOR_VARIANTS = 2_000_000
"""With more interactions than this, counting an item as 20, a study fits one blend only."""
MERGED = -1
"""In place of a ranker's number: the item weights of several, added up."""


@dataclass(frozen=True)
class Mixture(Stateful):
    """A fitted blend: each scorer's scores times its weight, plus the popular part."""

    scorers: list[Scorer]
    numbers: list[int]
    """Each scorer's place in `blend.rankers`, or `MERGED`."""
    weights: list[float]
    popular: Floats
    """What every user's scores start from."""

    def scores(self, histories: sparse.csr_array) -> Floats:
        if self.numbers == [MERGED]:
            total = self.scorers[0].scores(histories)
            total += self.popular
            return total
        total = np.broadcast_to(self.popular, histories.shape)
        for scorer, weight in zip(self.scorers, self.weights, strict=True):
            part = np.asarray(scorer.scores(histories), np.float32)
            total = np.require(total, np.float32, ("F", "W"))  # Copied once, and no sooner.
            _add_weighted(total.T, part.T, weight)
            del part
        return total

    def state(self) -> State:
        return super().state() | {"scorers": [state_of(scorer) for scorer in self.scorers]}


class Blend(Ranker):
    """A mixture of several recommenders and of what is popular lately.

    It sets its weights, and advises the list settings, by their nDCG on an inner split.
    """

    name = "blend"
    searched_by_default = True
    tunes_itself = True

    rankers: tuple[Ranker, ...] = param(("ease", "svd", "rp3"), "The rankers to mix", min_length=1)

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        """The defaults, then a weaker and a stronger penalty for `ease`, which matters most."""
        others = [{"ease.dropout": 0.3, "ease.ridge": 30.0}, {"ease.dropout": 3.0}]
        is_small = profile.ratings + 20 * profile.items < MOST_ROWS_FOR_VARIANTS
        return [{}, *others] if is_small else [{}]

    def fit(self, fold: Fold) -> Mixture:
        mixing = self._mixing(fold)
        parts = [
            (fit_part(fold, self.rankers[number]), number, weight)
            for number, weight in zip(self._affordable(fold), mixing.weights, strict=True)
            if weight
        ]
        parts = _merged(parts)
        return Mixture(
            [scorer for scorer, _, _ in parts],
            [number for _, number, _ in parts],
            [weight for _, _, weight in parts],
            mixing.popular * popularity(fold, mixing.popular_days),
        )

    def advice(self, fold: Fold) -> Advice:
        return self._mixing(fold).advice

    def restore(self, state: State, registry: Components) -> Mixture:
        scorers = [
            ItemWeights.from_state(part)
            if number == MERGED
            else self.rankers[number].restore(part, registry)
            for part, number in zip(state["scorers"], state["numbers"], strict=True)
        ]
        return Mixture.from_state(state, scorers=scorers)

    def cost(self, fold: Fold) -> float:
        rankers = self._members(fold)
        lists = sample_size(fold, rankers) * (1 if fold.times is None else HISTORY_OPTIONS)
        return 2 * sum(one.cost(fold) for one in rankers) + lists * self.scoring_cost(fold)

    def scoring_cost(self, fold: Fold) -> float:
        return sum(ranker.scoring_cost(fold) for ranker in self._members(fold))

    def memory(self, fold: Fold) -> float:
        return sum(ranker.memory(fold) for ranker in self._members(fold))

    def _mixing(self, fold: Fold) -> Mixing:
        return fold.shared(choose_mixing, self._members(fold))

    def _members(self, fold: Fold) -> tuple[Ranker, ...]:
        return tuple(self.rankers[number] for number in self._affordable(fold))

    def _affordable(self, fold: Fold) -> list[int]:
        costs = [ranker.scoring_cost(fold) for ranker in self.rankers]
        limit = max(MOST_SCORING_COST, min(costs))
        return [number for number, cost in enumerate(costs) if cost <= limit]


def _merged(parts: list[tuple[Scorer, int, float]]) -> list[tuple[Scorer, int, float]]:
    """Where one part is a dense matrix of item weights, the other linear ones add into it."""
    dense = [scorer for scorer, _, _ in parts if isinstance(scorer, ItemWeights)]
    if not dense:
        return parts
    total, others = np.zeros_like(dense[0].weights), []
    for scorer, number, weight in parts:
        if isinstance(scorer, ItemWeights):
            total += np.float32(weight) * scorer.weights
        elif isinstance(scorer, Projection):
            total += (np.float32(weight) * scorer.sources[:, None] * scorer.items) @ scorer.items.T
        elif isinstance(scorer, Neighbourhoods):
            links = scorer.weights.tocoo()
            total[links.coords] += np.float32(weight) * links.data
        else:
            others.append((scorer, number, weight))
    return [(ItemWeights(total), MERGED, 1.0), *others]


@kernel
def _add_weighted(total: Floats, part: Floats, weight: float) -> None:
    """`total += weight * part`, without a third array of that size."""
    for item in range(total.shape[0]):
        for user in range(total.shape[1]):
            total[item, user] += np.float32(weight) * part[item, user]
