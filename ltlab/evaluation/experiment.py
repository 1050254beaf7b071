"""A data set divided into folds, and one candidate's run on one fold."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ltlab.arrays import Bools, Floats, Ints
from ltlab.contract.cache import Cache
from ltlab.data import Ratings
from ltlab.data.splits import hashed_share, latest_share, stratified_folds
from ltlab.engine.pipeline import grouping_for
from ltlab.errors import LtlabError
from ltlab.evaluation.candidate import Candidate
from ltlab.hashing import derive_seed
from ltlab.plugin import Fold, Pairs, Profile, Registry, fit_predict

HOLDOUT = -1
"""The fold number of the rows that the search never sees."""
ALWAYS_TRAINS = -2


class Protocol(BaseModel):
    """How the ratings are divided."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    split: Literal["kfold", "time"] = "kfold"
    """Folds stratified by item, or one fold that tests on the latest 1/`folds` of the ratings."""
    folds: int = Field(10, ge=2, le=100)
    holdout: float = Field(0.0, ge=0, le=0.5)
    seed: int = Field(0, ge=0, lt=2**32)


@dataclass(frozen=True)
class FoldResult:
    """For each test row of a fold, in order, what was predicted and how."""

    number: int
    predictions: Floats
    fallback: Bools
    group_ratings: Ints
    head: Bools
    """For each item, whether it was in the strategy's head."""
    groups: int
    cost: float
    seconds: float


class Experiment:
    """Every candidate run through one experiment sees the same folds and shares their cache."""

    def __init__(
        self, data: Ratings, protocol: Protocol, registry: Registry, cache: Cache | None = None
    ) -> None:
        self.data = data
        self.protocol = protocol
        self.registry = registry
        self.cache = cache or Cache()
        self.assignment = _assign_rows(data, protocol)
        """Each row's fold number, `HOLDOUT` or `ALWAYS_TRAINS`."""
        self.fold_numbers = range(protocol.folds if protocol.split == "kfold" else 1)

    @cached_property
    def searched_ratings(self) -> int:
        return int(np.count_nonzero(self.assignment != HOLDOUT))

    @cached_property
    def fold_ratings(self) -> float:
        """The mean number of training ratings in a fold."""
        tested = np.count_nonzero(self.assignment >= 0)
        return self.searched_ratings - tested / len(self.fold_numbers)

    @cached_property
    def profile(self) -> Profile:
        popularity = np.bincount(self.data.items[self._training_rows(0)])
        return Profile(popularity[popularity > 0])

    @property
    def holdout_growth(self) -> float:
        """How many times a fold's training ratings there are outside the holdout."""
        return self.searched_ratings / self.fold_ratings

    def test_rows(self, number: int) -> Ints:
        return np.flatnonzero(self.assignment == number)

    def fold(self, number: int) -> Fold:
        def make() -> Fold:
            seed = derive_seed(self.protocol.seed, number)
            rows = self._training_rows(number)
            return Fold.of(self.data, rows, self.registry, seed, self.cache, ("fold", number))

        return self.cache.get(("fold", number), make)

    def run(self, candidate: Candidate, number: int, growth: float = 1.0) -> FoldResult:
        """Train on everything outside fold `number` and predict that fold."""
        started = time.perf_counter()
        strategy, learner, features = candidate.build(self.registry, growth)
        fold = replace(self.fold(number), features=features)
        pairs = Pairs(self.data.users, self.data.items, self.data.times)[self.test_rows(number)]
        grouping = grouping_for(fold, strategy, learner)
        predictions = fit_predict(fold, grouping, learner, pairs)
        assert grouping.head is not None
        grouping_cost = 0 if learner.ignores_grouping else strategy.cost(fold)
        return FoldResult(
            number,
            predictions.values,
            predictions.fallback,
            grouping.served_sizes(fold)[pairs.items].astype(np.int32),
            grouping.head,
            len(grouping),
            grouping_cost + learner.cost(fold, grouping),
            time.perf_counter() - started,
        )

    def _training_rows(self, number: int) -> Bools:
        return (self.assignment != number) & (self.assignment != HOLDOUT)


def _assign_rows(data: Ratings, protocol: Protocol) -> Ints:
    by_time = protocol.split == "time"
    if data.given_test is not None:
        held = data.given_test
    elif by_time and protocol.holdout:
        held = latest_share(data.times, protocol.holdout)
    else:
        held = hashed_share(data.pair_hashes(derive_seed(protocol.seed)), protocol.holdout)

    searched = np.flatnonzero(~held)
    if len(searched) < protocol.folds:
        source = data.origin.get("source", "The data")
        beside = " outside the holdout" if held.any() else ""
        raise LtlabError(
            f"{source} has {len(searched)} ratings{beside}, too few for {protocol.folds} folds. "
            "Give more ratings, or fewer --folds."
        )
    assignment = np.full(len(data), HOLDOUT, dtype=np.int8)
    if by_time:
        times = None if data.times is None else data.times[searched]
        assignment[searched] = np.where(latest_share(times, 1 / protocol.folds), 0, ALWAYS_TRAINS)
    else:
        hashes = data.pair_hashes(protocol.seed)[searched]
        assignment[searched] = stratified_folds(data.items[searched], hashes, protocol.folds)
    return assignment
