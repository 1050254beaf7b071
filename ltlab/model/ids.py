"""From the ids and histories that a caller gives to a model's codes."""

import csv
import unicodedata
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ltlab.arrays import Floats, Ints
from ltlab.data import Catalogue, read_pairs
from ltlab.engine.lists import Histories
from ltlab.errors import LtlabError

Id = str | int
Ids = Id | Iterable[Id]
History: TypeAlias = Ids | Mapping[Id, Ids] | pd.DataFrame


class Codes:
    """Looks up a few ids in a time that does not grow with the catalogue."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.ids: list[str] = catalogue.ids.tolist()
        self._codes = {id: code for code, id in enumerate(self.ids)}
        self.unknown = len(catalogue) - 1

    def of(self, ids: Iterable[str]) -> Ints:
        return np.array([self._codes.get(id, self.unknown) for id in ids], np.int32)


class Audience(NamedTuple):
    """Those who get a list, each with a history."""

    ids: pd.Index
    codes: Ints
    """Each one's user code. A visitor has that of an unknown user."""
    histories: Histories
    unknown_items: list[str]
    """Left out of the histories."""


def tidy(id: object) -> str:
    """An id as text, normalised as the readers of data files do it."""
    if not isinstance(id, str):
        if isinstance(id, Iterable) or pd.isna(id):
            raise LtlabError(f"An id is text or a number, not {id!r:.60}.")
        if isinstance(id, Real) and id % 1 == 0:
            id = int(id)  # type: ignore[call-overload]
    return unicodedata.normalize("NFC", str(id).strip())


def tidy_all(ids: Any) -> list[str]:
    """One id or many, as a list."""
    if isinstance(ids, pd.DataFrame | Mapping | bytes):
        raise LtlabError(f"Give an id or a list of ids, not a {type(ids).__name__}.")
    is_many = isinstance(ids, Iterable) and not isinstance(ids, str)
    return [tidy(id) for id in (ids if is_many else [ids])]


def history_items(history: Any, items: Codes) -> list[str]:
    """A list of items. Text that is not one item's id is read as a line of CSV."""
    if isinstance(history, str) and items.of([tidy(history)])[0] == items.unknown:
        history = next(csv.reader([" ".join(history.splitlines())], skipinitialspace=True))
    return [id for id in tidy_all(history) if id]


def visitors_in(table: pd.DataFrame, users: Codes, items: Codes, **reading: Any) -> Audience:
    """From a table of user, item and perhaps time. Its users are only labels."""
    table = read_pairs(table, **reading)
    if "amount" in table:  # A return is no part of a history.
        table = table[~(table["amount"] <= 0)]
    rows, ids = pd.factorize(table["user"])
    times = table["time"].to_numpy(np.float64) if "time" in table else None
    found = _histories(rows, table["item"].tolist(), times, len(ids), items)
    return Audience(pd.Index(ids, dtype=str), np.full(len(ids), users.unknown, np.int32), *found)


def visitors_with(ids: list[str], baskets: Iterable[Ids], users: Codes, items: Codes) -> Audience:
    """From a list of items for each of `ids`, which are only labels."""
    lists = [history_items(basket, items) for basket in baskets]
    rows = np.repeat(np.arange(len(ids)), [len(one) for one in lists])
    found = _histories(rows, [id for one in lists for id in one], None, len(ids), items)
    return Audience(pd.Index(ids, dtype=str), np.full(len(ids), users.unknown, np.int32), *found)


def _histories(
    rows: Ints, listed: list[str], times: Floats | None, count: int, items: Codes
) -> tuple[Histories, list[str]]:
    """The histories of `count` visitors, and the unknown items that they leave out."""
    codes = items.of(listed)
    known = codes != items.unknown
    times = None if times is None else times[known]
    unknown = dict.fromkeys(listed[row] for row in np.flatnonzero(~known))
    return Histories.from_rows(rows[known], codes[known], times, count), list(unknown)
