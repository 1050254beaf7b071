"""Errors on a data set's first folds, and their change from a reference's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from benchmarks.harness import cpu_timed, data_path
from ltlab.data import load
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Floats, Registry
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator
from ltlab.tasks.rating.errors import compare_pooled

TAIL = 50
RATINGS_ALONE = {"features.side": False}


def evaluator_on(name: str) -> Evaluator:
    return Evaluator.of(load(data_path(name)), Scoring(), Registry())


def errors_of(
    evaluator: Evaluator,
    folds: Sequence[int],
    learner: str,
    settings: Mapping[str, Any] | None = None,
    strategy: str = "ct",
) -> tuple[Floats, float]:
    """The signed errors, fold after fold, and the CPU seconds."""
    candidate = Candidate.resolve(evaluator.registry, strategy, learner, settings)
    splits = [evaluator.splits.search[number] for number in folds]
    return cpu_timed(lambda: evaluator.evaluate(candidate, splits).errors)


def in_tail(evaluator: Evaluator, folds: Sequence[int]) -> np.ndarray:
    items = np.concatenate([evaluator.splits.search[number].test.items for number in folds])
    return evaluator.splits.data.item_counts[items] <= TAIL


def differences(errors: Floats, reference: Floats, tail: np.ndarray) -> dict[str, Any]:
    """RMSE overall and in the tail, and its change from the reference's with a 95% interval."""
    columns = {}
    for name, rows in (("all", slice(None)), ("tail", tail)):
        change, base = compare_pooled(errors[rows], reference[rows], "rmse"), rmse(reference[rows])
        middle, low, high = (100 * x / base for x in (change.difference, change.low, change.high))
        columns[name] = f"{rmse(errors[rows]):.4f}"
        columns[f"{name}_change_%"] = f"{middle:+.2f} [{low:+.2f}, {high:+.2f}]"
    return columns


def rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))
