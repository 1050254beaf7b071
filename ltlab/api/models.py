"""A study's model."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from ltlab.model import Recipe
from ltlab.plugin import Registry
from ltlab.store import Record, Trial

if TYPE_CHECKING:
    from ltlab.tracking.runs import Tracker


def log_model(
    record: Record, trial: Trial, tracker: "Tracker", registry: Registry, folder: Path | None = None
) -> str | None:
    """Save a trial's model, in `folder` too if one is given, and return its MLflow URI.

    None if it uses a component that is not installed, which no other process could load.
    """
    from ltlab.model.pyfunc import save_model

    names = {trial.strategy, trial.learner, *(key.split(".")[0] for key in trial.params)}
    names |= {value for value in trial.params.values() if isinstance(value, str)}
    if names & registry.uninstalled:
        return None
    packages = {"ltlab", *(registry.packages.get(name, "ltlab") for name in names)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = folder or Path(scratch, "model")
        save_model(Recipe.of(record, trial), folder, packages)
        return tracker.log_model(trial, folder)
