"""CPU seconds and errors of `bmf` and `hybrid` beside myFM, all untuned, on one fold of ten."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmarks.errors import RATINGS_ALONE, differences, errors_of, evaluator_on, in_tail
from benchmarks.harness import publish

NAMES = ("ml-100k", "movietweetings", "ml-1m", "book-crossing")
FOLD = [0]


def rows(name: str) -> Iterator[dict[str, Any]]:
    peer, peer_seconds = errors_of(evaluator_on(name), FOLD, "myfm", {"myfm.sweeps": 150})
    tail = in_tail(evaluator_on(name), FOLD)
    results = {"myfm": (peer, peer_seconds)} | {
        # A new evaluator has an empty cache, so hybrid pays for its own bmf.
        learner: errors_of(evaluator_on(name), FOLD, learner, RATINGS_ALONE)
        for learner in ("bmf", "hybrid")
    }
    for learner, (errors, seconds) in results.items():
        times = {"cpu_seconds": seconds, "times as fast": peer_seconds / seconds}
        yield {"data": name, "learner": learner} | times | differences(errors, peer, tail)


def run(*names: str) -> None:
    errors_of(evaluator_on(NAMES[0]), FOLD, "hybrid")  # Compiles.
    publish("myfm", pd.DataFrame([row for name in names or NAMES for row in rows(name)]))
