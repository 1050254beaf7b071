"""Ten million ratings, and how time and memory grow from one million."""

import json
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.harness import cpu_timed, publish, run_ltlab
from benchmarks.shapes import of_size, write_csv
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Registry
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator


def ten_folds() -> pd.DataFrame:
    """From a CSV file to the scores, through the command line on all cores."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for ratings in (1_000_000, 10_000_000):
            path = write_csv(of_size(ratings), Path(scratch, "ratings.csv"))
            described = run_ltlab("data", "describe", path)
            costs = {"seconds": described.seconds, "peak GB": described.peak_gb}
            rows.append({"candidate": "none: data describe", "ratings": ratings} | costs)
            for strategy in ("ei", "tc", "ct", "ac"):
                finished = run_ltlab("evaluate", "--data", path, "--strategy", strategy, "--json")
                rows.append(
                    {
                        "candidate": f"{strategy} + linear",
                        "ratings": ratings,
                        "seconds": finished.seconds,
                        "evaluating": json.loads(finished.output)["seconds"],
                        "peak GB": finished.peak_gb,
                    }
                )
    return pd.DataFrame(rows)


def one_fold() -> pd.DataFrame:
    """CPU seconds and allocated memory of one fold, without the interpreter and its libraries."""
    registry, rows = Registry(), []
    for learner, sizes in (
        ("linear", (10**6, 10**7)),
        ("cf", (10**6, 10**7)),
        ("bmf", (10**5, 10**6)),
    ):
        candidate = Candidate.resolve(registry, "ct", learner)
        Evaluator.of(of_size(20_000), Scoring(), registry).test(candidate, "fold 0")
        for ratings in sizes:
            evaluator = Evaluator.of(of_size(ratings), Scoring(), registry)
            tracemalloc.start()
            _, seconds = cpu_timed(partial(evaluator.test, candidate, "fold 0"))
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            rows.append(
                {"learner": learner, "ratings": ratings, "seconds": seconds, "GB": peak / 1e9}
            )
    return pd.DataFrame(rows)


def run() -> None:
    publish("scale", ten_folds())
    publish("growth", one_fold())
