"""The papers' grids. Their stores are kept, because the replication page is read from them."""

import shutil
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.harness import RESULTS, data_path, publish
from benchmarks.studies import study_row

STUDIES = Path(__file__).parents[1] / "studies"
GRIDS = {
    "park-movies": ("park-tuzhilin-2008.toml", "ml-100k"),
    "park-books": ("park-tuzhilin-2008.toml", "book-crossing"),
    "adaptive": ("adaptive-clustering.toml", "ml-100k"),
}


def grid_row(name: str) -> dict[str, Any]:
    file, data = GRIDS[name]
    shutil.rmtree(RESULTS / name, ignore_errors=True)
    return study_row(
        name, "--config", STUDIES / file, "--data", data_path(data), store=RESULTS / name
    )


def run() -> None:
    publish("grids", pd.DataFrame(map(grid_row, GRIDS)))
