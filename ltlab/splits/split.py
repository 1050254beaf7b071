"""One division of the data into training rows and test rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltlab.arrays import Ints
from ltlab.contract.cache import Cache
from ltlab.contract.fold import Components, Fold
from ltlab.contract.rows import Pairs
from ltlab.data import Catalogue, Ratings
from ltlab.hashing import derive_seed
from ltlab.splits.popularity import Popularity

UNKNOWN = ""
"""The last id of a catalogue that is open to newcomers. It has no rows, and stands for them."""


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """What a model is fitted on."""

    key: str
    """Equal only for the same data, divided in the same way, with the same seed."""
    seed: int
    growth: float
    """How many times a searched fold's rows it has. Parameters that count ratings grow by it."""
    read_train: Callable[[], Ratings]
    """The rows are made on demand, so that many folds need not all be in memory."""
    cache: Cache

    @staticmethod
    def on_all(data: Ratings, seed: int, growth: float) -> "Training":
        """Train on all the data, for the model that is handed over, just as for the holdout."""
        rows = open_to_newcomers(data)
        return Training(uuid4().hex, final_seed(seed), growth, lambda: rows, Cache())

    @property
    def train(self) -> Ratings:
        return self.read_train()

    @property
    def catalogues(self) -> tuple[Catalogue, Catalogue]:
        """The ids behind the fold's user codes and item codes."""
        return self._summary[:2]

    @property
    def item_counts(self) -> Ints:
        """Each item's number of training rows, by the fold's codes."""
        return self._summary[2]

    @cached_property
    def _summary(self) -> tuple[Catalogue, Catalogue, Ints]:
        """What is kept of the rows, since making a window's means merging its repeats again."""
        train = self.train
        return train.user_catalogue, train.item_catalogue, train.item_counts

    def fold(self, registry: Components) -> Fold:
        """The training rows as components see them."""

        def make() -> Fold:
            return Fold.of(self.train, slice(None), registry, self.seed, self.cache, self.key)

        return replace(self.cache.get((self.key, "fold"), make), registry=registry)


@dataclass(frozen=True, eq=False, repr=False)
class Split(Training):
    """Training rows and test rows. The two may have different catalogues."""

    name: str
    number: int
    test: Ratings
    """Its `times` are None unless the user's own test file states them."""
    read_popularity: Callable[[], Popularity]

    @cached_property
    def popularity(self) -> Popularity:
        """The counts that the results are broken down by, in the test catalogue's codes."""
        return self.read_popularity().over(self.test.item_catalogue)

    @property
    def pairs(self) -> Pairs:
        """The test rows in the training rows' codes, without their ratings."""

        def make() -> Pairs:
            test = self.test
            users = _recoding(test.user_catalogue, self.catalogues[0])[test.users]
            return Pairs(users, self._item_codes[test.items], test.times)[:]

        return self.cache.get((self.key, "pairs"), make)

    def by_test_codes(self, by_item: np.ndarray) -> np.ndarray:
        """Reorder an array over the fold's items to follow the test catalogue's codes."""
        return by_item[self._item_codes]

    @cached_property
    def _item_codes(self) -> Ints:
        return _recoding(self.test.item_catalogue, self.catalogues[1])


def final_seed(seed: int) -> int:
    """The seed of the holdout's model, and of the model that is handed over."""
    return derive_seed(seed, "all")


def open_to_newcomers(data: Ratings) -> Ratings:
    """Add codes for the ids that only a side table knows, and a last one for all unknown ids."""

    def widened(catalogue: Catalogue) -> Catalogue:
        ids, table = catalogue.ids, catalogue.table
        described = ids[:0] if table is None else table.index.difference(ids)
        return Catalogue(ids.append([described, pd.Index([UNKNOWN], dtype=ids.dtype)]), table)

    users, items = widened(data.user_catalogue), widened(data.item_catalogue)
    return replace(data, user_catalogue=users, item_catalogue=items)


def codes_in(catalogue: Catalogue, ids: pd.Index | pd.Series | list[str]) -> Ints:
    """The codes of ids in a catalogue that is open to newcomers."""
    text = pa.large_string()
    found = pc.index_in(pa.array(ids, text), value_set=pa.array(catalogue.ids, text))
    return np.array(found.fill_null(len(catalogue) - 1), dtype=np.int32)


def _recoding(own: Catalogue, other: Catalogue) -> Ints:
    return np.arange(len(own), dtype=np.int32) if own is other else codes_in(other, own.ids)
