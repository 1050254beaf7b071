"""The `cf` learner: its parameters, and the model that it hands over."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt, model_validator

from ltlab.plugin import (
    NO_GROUP,
    BiasModel,
    Choice,
    Components,
    Floats,
    Fold,
    Grouping,
    Ints,
    Learner,
    Model,
    Pairs,
    Profile,
    Range,
    Several,
    State,
    Stateful,
    param,
)
from ltlab_cf.neighbours import neighbours_of, weighted_means
from ltlab_cf.similarities import Neighbourhood, Table

COUNTS = Range(5, 200, log=True)


class ItemFilter(Learner):
    """Item-based collaborative filtering.

    P(u,t) = Σ sim(t,i)·R(u,i) / Σ sim(t,i), over the items most similar to t, of positive
    similarity, that u has rated. Similarity is a cosine over the users who rated both items.
    """

    name = "cf"
    searched_by_default = True

    tiers: bool = param(
        False, "Whether the CF count follows the target's popularity", search=Choice((False, True))
    )
    neighbours: int = param(
        100, "The CF count, without tiers", ge=1, search=COUNTS, when=lambda cf: not cf["tiers"]
    )
    bounds: tuple[NonNegativeInt, ...] = param(
        (200, 400, 600),
        "With tiers, the popularity at which each further tier starts",
        counts_ratings=True,
        when=lambda cf: cf["tiers"],
        search=lambda data: Several(
            Range(2, max(data.quantile(1), 3), log=True), count=3, ordered=True
        ),
    )
    counts: tuple[PositiveInt, ...] = param(
        (100, 75, 50, 25),
        "With tiers, the CF count of each, least popular first",
        when=lambda cf: cf["tiers"],
        search=Several(COUNTS, count=4),
    )
    scope: Literal["group", "catalogue"] = param(
        "group",
        "Where neighbours come from; an item that stands alone uses the catalogue",
        search=Choice(("group", "catalogue")),
    )
    similarity: Literal["cosine", "pearson", "adjusted"] = param(
        "cosine",
        "Cosine of the ratings, or of them less the item's mean or the user's",
        search=Choice(("cosine", "pearson", "adjusted")),
    )
    shrinkage: float = param(
        0.0,
        "Similarity over n co-raters is multiplied by n / (n + shrinkage)",
        ge=0,
        search=Choice((0.0, 10.0, 30.0, 100.0, 300.0)),
    )
    centred: bool = param(
        False,
        "Whether to filter what the bias model leaves, not the ratings",
        search=Choice((False, True)),
    )
    damping: float = param(
        0.0,
        "When centred, added to Σ sim, so that weak neighbours move the prediction little",
        ge=0,
        when=lambda cf: cf["centred"],
        search=Choice((0.0, 0.1, 0.3, 1.0, 3.0)),
    )

    @model_validator(mode="after")
    def _check_tiers(self) -> Self:
        if len(self.counts) != len(self.bounds) + 1:
            raise ValueError("cf.counts needs one more number than cf.bounds")
        if list(self.bounds) != sorted(self.bounds):
            raise ValueError("cf.bounds must be in rising order")
        return self

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        centred = {"centred": True, "shrinkage": 100.0, "damping": 0.3, "neighbours": 40}
        return [{}, {"tiers": True}, centred]

    @property
    def ignores_grouping(self) -> bool:
        return self.scope == "catalogue"

    @property
    def ignores_variables(self) -> bool:
        return True

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        biases = fold.biases if self.centred else None
        votes = fold.ratings - (biases.predict(fold.pairs) if biases else 0.0)
        compared = votes - self._centres(fold, votes)
        # What rounding leaves of a zero must not count as agreement.
        compared[np.abs(compared) < 1e-12] = 0.0
        by_user = fold.cached("by user", lambda: fold.matrix(np.arange(len(fold))).tocsc())
        counts = np.full(fold.n_items, self.neighbours)
        if self.tiers:
            counts = np.array(self.counts)[np.searchsorted(self.bounds, fold.popularity, "right")]
        unrestricted = grouping.alone | self.ignores_grouping
        neighbourhood = Neighbourhood(
            item_starts=fold.item_starts,
            raters=fold.users,
            compared_by_item=compared,
            user_starts=by_user.indptr.astype(np.int64),
            rated=by_user.indices.astype(np.uint32),
            compared_by_user=compared[by_user.data],
            votes_by_user=votes[by_user.data],
            member_starts=grouping.members.indptr,
            members=grouping.members.indices,
            groups=np.where(unrestricted, NO_GROUP, grouping.serving),
            counts=counts,
            shrinkage=self.shrinkage,
        )
        key = self.similarity, self.centred, self.shrinkage
        table = fold.cached(key, lambda: Table.of(neighbourhood))
        return FilterModel(neighbourhood, biases, self.damping, table)

    def restore(self, state: State, registry: Components) -> Model:
        return FilterModel.from_state(state)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        return 4.0 * float(fold.activity @ fold.activity)

    def _centres(self, fold: Fold, votes: Floats) -> Floats | float:
        if self.similarity == "cosine":
            return 0.0
        codes = fold.items if self.similarity == "pearson" else fold.users
        return (np.bincount(codes, votes) / np.maximum(np.bincount(codes), 1))[codes]


@dataclass(frozen=True)
class FilterModel(Stateful):
    """Saved as the ratings alone: any similarity can be computed from them when it is needed."""

    holds = "ratings"

    neighbourhood: Neighbourhood
    biases: BiasModel | None
    damping: float
    table: Table | None = None

    def state(self) -> State:
        return super().state() | {"table": None}

    def predict(self, pairs: Pairs) -> Floats:
        order: Ints = np.lexsort((pairs.items, self.neighbourhood.groups[pairs.items]))
        means = np.empty(len(pairs))
        table = self.table or Table.empty(self.neighbourhood)
        means[order] = weighted_means(
            self.neighbourhood, table, pairs.users[order], pairs.items[order], self.damping
        )
        return means + self.biases.predict(pairs) if self.biases else means

    def explain(self, user: int, item: int) -> pd.DataFrame:
        """The neighbours behind one prediction, most similar first."""
        rows, similarities = neighbours_of(self.neighbourhood, user, item)
        items, ratings = self.neighbourhood.rated[rows], self.neighbourhood.votes_by_user[rows]
        if self.biases:
            ratings = ratings + self.biases.predict(Pairs(np.full(len(items), user), items))
        table = pd.DataFrame(
            {"item": items.astype(int), "similarity": similarities, "rating": ratings.round(9)}
        )
        return table.sort_values("similarity", ascending=False, kind="stable", ignore_index=True)
