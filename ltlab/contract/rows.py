"""Training rows with their counts, and the pairs that a model is asked about."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import sparse

from ltlab.arrays import Bools, Floats, Hashes, Ints, read_only, starts_of
from ltlab.contract.cache import Cache
from ltlab.data import Catalogue
from ltlab.hashing import mix, stratified_folds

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
class TrainingRows:
    """Training ratings as read-only arrays, sorted by item and then user.

    Users and items are int32 codes below `n_users` and `n_items`. Some codes have no rating here.
    """

    _pairs: Pairs
    ratings: Floats
    _user_catalogue: Catalogue
    _item_catalogue: Catalogue
    seed: int
    _cache: Cache
    _identity: Hashable
    """Equal for the same rows, and only for those."""

    def __len__(self) -> int:
        return len(self.ratings)

    @property
    def users(self) -> Ints:
        return self._pairs.users

    @property
    def items(self) -> Ints:
        return self._pairs.items

    @property
    def n_users(self) -> int:
        return len(self._user_catalogue)

    @property
    def n_items(self) -> int:
        return len(self._item_catalogue)

    @property
    def user_hashes(self) -> Hashes:
        return self._memoised("user hashes", lambda: self._seeded(self._user_catalogue))

    @property
    def item_hashes(self) -> Hashes:
        """A hash of the seed and each id, for breaking ties."""
        return self._memoised("item hashes", lambda: self._seeded(self._item_catalogue))

    @property
    def mean(self) -> float:
        return self._memoised("mean", lambda: float(self.ratings.mean()))

    @property
    def popularity(self) -> Ints:
        """Each item's number of ratings."""
        return self._memoised("popularity", lambda: _counts(self.items, self.n_items))

    @property
    def activity(self) -> Ints:
        """Each user's number of ratings."""
        return self._memoised("activity", lambda: _counts(self.users, self.n_users))

    @property
    def item_starts(self) -> Ints:
        """Item i's ratings are the rows from `item_starts[i]` up to `item_starts[i + 1]`."""
        return self._memoised("item starts", lambda: read_only(starts_of(self.popularity)))

    def matrix(self, values: Floats | None = None) -> sparse.csr_array:
        """An items × users matrix of the ratings, or of another value for each training row."""
        entries = self.ratings if values is None else values
        return sparse.csr_array(
            (entries, self.users, self.item_starts.astype(np.int32)), (self.n_items, self.n_users)
        )

    def inner_folds(self, count: int) -> Ints:
        """Each row's number among `count` inner folds, stratified by item."""
        hashes = mix(self.user_hashes[self.users], self.item_hashes[self.items])
        return stratified_folds(self.items, hashes, count)

    def _seeded(self, catalogue: Catalogue) -> Hashes:
        return read_only(mix(catalogue.hashes, self.seed))

    def _memoised(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        return self._cache.get((self._identity, key), compute)


def _counts(codes: Ints, size: int) -> Ints:
    return read_only(np.bincount(codes, minlength=size))
