"""All that a component may see: training ratings, and what follows from them."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

import numpy as np
import pandas as pd
from scipy import sparse

from ltlab.arrays import Bools, Floats, Hashes, Ints, read_only, starts_of
from ltlab.data import Catalogue, Ratings
from ltlab.data.splits import stratified_folds
from ltlab.errors import LtlabError
from ltlab.hashing import derive_seed, mix
from ltlab.plugin.biases import BiasModel
from ltlab.plugin.cache import Cache
from ltlab.plugin.variables import Features, Variables, derive

if TYPE_CHECKING:
    from ltlab.plugin.components import ItemSpace
    from ltlab.plugin.registry import Registry

Value = TypeVar("Value")


@dataclass(frozen=True)
class Pairs:
    """What to predict: user codes, item codes and, if known, times (NaN where one is not)."""

    users: Ints
    items: Ints
    times: Floats | None = None

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Pairs":
        times = None if self.times is None else read_only(self.times[rows])
        return Pairs(read_only(self.users[rows]), read_only(self.items[rows]), times)


@dataclass(frozen=True, eq=False, repr=False)
class Fold:
    """Training ratings as read-only arrays, sorted by item and then user.

    Users and items are int32 codes below `n_users` and `n_items`. Some codes have no rating here.
    """

    _pairs: Pairs
    ratings: Floats
    _user_catalogue: Catalogue
    _item_catalogue: Catalogue
    scale: tuple[float, float]
    seed: int
    registry: "Registry"
    features: Features
    _cache: Cache
    _identity: Hashable

    @classmethod
    def of(
        cls,
        data: Ratings,
        rows: Bools | slice,
        registry: "Registry",
        seed: int = 0,
        cache: Cache | None = None,
        identity: Hashable = None,
    ) -> "Fold":
        """The fold that trains on the given rows. Folds of one `identity` share cached work."""
        ratings = read_only(data.values[rows])
        return cls(
            Pairs(data.users, data.items, data.times)[rows],
            ratings,
            data.user_catalogue,
            data.item_catalogue,
            data.scale or (float(ratings.min()), float(ratings.max())),
            seed,
            registry,
            Features(),
            cache or Cache(),
            identity or uuid4().hex,
        )

    def __len__(self) -> int:
        return len(self.ratings)

    @property
    def users(self) -> Ints:
        return self._pairs.users

    @property
    def items(self) -> Ints:
        return self._pairs.items

    @property
    def times(self) -> Floats | None:
        return self._pairs.times if self.features.side else None

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.users, self.items, self.times)

    @property
    def n_users(self) -> int:
        return len(self._user_catalogue)

    @property
    def n_items(self) -> int:
        return len(self._item_catalogue)

    @property
    def user_table(self) -> pd.DataFrame | None:
        """Attributes, a row per code; `ltlab.data.Catalogue` describes the columns."""
        return self._user_catalogue.attributes if self.features.side else None

    @property
    def item_table(self) -> pd.DataFrame | None:
        return self._item_catalogue.attributes if self.features.side else None

    @property
    def user_hashes(self) -> Hashes:
        return self._shared("user hashes", lambda: self._seeded(self._user_catalogue))

    @property
    def item_hashes(self) -> Hashes:
        """A hash of the seed and each id, for breaking ties."""
        return self._shared("item hashes", lambda: self._seeded(self._item_catalogue))

    @property
    def mean(self) -> float:
        return self._shared("mean", lambda: float(self.ratings.mean()))

    @property
    def popularity(self) -> Ints:
        """Each item's number of ratings."""
        return self._shared("popularity", lambda: _counts(self.items, self.n_items))

    @property
    def activity(self) -> Ints:
        """Each user's number of ratings."""
        return self._shared("activity", lambda: _counts(self.users, self.n_users))

    @property
    def item_starts(self) -> Ints:
        """Item i's ratings are the rows from `item_starts[i]` up to `item_starts[i + 1]`."""
        return self._shared("item starts", lambda: read_only(starts_of(self.popularity)))

    def matrix(self, values: Floats | None = None) -> sparse.csr_array:
        """An items × users matrix of the ratings, or of another value for each training row."""
        entries = self.ratings if values is None else values
        return sparse.csr_array(
            (entries, self.users, self.item_starts.astype(np.int32)), (self.n_items, self.n_users)
        )

    @property
    def biases(self) -> BiasModel:
        return self._shared("biases", lambda: BiasModel.fit(self))

    @property
    def variables(self) -> Variables:
        """The derived variables that `features` asks for."""
        everything = self._shared(("variables", self.features.recipe), lambda: derive(self))
        return everything if self.features.set == 1 else everything.of_set(self.features.set)

    def vectors(self, space: "ItemSpace") -> Floats:
        """The items' vectors in a space, computed once."""

        def compute() -> Floats:
            vectors = np.ascontiguousarray(space.vectors(self), dtype=np.float64)
            if vectors.ndim != 2 or len(vectors) != self.n_items or not np.isfinite(vectors).all():
                raise LtlabError(f"Space {space.name!r} must give each item one finite vector.")
            return read_only(vectors)

        return self.cached(space, compute)

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """`compute()`, remembered for this fold, its features and `key` while memory allows."""
        return self._shared((self.features, key), compute)

    def with_features(self, **changes: Any) -> "Fold":
        return replace(self, features=self.features.model_copy(update=changes))

    def plain(self) -> "Fold":
        """With all the variables by the `paper` recipe: for work that no recipe should repeat."""
        return self.with_features(set=1, recipe="paper")

    def levelled(self) -> "Fold":
        """The same pairs, as if every rating were the mean."""
        level = read_only(np.full(len(self), self.mean))
        return replace(self, ratings=level, _identity=(self._identity, "levelled"))

    def inner_folds(self, count: int) -> Ints:
        """Each row's number among `count` inner folds, stratified by item."""
        hashes = mix(self.user_hashes[self.users], self.item_hashes[self.items])
        return stratified_folds(self.items, hashes, count)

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

    def _subset(self, rows: Bools, label: Hashable) -> "Fold":
        return replace(
            self,
            _pairs=self._pairs[rows],
            ratings=read_only(self.ratings[rows]),
            _identity=(self._identity, label),
        )

    def _seeded(self, catalogue: Catalogue) -> Hashes:
        return read_only(mix(catalogue.hashes, self.seed))

    def _shared(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        return self._cache.get((self._identity, key), compute)


def _counts(codes: Ints, size: int) -> Ints:
    return read_only(np.bincount(codes, minlength=size))
