"""Whole commands on large data. A part is one of `PARTS`."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import ltlab
from benchmarks.harness import CommandRun, data_path, publish, run_ltlab
from benchmarks.shapes import LOGS, write_log

Rows = Iterator[dict[str, Any]]
BENCHMARK = {"seeds": 2, "trials": 3, "strategy": "ei,ac", "jobs": 1}


def gowalla(scratch: Path) -> Rows:
    """`blend` with its defaults, on the published split. It sees the training file alone."""
    files = "--data", data_path("gowalla/train.csv.gz"), "--test", data_path("gowalla/test.csv.gz")
    candidate = "--learner", "blend", "--strategy", "ei", "--top-n", 20
    run = run_ltlab("evaluate", *files, *candidate, "--json")
    result = json.loads(run.output)
    yield _costs(run) | {key: result[key] for key in ("recall", "ndcg", "users")}


def book_crossing(scratch: Path) -> Rows:
    """The default ranking study of all its rows."""
    flags = "--data", data_path("book-crossing"), "--zeros", "keep", "--task", "ranking"
    run = run_ltlab("study", "create", "books", *flags, "--store", scratch, "--json")
    for row in json.loads(run.output)["holdout"]["rows"]:
        yield _costs(run) | {"roles": " ".join(row["roles"]), "ndcg": row["ndcg"]}


def benchmark(log: str, scratch: Path) -> Rows:
    """Four short studies and their report, on the command line and from Python."""
    data = write_log(LOGS[log](), scratch / "log.parquet")
    flags = [word for key, value in BENCHMARK.items() for word in (f"--{key}", value)]
    run = run_ltlab("benchmark", "command", "--data", data, *flags, "--store", scratch)
    yield {"from": "command"} | _costs(run)
    call = partial(ltlab.run_benchmark, "python", [data], store=scratch, **BENCHMARK)
    yield {"from": "python", "cpu_s": _cpu_with_workers(call)}


PARTS: dict[str, Callable[[Path], Rows]] = {
    "gowalla": gowalla,
    "book-crossing": book_crossing,
    "benchmark-small": partial(benchmark, "small"),
    "benchmark-medium": partial(benchmark, "medium"),
}


def run(*parts: str) -> None:
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            publish(f"ranking-{part}", pd.DataFrame(PARTS[part](Path(scratch))))


def _cpu_with_workers(work: Callable[[], object]) -> float:
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def _costs(run: CommandRun) -> dict[str, float]:
    return {"wall_s": run.seconds, "cpu_s": run.cpu_seconds, "peak_gb": run.peak_gb}
