"""Reading a data set, and describing it."""

from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ltlab import data as datasets
from ltlab.data import Ratings
from ltlab.study.reading import load_checked

Data: TypeAlias = str | Path | pd.DataFrame | Ratings


def load(data: Data = "demo", **options: Any) -> Ratings:
    """Read and clean ratings. `options` are the data flags, such as `min_item_ratings=10`."""
    return load_checked(data, options)


def describe(data: Data = "demo", **options: Any) -> dict[str, Any]:
    """Counts, the popularity curve and the tail's shares."""
    return datasets.describe(load(data, **options))
