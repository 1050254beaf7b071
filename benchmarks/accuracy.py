"""`bmf` and `hybrid` against myFM and Surprise, on the same folds and from ratings alone."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import ltlab
from benchmarks.harness import cpu_timed, data_path, publish
from benchmarks.peers import PEERS, fits_in_memory, peer_errors
from ltlab.data import DataOptions, load
from ltlab.data.demo import synthetic
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Floats, Registry
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator
from ltlab.tasks.rating.errors import compare_pooled

FOLDS_RUN = {"ml-100k": 10, "movietweetings": 10, "ml-1m": 1, "book-crossing": 1}
"""How many of each data set's ten folds are scored."""
TAIL = 50
RATINGS_ALONE = {"features.side": False}


def run() -> None:
    against_peers(FOLDS_RUN)
    published_split()


def against_peers(names: Iterable[str]) -> None:
    compile_kernels()
    for name in names:
        evaluator, folds = evaluator_on(name), range(FOLDS_RUN[name])
        errors, seconds = {}, {}
        for peer in PEERS:
            if fits_in_memory(peer, evaluator):
                parts, times = zip(*(peer_errors(peer, evaluator, k) for k in folds), strict=True)
                errors[peer], seconds[peer] = np.concatenate(parts), sum(times)
        for learner in ("bmf", "hybrid"):
            # A new evaluator has an empty cache, so hybrid pays for its own bmf.
            fresh = Evaluator.of(evaluator.splits.data, Scoring(), evaluator.registry)
            errors[learner], seconds[learner] = errors_of(fresh, folds, learner, RATINGS_ALONE)
        tail = in_tail(evaluator, folds)
        rows = [
            {"model": model, "cpu_seconds": seconds[model]}
            | differences(errors[model], errors["myFM"], tail)
            for model in errors
        ]
        publish(f"accuracy-{name}", pd.DataFrame(rows))


def published_split() -> None:
    """MovieLens-100K's `u1.base` to `u1.test`, with side data."""
    folder = data_path("ml-100k")
    data = load(folder / "u1.base", DataOptions(test=str(folder / "u1.test")))
    rows = []
    for learner in ("bmf", "hybrid"):
        result, seconds = cpu_timed(partial(ltlab.evaluate, data, "ct", learner, jobs=1))
        rows.append({"model": learner, "rmse": result.metrics["rmse"], "cpu_seconds": seconds})
    publish("accuracy-u1", pd.DataFrame(rows))


def evaluator_on(name: str) -> Evaluator:
    return Evaluator.of(load(data_path(name)), Scoring(), Registry())


def compile_kernels() -> None:
    errors_of(Evaluator.of(synthetic(2_000, 100, 200), Scoring(), Registry()), [0], "hybrid")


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
