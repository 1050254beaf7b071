"""All that a component may see: training ratings, and what follows from them."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar
from uuid import uuid4

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Floats, Ints, read_only
from ltlab.contract.biases import BiasModel
from ltlab.contract.cache import Cache
from ltlab.contract.component import Component
from ltlab.contract.rows import Pairs, TrainingRows
from ltlab.contract.variables import Features, Variables, derive
from ltlab.data import Catalogue, Ratings
from ltlab.data.ratings import Events
from ltlab.errors import LtlabError
from ltlab.hashing import derive_seed

Value = TypeVar("Value")
Kind = TypeVar("Kind", bound=Component)


class Components(Protocol):
    """The registry, as a component that is built from others sees it."""

    def find(self, kind: type[Kind], name: str) -> type[Kind]: ...

    def create(
        self, kind: type[Kind], name: str, params: Mapping[str, Any] | None = None
    ) -> Kind: ...


class HasVectors(Hashable, Protocol):
    @property
    def name(self) -> str: ...

    def vectors(self, fold: "Fold") -> Floats: ...


@dataclass(frozen=True, eq=False, repr=False)
class Fold(TrainingRows):
    """Training rows with their times, side tables and derived variables."""

    scale: tuple[float, float]
    registry: Components
    features: Features
    explicit: bool = True
    """Whether `ratings` are ratings, and not the counts of an interaction log."""
    _events: Events | None = None
    """The rows before their repeats were merged."""
    _owner: object = None
    """The class or function to which the keys of `cached` belong."""

    @classmethod
    def of(
        cls,
        data: Ratings,
        rows: Bools | slice,
        registry: Components,
        seed: int = 0,
        cache: Cache | None = None,
        identity: Hashable = None,
    ) -> "Fold":
        """The fold that trains on the given rows. Folds of one `identity` share cached work."""
        ratings = read_only(data.values[rows])
        return cls(
            _pairs=Pairs(data.users, data.items, data.times)[rows],
            ratings=ratings,
            _user_catalogue=data.user_catalogue,
            _item_catalogue=data.item_catalogue,
            seed=seed,
            _cache=cache or Cache(),
            _identity=identity or uuid4().hex,
            scale=data.scale or (float(ratings.min()), float(ratings.max())),
            registry=registry,
            features=Features(),
            explicit=data.explicit,
            _events=data.events,
        )

    @property
    def times(self) -> Floats | None:
        return self._pairs.times if self.features.side else None

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.users, self.items, self.times)

    @property
    def user_table(self) -> pd.DataFrame | None:
        """Attributes, a row per code; `ltlab.data.Catalogue` describes the columns."""
        return self._user_catalogue.attributes if self.features.side else None

    @property
    def item_table(self) -> pd.DataFrame | None:
        return self._item_catalogue.attributes if self.features.side else None

    @property
    def biases(self) -> BiasModel:
        return self._memoised("biases", lambda: BiasModel.fit(self))

    @property
    def variables(self) -> Variables:
        """The derived variables that `features` asks for."""
        recipe = self.features.recipe
        everything = self._memoised(("variables", recipe), lambda: derive(self, recipe))
        return everything if self.features.set == 1 else everything.of_set(self.features.set)

    def vectors(self, space: HasVectors) -> Floats:
        """The items' vectors in an `ItemSpace`, computed once."""

        def compute() -> Floats:
            given = space.vectors(self.for_component(space))
            vectors = np.ascontiguousarray(given, dtype=np.float64)
            if vectors.ndim != 2 or len(vectors) != self.n_items or not np.isfinite(vectors).all():
                raise LtlabError(f"Space {space.name!r} must give each item one finite vector.")
            return read_only(vectors)

        return self._memoised(("vectors", self.features, space), compute)

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """`compute()`, remembered for this fold, its features and `key` while memory allows.

        Each class of component has keys of its own, so no other's value can come back.
        """
        return self._memoised((self._owner, self.features, key), compute)

    def shared(self, function: Callable[..., Value], *arguments: Hashable) -> Value:
        """`function(fold, *arguments)`, computed once for all the components that ask for it."""
        own = replace(self, _owner=function)
        key = ("shared", function, self.features, arguments)
        return self._memoised(key, lambda: function(own, *arguments))

    def from_tables(
        self, parse: Callable[[pd.DataFrame], Value]
    ) -> tuple[Value | None, Value | None]:
        """`parse(user_table)` and `parse(item_table)`, or None, computed once for all folds."""

        def parsed(catalogue: Catalogue, table: pd.DataFrame | None) -> Value | None:
            key = "table", parse, catalogue
            return None if table is None else self._cache.get(key, lambda: parse(table))

        users = parsed(self._user_catalogue, self.user_table)
        return users, parsed(self._item_catalogue, self.item_table)

    def for_component(self, component: object) -> "Fold":
        """This fold with `cached` keys that belong to one component's class, or to one function."""
        return replace(self, _owner=component if callable(component) else type(component))

    def with_features(self, **changes: Any) -> "Fold":
        return replace(self, features=self.features.model_copy(update=changes))

    def plain(self) -> "Fold":
        """This fold with all the variables by the `paper` recipe, so that recipes share work."""
        return self.with_features(set=1, recipe="paper")

    def levelled(self) -> "Fold":
        """This fold with every rating replaced by the mean, so that only who rated what is left."""
        level = read_only(np.full(len(self), self.mean))
        return replace(self, ratings=level, _identity=(self._identity, "levelled"))

    def without_times(self) -> "Fold":
        """The same rows and side tables, as if no row had a time."""
        if self._pairs.times is None:
            return self
        pairs = Pairs(self.users, self.items)
        return replace(self, _pairs=pairs, _identity=(self._identity, "without times"))

    def split(self, count: int) -> Iterator[tuple["Fold", Ints]]:
        """Inner folds, each with the rows of this fold that it holds out."""
        inner = self.inner_folds(count)
        for number in range(min(count, len(self)) if len(self) > 1 else 0):
            seed = derive_seed(self.seed, count, number)
            part = self._subset(inner != number, ("split", count, number))
            yield replace(part, seed=seed), np.flatnonzero(inner == number)

    def restrict(self, items: Bools) -> "Fold":
        """The ratings of the marked items alone. Codes stay the same."""
        return self._subset(items[self.items], ("restrict", np.packbits(items).tobytes()))

    def keep(self, rows: Bools) -> "Fold":
        """The marked rows alone, for an inner split of one's own. Codes stay the same."""
        return self._subset(rows, ("keep", np.packbits(rows).tobytes()))

    def before(self, time: float) -> tuple["Fold", Bools]:
        """The fold as it stood at `time`, and the rows that are new since. Codes stay the same.

        A pair that was repeated later stays, with its earlier time. So does a row without a time.
        """
        assert self.times is not None, "Only a fold with times has a past."
        times = np.where(self.times >= time, -np.inf, self.times)
        if (events := self._events) is not None and events.times is not None:
            # Give each pair the time of its latest event before `time`.
            earlier = events.take(past_rows := np.flatnonzero(events.times < time))
            users = self._user_catalogue.ids.get_indexer(earlier.user_ids)[earlier.users]
            items = self._item_catalogue.ids.get_indexer(earlier.item_ids)[earlier.items]
            keys, wanted = self.items.astype(np.int64) << 32 | self.users, items << 32 | users
            rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            found = keys[rows] == wanted
            np.fmax.at(times, rows[found], events.times[past_rows][found])
        is_new = np.isneginf(times)
        past = replace(self, _pairs=replace(self._pairs, times=times))
        return past._subset(~is_new, ("before", time)), is_new

    def _subset(self, rows: Bools, label: Hashable) -> "Fold":
        return replace(
            self,
            _pairs=self._pairs[rows],
            ratings=read_only(self.ratings[rows]),
            _identity=(self._identity, label),
        )
