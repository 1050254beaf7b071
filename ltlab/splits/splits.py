"""The splits that a protocol makes of a data set."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache as once
from functools import cached_property, partial
from math import inf
from typing import Any

import numpy as np

from ltlab.arrays import Bools
from ltlab.contract.cache import Cache
from ltlab.contract.params import Profile
from ltlab.data import Ratings, before, between, fingerprint
from ltlab.errors import LtlabError
from ltlab.hashing import derive_seed, digest, stratified_folds
from ltlab.settings.scoring import Protocol
from ltlab.splits.last import latest_of_each_user
from ltlab.splits.popularity import Popularity
from ltlab.splits.protocols import is_interleaved
from ltlab.splits.split import Split, final_seed, open_to_newcomers


class Splits:
    """The splits to search on, and the holdout. Each is made when it is first asked for.

    A window, and the holdout, train on catalogues of their own, in which a later or held-out
    newcomer has no code: it is as unknown as it would be to the model that is handed over.
    """

    def __init__(self, data: Ratings, protocol: Protocol, cache: Cache | None = None) -> None:
        self.data, self.protocol = data, protocol
        self.cache = cache or Cache()
        self.fingerprint = fingerprint(data)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("data", "protocol", "cache", "fingerprint")}

    def __getitem__(self, name: str) -> Split:
        if name == "holdout" and self.holdout:
            return self.holdout
        return next(split for split in self.search if split.name == name)

    @cached_property
    def search(self) -> list[Split]:
        if self.protocol.steps:
            return list(self._steps())[::-1]
        return list(self._windows() if self.protocol.windows else self._folds())

    @cached_property
    def holdout(self) -> Split | None:
        if self.protocol.holdout == "time":
            test = self._test_period(self.protocol.holdout_from, inf)
        else:
            test = self.data.take(np.flatnonzero(self._is_held_out))
        if not len(test):
            return None
        return self._split(
            "holdout",
            0,
            train=lambda: open_to_newcomers(self.searched.without_unused_ids()),
            test=test if self.protocol.holdout == "given" else replace(test, times=None),
            popularity=lambda: self.popularity,
            seed=final_seed(self.protocol.seed),
            growth=len(self.searched) / self.fold_ratings if self.search else 1.0,
        )

    @cached_property
    def searched(self) -> Ratings:
        """The rows outside the holdout."""
        if self.protocol.holdout == "time":
            return before(self.data, self.protocol.holdout_from)
        if self.protocol.holdout:
            return self.data.take(np.flatnonzero(~self._is_held_out))
        return self.data

    @cached_property
    def popularity(self) -> Popularity:
        """The counts for the folds and for the holdout. A window counts its own training rows."""
        return self._popularity_of(self.searched)

    @cached_property
    def fold_ratings(self) -> float:
        """The mean number of training rows in the search's splits."""
        if self.protocol.windows or self.protocol.steps:
            return float(np.mean([split.item_counts.sum() for split in self.search]))
        return len(self.searched) - len(self.searched) / self.protocol.folds

    @cached_property
    def profile(self) -> Profile:
        """The first split's training rows in brief, by which search ranges are scaled."""
        train = self.search[0].train
        counts, days = train.item_counts, 0.0
        if not self.protocol.folds and train.times is not None:
            days = float(np.ptp(np.nanquantile(train.times, (0.01, 0.99)))) / 86_400
        return Profile(counts[counts > 0], days, self.data.explicit)

    @property
    def tests_later_rows(self) -> bool:
        """Whether the last test, the holdout if there is one, is on rows after those trained on."""
        if self.protocol.holdout == "given":
            return self.data.times is not None and not is_interleaved(self.data)
        return self.protocol.holdout == "time" or bool(self.protocol.windows or self.protocol.steps)

    @cached_property
    def _is_held_out(self) -> Bools:
        """The holdout's rows. A random one hashes each row's ids, so new rows move no old one."""
        if self.data.given_test is not None:
            return self.data.given_test
        if self.protocol.holdout == "last":
            return latest_of_each_user(self.data, self.protocol.last_share, self.protocol.seed)
        hashes = self.data.pair_hashes(derive_seed(self.protocol.seed))
        return hashes / 2.0**64 < self.protocol.holdout_share

    def _folds(self) -> Iterator[Split]:
        rows, folds = self.searched, self.protocol.folds
        if len(rows) < folds:
            beside = " outside the holdout" if len(rows) < len(self.data) else ""
            raise LtlabError(
                f"{self._source} has {len(rows)} ratings{beside}, too few for {folds} folds. "
                "Give more ratings, or fewer --folds."
            )
        if not folds:
            return
        fold_of_row = stratified_folds(rows.items, rows.pair_hashes(self.protocol.seed), folds)

        def training(number: int) -> Ratings:
            return rows.take(np.flatnonzero(fold_of_row != number))

        for number in range(folds):
            test = replace(rows, times=None).take(np.flatnonzero(fold_of_row == number))
            train = partial(training, number)
            yield self._split(f"fold {number}", number, train, test, lambda: self.popularity)

    def _windows(self) -> Iterator[Split]:
        starts = self.protocol.windows
        last = self.protocol.holdout_from if self.protocol.holdout == "time" else inf
        for number, (start, end) in enumerate(zip(starts, [*starts[1:], last], strict=True)):
            yield self._window(number, start, end)

    def _window(self, number: int, start: float, end: float) -> Split:
        def popularity() -> Popularity:
            if self.protocol.counts_all_rows:  # As a study stored in format 1 does.
                return self.popularity
            return Popularity.of(split.catalogues[1], split.item_counts, self.protocol.tail)

        split = self._split(
            f"window {number}",
            number,
            train=lambda: open_to_newcomers(before(self.data, start)),
            test=replace(self._test_period(start, end), times=None),
            popularity=once(popularity),
        )
        return split

    def _steps(self) -> Iterator[Split]:
        """The splits of `--split last`, from the latest back."""
        rows = self.searched
        for number in reversed(range(self.protocol.steps)):
            latest = latest_of_each_user(rows, self.protocol.last_share, self.protocol.seed)
            if not latest.any():
                raise LtlabError(
                    f"No user of {self._source} has rows enough for --split last. "
                    "Use fewer --folds, or --split kfold."
                )
            test = replace(rows, times=None).take(np.flatnonzero(latest))
            rows = rows.take(np.flatnonzero(~latest))
            yield self._step(number, rows, test)

    def _step(self, number: int, train: Ratings, test: Ratings) -> Split:
        return self._split(
            f"step {number}",
            number,
            train=lambda: open_to_newcomers(train.without_unused_ids()),
            test=test,
            popularity=once(lambda: self._popularity_of(train)),
        )

    def _test_period(self, start: float, end: float) -> Ratings:
        if not len(rows := between(self.data, start, end)):
            raise LtlabError(
                f"Split by time, {self._source} has nothing to test on: no later row is of a user "
                "and an item with enough earlier ones. Lower --min-item-ratings and "
                "--min-user-ratings, or pass --split kfold."
            )
        return rows

    def _split(
        self,
        name: str,
        number: int,
        train: Callable[[], Ratings],
        test: Ratings,
        popularity: Callable[[], Popularity],
        seed: int | None = None,
        growth: float = 1.0,
    ) -> Split:
        key = digest(self.fingerprint, self.protocol, name).hex()
        seed = derive_seed(self.protocol.seed, number) if seed is None else seed
        return Split(key, seed, growth, train, self.cache, name, number, test, popularity)

    def _popularity_of(self, rows: Ratings) -> Popularity:
        rows = self.data if self.protocol.counts_all_rows else rows
        return Popularity.of(rows.item_catalogue, rows.item_counts, self.protocol.tail)

    @property
    def _source(self) -> str:
        return self.data.origin.get("source", "The data")
