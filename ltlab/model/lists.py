"""Top-N lists and similar items, in the user's own ids."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Ints
from ltlab.contract.rows import Pairs
from ltlab.data import Catalogue
from ltlab.engine.lists import NO_ITEM, Histories, TopLists, reasons_for
from ltlab.errors import LtlabError
from ltlab.model.ids import (
    Audience,
    Codes,
    History,
    Id,
    Ids,
    history_items,
    tidy_all,
    visitors_in,
    visitors_with,
)
from ltlab.model.listed import USUAL_TOP
from ltlab.model.parts import Parts
from ltlab.model.recipe import PREDICTIONS
from ltlab.model.scoring import lists_by_rating

REASONS_SHOWN = 3


@dataclass(frozen=True, eq=False, repr=False)
class ListMaker:
    """The part of a model that recommends."""

    parts: Parts
    users: Catalogue
    items: Catalogue

    @property
    def predicts_ratings(self) -> bool:
        return PREDICTIONS in self.parts.recipe.candidates

    @cached_property
    def titles(self) -> Any:
        """An array with each item's title, or None."""
        table = self.items.attributes
        return table["title"].array if table is not None and "title" in table else None

    def recommend(
        self,
        user: Ids | None = None,
        top: int = USUAL_TOP,
        tail: bool = False,
        *,
        all: bool = False,
        history: History | None = None,
        by: str = "score",
        reasons: bool = False,
        exclude: Ids = (),
    ) -> pd.DataFrame:
        """The best unseen items: `user`, `rank`, `item`, `score` and more, a row for each.

        Args:
            user: One id or many. An unknown one gets a newcomer's list, marked `new_user`.
            tail: List only items from the study's tail.
            all: In place of `user`, everyone with a history.
            history: The items that a visitor has, or the basket of one `user`. For many visitors,
                a dict of such lists or a DataFrame of user, item and perhaps time. Items that the
                model does not know are left out, and named in `attrs["unknown_items"]`.
            by: "rating" orders by the predicted rating alone.
            reasons: Add the user's items that raised each score, and those it borrowed from.
            exclude: Items never to list, such as those that are out of stock.
        """
        audience = self._audience(user, all, history)
        return self.lists_for(audience, top, tail, by, reasons, exclude)[0]

    def lists_for(
        self,
        audience: Audience,
        top: int = USUAL_TOP,
        tail: bool = False,
        by: str = "score",
        reasons: bool = False,
        exclude: Ids = (),
    ) -> tuple[pd.DataFrame, Ints]:
        """The table of `recommend`, and for each of its rows the place in `audience`."""
        self._check_order(by, reasons)
        count, eligible, histories = _count(top), self._eligible(tail, exclude), audience.histories
        if by == "rating":
            rated = (self._popularity > 0) & (True if eligible is None else eligible)
            found = lists_by_rating(self.parts.pipeline, audience.codes, histories, count, rated)
        else:
            found = self.parts.recommender.lists(histories, count, eligible)

        rows, ranks, items, scores = _rows_of(found)
        columns = {"user": audience.ids.take(rows), "rank": ranks}
        columns |= self._listing(items) | {"score": scores}
        if self.predicts_ratings:
            predicted = self.parts.ratings_beside(Pairs(audience.codes[rows], items), ranks - 1)
            columns |= {"prediction": predicted.values, "fallback": predicted.fallback}
        columns["new_user"] = (np.diff(histories.starts) == 0)[rows]
        if reasons:
            columns |= self._reasons(histories, found)
        table = pd.DataFrame(columns, copy=False)
        if audience.unknown_items:
            table.attrs["unknown_items"] = audience.unknown_items
        return table, rows

    def similar(
        self,
        item: Ids | None = None,
        top: int = 10,
        tail: bool = False,
        *,
        all: bool = False,
        exclude: Ids = (),
    ) -> pd.DataFrame:
        """The items that go with one item, many or `all`: `item`, `rank`, `similar`, `score`.

        `title` and `ratings` describe the similar item. An unknown item has no rows, and is named
        in the result's `attrs["unknown_items"]`.
        """
        if (item is not None) == all:
            raise LtlabError("Ask for either an item or all.")
        unknown, none = [], self._item_codes.unknown
        codes = np.arange(none)
        if item is not None:
            codes = self._item_codes.of(ids := tidy_all(item))
            unknown = [id for id, code in zip(ids, codes, strict=True) if code == none]
            codes = codes[codes != none]
        eligible = self._eligible(tail, exclude)
        found = self.parts.recommender.similar(codes, _count(top), eligible)
        rows, ranks, items, scores = _rows_of(found)
        columns = {"item": self.items.ids.take(codes[rows]), "rank": ranks}
        table = pd.DataFrame(columns | self._listing(items, "similar") | {"score": scores})
        if unknown:
            table.attrs["unknown_items"] = unknown
        return table

    def describe_item(self, item: str) -> str:
        """Its title and id, for a person to read."""
        title = None if self.titles is None else self.titles[self._item_codes.of([item])[0]]
        return item if pd.isna(title) else f"{title} ({item})"

    def with_baskets(self, users: Ids, baskets: Iterable[Ids]) -> Audience:
        """The users, each with a basket of items added to those that the model knows of."""
        codes = self._user_codes.of(ids := tidy_all(users))
        found = visitors_with(ids, baskets, self._user_codes, self._item_codes)
        histories = self.parts.histories[codes].joined(found.histories)
        return found._replace(codes=codes, histories=histories)

    def _eligible(self, tail: bool, exclude: Ids) -> Bools | None:
        excluded = self._item_codes.of(history_items(exclude, self._item_codes))
        if not tail and not len(excluded):
            return None
        eligible = self._popularity <= (self.parts.recipe.tail_limit if tail else np.inf)
        eligible[excluded] = False
        return eligible

    def _check_order(self, by: str, reasons: bool) -> None:
        if by not in ("score", "rating"):
            raise LtlabError(f"--by takes score or rating, not {by!r}.")
        if by == "rating" and not self.predicts_ratings:
            raise LtlabError("--by rating needs a rating study, and this is a ranking study's.")
        if by == "rating" and reasons:
            raise LtlabError(
                "--reasons explains the ranker's scores, so it cannot go with --by rating."
            )

    def _audience(self, user: Ids | None, everyone: bool, history: History | None) -> Audience:
        if isinstance(user, Id) and not (
            everyone or history is None or isinstance(history, Mapping | pd.DataFrame)
        ):
            return self.with_baskets(user, [history])
        if (user is not None) + everyone + (history is not None) != 1:
            raise LtlabError("Ask for a user, a history, one user with a history, or all.")
        lookups = self._user_codes, self._item_codes
        if isinstance(history, pd.DataFrame):
            return visitors_in(history, *lookups, **self.parts.recipe.times)
        if history is not None:
            baskets = history if isinstance(history, Mapping) else {"": history}
            return visitors_with(tidy_all(list(baskets)), baskets.values(), *lookups)
        if everyone:
            codes = np.flatnonzero(np.diff(self.parts.histories.starts)).astype(np.int32)
            ids = self.users.ids.take(codes)
        else:
            codes = self._user_codes.of(given := tidy_all(user))
            ids = pd.Index(given, dtype=str)
        return Audience(ids, codes, self.parts.histories[codes], [])

    def _reasons(self, histories: Histories, found: TopLists) -> dict[str, Any]:
        reasons = [
            one
            for row, items in enumerate(found.items)
            if items[0] != NO_ITEM
            for one in reasons_for(
                self.parts.recommender, histories[row : row + 1], items[items != NO_ITEM]
            )
        ]

        def ids(lists: list[Ints]) -> pd.Series:
            shown = [[self._item_codes.ids[code] for code in one[:REASONS_SHOWN]] for one in lists]
            return pd.Series(shown, dtype=object)

        return {
            "because": ids([one.history for one in reasons]),
            "weight": np.array([one.weight for one in reasons]),
            "borrowed": np.array([one.borrowed for one in reasons]),
            "borrowed_from": ids([one.lenders for one in reasons]),
        }

    def _listing(self, codes: Ints, heading: str = "item") -> dict[str, Any]:
        titles = {} if self.titles is None else {"title": self.titles.take(codes)}
        return {heading: self.items.ids.take(codes), **titles, "ratings": self._popularity[codes]}

    @property
    def _popularity(self) -> Ints:
        parts = self.parts
        return (parts.pipeline.fold if self.predicts_ratings else parts.recommender).popularity

    @cached_property
    def _user_codes(self) -> Codes:
        return Codes(self.users)

    @cached_property
    def _item_codes(self) -> Codes:
        return Codes(self.items)


def _count(top: Any) -> int:
    if not isinstance(top, Integral) or top < 1:
        raise LtlabError(f"--top must be a whole number of at least 1, not {top!r}.")
    return int(top)


def _rows_of(found: TopLists) -> tuple[Ints, Ints, Ints, Any]:
    """Each listed item's list, its rank from 1, its code and its score."""
    listed: Bools = found.items != NO_ITEM
    rows, places = listed.nonzero()
    return rows, places + 1, found.items[listed], found.scores[listed].astype(np.float64)
