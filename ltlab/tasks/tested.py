"""The test rows of several splits, joined, and the items that they test."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Ints
from ltlab.contract.fold import Fold
from ltlab.contract.rows import Pairs
from ltlab.splits import Split
from ltlab.splits.popularity import bucket_limits, bucket_of


class Tested:
    """The test rows and tested items of some splits, worked out once for all candidates.

    `items` has a line for each tested item, with `item`, `ratings` and `in_tail`. Under rolling
    windows an item's popularity changes, so it has a line for each `window` that tests it.
    `lines` gives each test row, split after split, its line there.
    """

    __test__ = False  # Not for pytest to collect.

    def __init__(self, splits: Sequence[Split]) -> None:
        self.splits = splits
        # Random folds share one count of popularity, and each window has its own.
        periods = self._periods = [
            list(same) for _, same in groupby(splits, lambda split: split.popularity)
        ]
        tables: list[pd.DataFrame] = []
        lines, self._codes = [], []
        for period in periods:
            popularity = period[0].popularity
            items = np.concatenate([split.test.items for split in period])
            is_tested = np.bincount(items) > 0
            codes = np.flatnonzero(is_tested)
            self._codes.append(codes)
            lines.append((np.cumsum(is_tested) - 1 + sum(map(len, tables)))[items])
            columns = {
                "item": popularity.items.ids[codes],
                "ratings": popularity.counts[codes],
                "in_tail": popularity.tail[codes],
            }
            window = {"window": period[0].number} if len(periods) > 1 else {}
            tables.append(pd.DataFrame(columns | window, index=codes))
        self.items = pd.concat(tables)
        self.lines: Ints = np.concatenate(lines)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str) -> Any:
        """One of the test rows' arrays, such as `values`."""
        return np.concatenate([getattr(split.test, name) for split in self.splits])

    def ids(self, side: str) -> pd.Index:
        """Each test row's `user` or `item`."""
        first, *rest = (
            getattr(split.test, f"{side}_catalogue").ids[getattr(split.test, f"{side}s")]
            for split in self.splits
        )
        return first.append(rest)

    def in_every_split(self, flags: Sequence[Bools]) -> Bools:
        """For each line, whether all its splits flag the item. Flags go by test codes."""
        each = iter(flags)
        return np.concatenate(
            [
                np.logical_and.reduce([next(each) for _ in period])[codes]
                for period, codes in zip(self._periods, self._codes, strict=True)
            ]
        )

    @cached_property
    def clusters(self) -> tuple[Ints, Ints]:
        """A code for each test row's user, and one for its item, that holds across the splits."""
        return self.ids("user").factorize()[0], self.items["item"].factorize()[0][self.lines]

    @cached_property
    def tail(self) -> Bools:
        """For each test row, whether its item is in the tail."""
        return self.items["in_tail"].to_numpy()[self.lines]

    @cached_property
    def classes(self) -> list[tuple[Ints, dict[int, str]]]:
        """Three ways to class the items: each line's class, and each class's prefix in metrics."""
        buckets = bucket_of(self.items["ratings"].to_numpy())
        names = {n: "bucket.{}-{}.".format(*bucket_limits(n)) for n in np.unique(buckets).tolist()}
        return [
            (np.zeros(len(buckets), dtype=int), {0: ""}),
            (self.items["in_tail"].to_numpy(int), {0: "head.", 1: "tail."}),
            (buckets, names),
        ]


def segments_of(fold: Fold, pairs: Pairs) -> Ints:
    """Each pair's place in `SEGMENTS`."""
    is_new_item = fold.popularity[pairs.items] == 0
    return np.where(fold.activity[pairs.users] == 0, 2, is_new_item).astype(np.int8)
