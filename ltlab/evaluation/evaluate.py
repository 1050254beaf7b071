"""One candidate's results over all folds."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ltlab.arrays import Floats, Ints
from ltlab.evaluation.candidate import Candidate
from ltlab.evaluation.experiment import HOLDOUT, Experiment, FoldResult
from ltlab.evaluation.scores import Buckets, item_errors
from ltlab.machine import one_thread


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A candidate's held-out predictions, and the errors that follow from them."""

    experiment: Experiment
    candidate: Candidate
    results: Sequence[FoldResult]
    buckets: Buckets
    seconds: float

    def __repr__(self) -> str:
        label = self.candidate.label(self.experiment.registry)
        return f"<Evaluation of {label}: rmse {self.metrics['rmse']:.4f}>"

    @cached_property
    def rows(self) -> Ints:
        """The tested rows of the data, fold after fold."""
        return np.concatenate([self.experiment.test_rows(one.number) for one in self.results])

    @cached_property
    def errors(self) -> Floats:
        """Prediction minus rating, for each of `rows`."""
        return self._joined("predictions") - self.experiment.data.values[self.rows]

    @cached_property
    def item_errors(self) -> pd.DataFrame:
        """A row per tested item, indexed by code.

        `ratings` counts the whole data set and `tested` the scored ratings. `group_ratings` is the
        mean size of the serving group, and `in_tail` says if any fold had it outside the head.
        """
        data = self.experiment.data
        table = item_errors(data.items[self.rows], self.errors, self._joined("group_ratings"))
        codes = table.index.to_numpy()
        table.insert(0, "item", data.item_catalogue.ids[codes])
        table.insert(1, "ratings", self.buckets.counts[codes])
        table["in_tail"] = ~np.logical_and.reduce([one.head for one in self.results])[codes]
        return table

    @cached_property
    def metrics(self) -> dict[str, float]:
        """Errors overall and by popularity; `cost`, `groups` and `head_items` are fold means."""
        results = self.results
        return {
            **self.buckets.metrics(self.item_errors.index.to_numpy(), self.item_errors),
            "fallback_share": float(self._joined("fallback").mean()),
            "cost": float(np.mean([one.cost for one in results])),
            "groups": float(np.mean([one.groups for one in results])),
            "head_items": float(np.mean([one.head.sum() for one in results])),
            "seconds": self.seconds,
        }

    @property
    def predictions(self) -> pd.DataFrame:
        """Every tested rating with its prediction, in the order of the input."""
        data, rows = self.experiment.data, self.rows
        table = pd.DataFrame(
            {
                "user": data.user_catalogue.ids[data.users[rows]],
                "item": data.item_catalogue.ids[data.items[rows]],
                "rating": data.values[rows],
                "fold": np.maximum(self.experiment.assignment[rows], 0),
                "prediction": self._joined("predictions"),
                "fallback": self._joined("fallback"),
            }
        )
        return table.take(np.argsort(data.positions[rows])).reset_index(drop=True)

    def _joined(self, name: str) -> Any:
        return np.concatenate([getattr(one, name) for one in self.results])


def evaluate_candidate(
    experiment: Experiment,
    candidate: Candidate,
    jobs: int = 1,
    tail_limit: int | None = None,
    folds: Sequence[int] | None = None,
) -> Evaluation:
    """Cross-validate, or score on the test file if the data came with one.

    Folds run on threads: kernels release the interpreter lock, and processes take longer to start
    than most candidates take to run.
    """
    if folds is None:
        folds = experiment.fold_numbers if experiment.data.given_test is None else [HOLDOUT]
    buckets = Buckets.of(experiment.data.item_counts, tail_limit)
    started = time.perf_counter()
    with one_thread(), ThreadPoolExecutor(jobs) as pool:
        run = pool.map if jobs > 1 and len(folds) > 1 else map
        results = list(run(lambda number: experiment.run(candidate, number), folds))
    return Evaluation(experiment, candidate, results, buckets, time.perf_counter() - started)
