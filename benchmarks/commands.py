"""Wall-clock seconds of every command, and of the Python call that does the same."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ltlab
from benchmarks.harness import data_path, publish, run_ltlab
from benchmarks.shapes import SHAPES, as_frame, write_csv

STUDY = {"learner": "linear", "trials": 10}
FLAGS = ("--learner", "linear", "--trials", 10)
PAIRS = 1_000_000


def seconds_of(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def measure(name: str, data: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    store, pairs_file = scratch / "store", scratch / "pairs.csv"
    ratings = as_frame(ltlab.load(data))
    rng = np.random.default_rng(0)
    size = min(PAIRS, len(ratings))
    pairs = pd.DataFrame(
        {key: ratings[key].array[rng.integers(size, size=size)] for key in ("user", "item")}
    )
    pairs.to_csv(pairs_file, index=False)
    user = pairs["user"][0]

    def row(
        command: str, arguments: tuple[Any, ...], call: Callable[[], Any] | None
    ) -> dict[str, Any]:
        finished = run_ltlab(*command.split(), *arguments, env={"LTLAB_STORE": str(store)})
        python = seconds_of(call) if call else np.nan
        return {
            "data": name,
            "command": command,
            "command line": finished.seconds,
            "python": python,
        }

    def study() -> ltlab.Study:
        return ltlab.open_study("python", store)

    ltlab.evaluate(data, folds=2)  # This process's imports and compiled code are loaded once.
    yield row("--help", (), None)
    yield row("plugins list", (), ltlab.plugins)
    yield row(
        "plugins new",
        ("one", "--output", scratch / "one"),
        lambda: ltlab.new_plugin("two", scratch / "two"),
    )
    yield row("data describe", (data,), lambda: ltlab.describe(data))
    yield row("evaluate", ("--data", data), lambda: ltlab.evaluate(data))
    yield row(
        "study create",
        ("cli", "--data", data, *FLAGS),
        lambda: ltlab.create_study("python", data, store=store, **STUDY),
    )
    yield row("study resume", ("cli", "--trials", 15), lambda: study().resume(trials=15))
    yield row("study list", (), lambda: ltlab.list_studies(store))
    yield row("study show", ("cli",), lambda: study().summary())
    yield row("study compare", ("cli",), lambda: study().compare())
    yield row("study report", ("cli",), lambda: study().report())
    yield row(
        "study export", ("cli", "--output", scratch / "a"), lambda: study().export(scratch / "b")
    )
    model = study().model()
    yield row(
        "predict",
        ("cli", "--pairs", pairs_file, "--output", scratch / "out.csv"),
        lambda: model.predict(pairs),
    )
    yield row("recommend", ("cli", "--user", user), lambda: model.recommend(user))

    def start_ui() -> None:
        with ltlab.ui("python", store):
            pass

    yield {"data": name, "command": "ui", "command line": np.nan, "python": seconds_of(start_ui)}
    yield row("study update", ("cli", "--data", data), lambda: study().update(data))
    yield row("study delete", ("cli", "--yes"), lambda: study().delete())


def run() -> None:
    rows: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        rows += measure(
            "small", write_csv(SHAPES["small"](), Path(small, "small.csv")), Path(small)
        )
        rows += measure("ml-1m", data_path("ml-1m"), Path(large))
    publish("commands", pd.DataFrame(rows))
