"""Whole studies through the command line: wall-clock time, and memory summed over processes."""

import json
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

import ltlab
from benchmarks.harness import data_path, publish, run_ltlab
from benchmarks.shapes import as_frame

GROUPED = ("--learner", "linear,cf")


def study_row(title: str, *flags: object, store: Path | None = None, **env: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        where = ("--store", store or scratch, "--json")
        finished = run_ltlab("study", "create", title, *flags, *where, env=env)
        reported = run_ltlab("study", "report", title, *where)
        shown = run_ltlab("study", "show", title, *where)
        listed = run_ltlab("study", "list", *where)
        summary = json.loads(finished.output)
        row = {
            "study": title,
            "trials": len(summary["trials"]),
            "failed": sum(trial["status"] == "failed" for trial in summary["trials"]),
            "seconds": finished.seconds,
            "peak GB": finished.peak_gb,
            "report seconds": reported.seconds,
            "report MB": Path(json.loads(reported.output)["report"]).stat().st_size / 1e6,
            "show seconds": shown.seconds,
            "list seconds": listed.seconds,
            "best": summary["best"]["label"],
            "score": summary["best"]["score"],
        }
    print(row, flush=True)
    return row


def movielens_100k() -> list[dict[str, Any]]:
    data = ("--data", data_path("ml-100k"))
    with tempfile.TemporaryDirectory() as nothing_compiled:
        first = study_row("first ever demo", NUMBA_CACHE_DIR=nothing_compiled)
    with tempfile.TemporaryDirectory() as nothing_compiled:
        grouped = study_row(
            "first ever demo, linear,cf", *GROUPED, NUMBA_CACHE_DIR=nothing_compiled
        )
    ltlab.evaluate("demo", "ac", "hybrid", folds=2)  # So that the rest start with compiled code.
    return [
        first,
        grouped,
        study_row("ml-100k, linear,cf", *data, *GROUPED),
        study_row("ml-100k", *data),
    ]


def large() -> list[dict[str, Any]]:
    million, books = (("--data", data_path(name), *GROUPED) for name in ("ml-1m", "book-crossing"))
    return [
        study_row("ml-1m", "--data", data_path("ml-1m")),
        study_row("ml-1m, linear,cf", *million, "--jobs", 2),
        study_row("ml-1m, linear,cf, one worker", *million, "--jobs", 1),
        study_row("book-crossing, linear,cf", *books, "--trials", 30),
    ]


def update_row(name: str, seed: int) -> dict[str, Any]:
    """After 10% more ratings: an update's score beside a fresh study's, on the same folds."""
    ratings = as_frame(ltlab.load(data_path(name)))
    with tempfile.TemporaryDirectory() as store:
        settings = {"store": store, "learner": "linear,cf", "report": False, "seed": seed}
        earlier = ratings.sample(frac=1 / 1.1, random_state=0)
        updated = ltlab.create_study("updated", earlier, **settings).update(ratings)
        fresh = ltlab.create_study("fresh", ratings, **settings)
        return {
            "data": name,
            "seed": seed,
            "update trials": len(updated.trials),
            "update score": updated.best.score,
            "fresh trials": len(fresh.trials),
            "fresh score": fresh.best.score,
            "gap %": 100 * (updated.best.score / fresh.best.score - 1),
        }


def run() -> None:
    publish("studies", pd.DataFrame(movielens_100k() + large()))
    updates = [update_row(name, n) for name in ("ml-100k", "movietweetings") for n in range(3)]
    publish("update", pd.DataFrame(updates))
