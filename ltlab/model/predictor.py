"""Predictions and recommendations, in the user's own ids."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltlab.arrays import Ints
from ltlab.contract.grouping import NO_GROUP
from ltlab.contract.rows import Pairs
from ltlab.data import DataOptions, Ratings, read_pairs
from ltlab.engine.lists import reasons_for
from ltlab.engine.pipeline import Predictions
from ltlab.engine.registry import Registry
from ltlab.model.ids import Id, tidy
from ltlab.model.lists import ListMaker
from ltlab.model.parts import Parts
from ltlab.model.recipe import Recipe
from ltlab.model.scoring import scores_of_pairs
from ltlab.settings.checking import checked
from ltlab.splits import codes_in


@dataclass(frozen=True)
class Explanation:
    user: str
    item: str
    title: str | None
    prediction: float
    fallback: bool
    rating: float | None
    """The user's own rating of the item, if the model's study has one. It was trained on it."""
    group: pd.DataFrame
    """The items that trained the item's model or lent to its score, most rated first."""
    evidence: pd.DataFrame | None
    """What the model offers, such as a filter's neighbours and their similarities."""


@dataclass(frozen=True, eq=False, repr=False)
class Predictor(ListMaker):
    """A fitted model. Unknown users and items are treated like those with no rating."""

    read_ratings: Callable[[], Ratings] | None = None
    """For `explain` to show the original rating, which the model itself need not hold."""

    @classmethod
    def of(cls, data: Ratings, recipe: Recipe, registry: Registry) -> "Predictor":
        """A model that is fitted to `data` when it is first asked."""
        parts = Parts(recipe, registry, data)
        return cls(parts, *parts.training.catalogues, lambda: data)

    def predict(self, pairs: pd.DataFrame | str | Path, **options: Any) -> pd.DataFrame:
        """`user`, `item`, `prediction` and `fallback`, a row for each pair in the same order.

        A DataFrame keeps its index. A ranking model predicts the score that its lists go by.
        `options` are `columns`, `encoding`, `dates`, `sheet` and `not_rated`, as for ratings.
        """
        reading = checked(DataOptions, options)
        if isinstance(pairs, pd.DataFrame) and not len(pairs):
            return self.predict(pd.DataFrame({"user": ["-"], "item": ["-"]})).iloc[:0]
        table = read_pairs(pairs, reading.columns, reading, **self.parts.recipe.times)
        times = table["time"].to_numpy(np.float64) if "time" in table else None
        users, items = codes_in(self.users, table["user"]), codes_in(self.items, table["item"])
        found = self._predict(Pairs(users, items, times))
        return table[["user", "item"]].assign(prediction=found.values, fallback=found.fallback)

    def explain(self, user: Id, item: Id) -> Explanation:
        """One prediction, with the original rating, the item's group and the model's evidence."""
        user, item = tidy(user), tidy(item)
        pair = Pairs(self._user_codes.of([user]), self._item_codes.of([item]))
        predicted = self._predict(pair)
        members, evidence = self._evidence(int(pair.users[0]), int(pair.items[0]))
        if evidence is not None and "item" in evidence:
            listing = self._listing(evidence.pop("item").to_numpy(np.int64))
            evidence = pd.DataFrame(listing).join(evidence)
        members = members[np.argsort(-self._popularity[members], kind="stable")]
        title = None if self.titles is None else self.titles[pair.items[0]]
        return Explanation(
            user=user,
            item=item,
            title=None if pd.isna(title) else title,
            prediction=float(predicted.values[0]),
            fallback=bool(predicted.fallback[0]),
            rating=self._original_rating(pair),
            group=pd.DataFrame(self._listing(members)),
            evidence=evidence,
        )

    def _predict(self, pairs: Pairs) -> Predictions:
        if self.predicts_ratings:
            return self.parts.pipeline.predict(pairs)
        return scores_of_pairs(self.parts.recommender, self.parts.histories, pairs)

    def _evidence(self, user: int, item: int) -> tuple[Ints, pd.DataFrame | None]:
        """The item's group, and the model's own evidence."""
        if not self.predicts_ratings:
            history = self.parts.histories[user : user + 1]
            (found,) = reasons_for(self.parts.recommender, history, np.array([item]))
            return found.lenders, pd.DataFrame({"item": found.history, "adds": found.raised_by})
        pipeline = self.parts.pipeline
        group = pipeline.grouping.serving[item]
        members = np.empty(0, np.int32) if group == NO_GROUP else pipeline.grouping.items_of(group)
        explain = getattr(pipeline.model, "explain", None)
        return members, explain(user, item) if explain else None

    def _original_rating(self, pair: Pairs) -> float | None:
        if not (self.predicts_ratings and self.read_ratings):
            return None
        data = self.read_ratings()  # Its codes are the model's, which only adds more.
        own = data.values[(data.users == pair.users[0]) & (data.items == pair.items[0])]
        return float(own[0]) if len(own) else None
