"""The MLflow form of a model. MLflow loads it by this module's name, so the name must last."""

import json
import tempfile
import warnings
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any

import pandas as pd

from ltlab.model.predictor import Predictor
from ltlab.model.recall import fit_or_recall
from ltlab.model.recipe import Recipe
from ltlab.plugin import Registry
from ltlab.secrets import redact


def save_model(recipe: Recipe, folder: Path, packages: Iterable[str]) -> None:
    """Write a model that `mlflow.pyfunc.load_model` and `mlflow models serve` can run."""
    from ltlab.tracking.runs import mlflow

    types = mlflow.types
    inputs = [types.ColSpec("string", "user"), types.ColSpec("string", "item")]
    outputs = [*inputs, types.ColSpec("double", "prediction"), types.ColSpec("boolean", "fallback")]
    time = types.ColSpec(types.schema.AnyType(), "time", required=False)
    # It warns that there is no input example; to check one it would have to fit the model.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        recipe.save(Path(scratch, "recipe"))
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=__name__,
            data_path=str(Path(scratch, "recipe")),
            signature=mlflow.models.ModelSignature(
                types.Schema([*inputs, time]), types.Schema(outputs)
            ),
            pip_requirements=[line for name in sorted(packages) if (line := _requirement(name))],
        )


class _Served:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(self, pairs: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return self.predictor.predict(pairs)


def _load_pyfunc(data_path: str) -> _Served:
    return _Served(fit_or_recall(Recipe.open(Path(data_path)), Registry()))


def _requirement(package: str) -> str | None:
    """Where the package came from: its bare name might be a stranger's on an index."""
    try:
        installed = distribution(package)
    except PackageNotFoundError:
        return None
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if not origin:
        return f"{package}=={installed.version}"
    url, vcs = redact(origin["url"]), origin.get("vcs_info")
    return f"{package} @ {vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else f"{package} @ {url}"
