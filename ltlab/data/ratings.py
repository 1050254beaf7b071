"""A clean data set of ratings or interactions."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltlab.arrays import Bools, Floats, Hashes, Ints, renumbered
from ltlab.data.catalogue import Catalogue
from ltlab.hashing import mix


@dataclass(frozen=True, eq=False)
class RowArrays:
    """The four arrays that hold the rows, from the file to the fold."""

    users: Ints
    items: Ints
    values: Floats
    """The rating or, in a log, the count or amount."""
    times: Floats | None
    """Seconds since 1970; NaN where a row has none."""

    def take(self, rows: Ints) -> Self:
        """The rows at these ascending indices. Codes stay the same."""
        if len(rows) == len(self.values):
            return self
        return replace(
            self,
            users=self.users[rows],
            items=self.items[rows],
            values=self.values[rows],
            times=None if self.times is None else self.times[rows],
        )


@dataclass(frozen=True, eq=False)
class Events(RowArrays):
    """Rows in the order of the input, before repeats are merged and the minimums applied."""

    user_ids: pd.Index
    item_ids: pd.Index
    repeats: str = "last"
    """A rule of `DataOptions.repeats`, or "sum" in a log."""
    minimums: tuple[int, int] = (1, 1)
    """The fewest pairs that a user and that an item must have."""

    def if_needed(self, pairs: int) -> "Events | None":
        """These events, or None if a split by time can do with the `pairs` rows made of them."""
        changed = pairs < len(self.values) or max(self.minimums) > 1
        return self if changed and self.times is not None else None


@dataclass(frozen=True, eq=False)
class Ratings(RowArrays):
    """One row per (user, item), sorted by item and then user.

    Codes follow the sorted ids, so no result depends on the order of rows in a file.
    """

    positions: Ints
    """Each row's place in the input, to hand results back in that order."""
    user_catalogue: Catalogue
    item_catalogue: Catalogue
    given_test: Bools | None = None
    """The rows that came from a separate test file."""
    scale: tuple[float, float] | None = None
    """The scale if the user stated one. Otherwise each fold takes it from its training ratings."""
    origin: dict[str, Any] = field(default_factory=dict)
    """Where the data came from, how it was read and what was dropped, as JSON values."""
    explicit: bool = True
    """False for a log of purchases, plays or clicks, where a pair has its latest time."""
    events: Events | None = None
    """The training rows before merging and filtering, where a split by time needs them."""

    @classmethod
    def from_columns(
        cls, users: ArrayLike, items: ArrayLike, values: ArrayLike, times: ArrayLike | None = None
    ) -> "Ratings":
        """Encode columns that are already clean: no gaps and no repeated pair."""
        user_codes, user_ids = pd.factorize(pd.Series(users).astype(str), sort=True)
        item_codes, item_ids = pd.factorize(pd.Series(items).astype(str), sort=True)
        order = np.argsort(item_codes * len(user_ids) + user_codes)
        return cls(
            users=user_codes[order].astype(np.int32),
            items=item_codes[order].astype(np.int32),
            values=np.asarray(values, dtype=np.float64)[order],
            times=None if times is None else np.asarray(times, dtype=np.float64)[order],
            positions=order.astype(np.int32),
            user_catalogue=Catalogue(user_ids),
            item_catalogue=Catalogue(item_ids),
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def item_counts(self) -> Ints:
        return np.bincount(self.items, minlength=len(self.item_catalogue))

    @property
    def value_range(self) -> tuple[float, float]:
        """The stated scale, or else the lowest and the highest value."""
        return self.scale or (float(self.values.min()), float(self.values.max()))

    def take(self, rows: Ints) -> Self:
        """The rows at these ascending indices, as a data set with no test file and no events."""
        positions = self.positions[rows]
        return replace(super().take(rows), positions=positions, given_test=None, events=None)

    def without_unused_ids(self) -> "Ratings":
        """Drop the ids that have no row, and renumber the others."""
        users, has_rows = renumbered(self.users, len(self.user_catalogue))
        user_catalogue = replace(self.user_catalogue, ids=self.user_catalogue.ids[has_rows])
        items, has_rows = renumbered(self.items, len(self.item_catalogue))
        item_catalogue = replace(self.item_catalogue, ids=self.item_catalogue.ids[has_rows])
        data = replace(self, users=users, items=items)
        return replace(data, user_catalogue=user_catalogue, item_catalogue=item_catalogue)

    def as_events(self, chosen: Bools) -> Events:
        """The marked rows, back in the order of the input."""
        by_position = np.full(int(self.positions.max(initial=0)) + 1, -1)
        by_position[self.positions[chosen]] = np.flatnonzero(chosen)
        rows = by_position[by_position >= 0]
        return Events(
            self.users[rows],
            self.items[rows],
            self.values[rows],
            None if self.times is None else self.times[rows],
            self.user_catalogue.ids,
            self.item_catalogue.ids,
        )

    def training_events(self) -> Events:
        """The rows that are not from a test file, unmerged and unfiltered where those were kept."""
        trains = np.ones(len(self), dtype=bool) if self.given_test is None else ~self.given_test
        return self.events or self.as_events(trains)

    def with_tables_of(self, other: "Ratings") -> "Ratings":
        """These rows with the side tables of `other`."""
        return replace(
            self,
            user_catalogue=Catalogue(self.user_catalogue.ids, other.user_catalogue.table),
            item_catalogue=Catalogue(self.item_catalogue.ids, other.item_catalogue.table),
        )

    def pair_hashes(self, seed: int) -> Hashes:
        """A hash of seed, user and item for each row."""
        by_user = mix(self.user_catalogue.hashes, seed)
        return mix(by_user[self.users], self.item_catalogue.hashes[self.items])
