"""Predictions and recommendations, in the user's own ids."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltlab.arrays import Ints
from ltlab.data import Catalogue, DataOptions, read_pairs
from ltlab.errors import LtlabError
from ltlab.plugin import NO_GROUP, Pairs, Pipeline
from ltlab.settings.checking import checked
from ltlab.splits import codes_in
from ltlab.tasks.rating.lists import top_items


@dataclass(frozen=True)
class Explanation:
    user: str
    item: str
    title: str | None
    prediction: float
    fallback: bool
    rating: float | None
    """The user's own rating of the item, if there is one. The model was trained on it."""
    group: pd.DataFrame
    """The items whose ratings trained the item's model, most rated first."""
    evidence: pd.DataFrame | None
    """What the learner offers, such as a filter's neighbours and their similarities."""


@dataclass(frozen=True, repr=False)
class Predictor:
    """A fitted model. Unknown users and items are treated like those with no rating."""

    pipeline: Pipeline
    users: Catalogue
    items: Catalogue
    tail_limit: int

    def predict(self, pairs: pd.DataFrame | str | Path, **options: Any) -> pd.DataFrame:
        """`user`, `item`, `prediction` and `fallback`, a row for each pair in the same order.

        A DataFrame keeps its index.

        `options` are `columns`, `encoding`, `dates` and `sheet`, as for ratings.
        """
        reading = checked(DataOptions, options)
        if isinstance(pairs, pd.DataFrame) and not len(pairs):
            return self.predict(pd.DataFrame({"user": ["-"], "item": ["-"]})).iloc[:0]
        table = read_pairs(pairs, reading.columns, reading)
        times = table["time"].to_numpy(np.float64) if "time" in table else None
        codes = Pairs(
            codes_in(self.users, table["user"]), codes_in(self.items, table["item"]), times
        )
        predictions = self.pipeline.predict(codes)
        return table[["user", "item"]].assign(
            prediction=predictions.values, fallback=predictions.fallback
        )

    def explain(self, user: str, item: str) -> Explanation:
        """One prediction, with the original rating, the item's group and the learner's evidence."""
        fold, grouping = self.pipeline.fold, self.pipeline.grouping
        user, item = _tidy(user), _tidy(item)
        pair = Pairs(codes_in(self.users, [user]), codes_in(self.items, [item]))
        user_code, item_code = int(pair.users[0]), int(pair.items[0])
        predicted = self.pipeline.predict(pair)
        rows = slice(*fold.item_starts[item_code : item_code + 2])
        own = fold.ratings[rows][fold.users[rows] == user_code]
        group = grouping.serving[item_code]
        members = np.empty(0, np.int32) if group == NO_GROUP else grouping.items_of(group)

        evidence = None
        if explain := getattr(self.pipeline.model, "explain", None):
            evidence = explain(user_code, item_code)
            if "item" in evidence:
                evidence = self._listing(evidence.pop("item").to_numpy()).join(evidence)
        title = self._listing(pair.items).get("title", [None])[0]
        return Explanation(
            user=user,
            item=item,
            title=None if pd.isna(title) else title,
            prediction=float(predicted.values[0]),
            fallback=bool(predicted.fallback[0]),
            rating=float(own[0]) if len(own) else None,
            group=self._listing(members[np.argsort(-fold.popularity[members], kind="stable")]),
            evidence=evidence,
        )

    def recommend(self, user: str, top: int = 10, tail: bool = False) -> pd.DataFrame:
        """The best of the rated items that the user has not rated; with `tail`, of the tail's."""
        if top < 1:
            raise LtlabError(f"--top must be at least 1, not {top}.")
        popularity = self.pipeline.fold.popularity
        eligible = (popularity > 0) & ((popularity <= self.tail_limit) | (not tail))
        user_code = codes_in(self.users, [_tidy(user)])
        (items,) = top_items(self.pipeline, user_code, np.flatnonzero(eligible), top)
        predictions = self.pipeline.predict(Pairs(np.repeat(user_code, len(items)), items))
        return self._listing(items).assign(
            prediction=predictions.values, fallback=predictions.fallback
        )

    def _listing(self, codes: Ints) -> pd.DataFrame:
        listing = pd.DataFrame({"item": self.items.ids[codes]})
        if (attributes := self.items.attributes) is not None and "title" in attributes:
            listing["title"] = attributes["title"].array[codes]
        return listing.assign(ratings=self.pipeline.fold.popularity[codes])


def _tidy(id: object) -> str:
    """As the readers leave an id."""
    return unicodedata.normalize("NFC", str(id).strip())
