"""What every suite shares: the data, the clocks and the way results are written."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pandas as pd
import psutil

from ltlab.machine import one_thread

Value = TypeVar("Value")
RESULTS = Path(__file__).parent / "results"


def data_path(name: str) -> Path:
    """A published data set, in the folder that LTLAB_TEST_DATA names."""
    if not (folder := os.environ.get("LTLAB_TEST_DATA")):
        sys.exit("Set LTLAB_TEST_DATA to the folder that holds ml-100k and the other data sets.")
    return Path(folder).resolve() / name


def cpu_timed(work: Callable[[], Value]) -> tuple[Value, float]:
    """The result and the CPU seconds it took, with numerical libraries held to one thread."""
    with one_thread():
        started = time.process_time()
        value = work()
        return value, time.process_time() - started


@dataclass(frozen=True)
class CommandRun:
    output: str
    seconds: float
    peak_gb: float
    """The most resident memory that the command and its workers held together."""
    cpu_seconds: float
    """Of the command and its workers."""


def run_ltlab(*arguments: object, env: dict[str, str] | None = None) -> CommandRun:
    """Run the command line as a user would, by the wall clock."""
    command = [sys.executable, "-m", "ltlab", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, spent = time.perf_counter(), _children_seconds()
        process = subprocess.Popen(
            command, stdout=output, stderr=errors, env=os.environ | (env or {})
        )
        watched, peak = psutil.Process(process.pid), 0
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [watched, *watched.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()}")
        return CommandRun(output.read(), seconds, peak / 1e9, _children_seconds() - spent)


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def publish(name: str, table: pd.DataFrame) -> None:
    """Print a table of results and keep it as `results/NAME.csv`."""
    RESULTS.mkdir(exist_ok=True)
    table.to_csv(RESULTS / f"{name}.csv", index=False)
    print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)
