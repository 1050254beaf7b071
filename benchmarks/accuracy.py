"""`bmf` and `hybrid` against myFM and Surprise, by the study files in studies/.

Each run has a new store, so no result is taken from an earlier one.
"""

import contextlib
import json
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import data_path, publish, run_ltlab

STUDIES = Path(__file__).resolve().parents[1] / "studies"
FILES = ("rating-peers", "rating-published-split")


def run() -> None:
    for name in FILES:
        # The files name the data sets as they lie in their folder.
        with tempfile.TemporaryDirectory() as store, contextlib.chdir(data_path(".")):
            flags = ["--config", STUDIES / f"{name}.toml", "--store", store, "--json"]
            summary = json.loads(run_ltlab("benchmark", name, *flags).output)
        shown = ["data", "seed", "method", "trials", "seconds", *summary["measures"], "chosen"]
        publish(f"{name}-results", pd.DataFrame(summary["results"])[shown])
        for table in ("means", "tests"):
            publish(f"{name}-{table}", pd.DataFrame(summary[table]))
