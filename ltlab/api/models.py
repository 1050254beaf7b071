"""A study's model: fitted once, kept with the study, and exported from there."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from ltlab import model as models
from ltlab.drafts import copy_files
from ltlab.engine.candidate import Candidate
from ltlab.errors import LtlabError, warn
from ltlab.model import Predictor, Recipe, save_model
from ltlab.model.card import Card, require_packages
from ltlab.model.recipe import LISTS, PREDICTIONS
from ltlab.plugin import Component, Registry
from ltlab.splits import Splits
from ltlab.store import Record, Trial
from ltlab.store.files import replacing

if TYPE_CHECKING:
    from ltlab.tasks.evaluator import Evaluator


def load_model(folder: str | Path, components: Iterable[type[Component]] = ()) -> Predictor:
    """The model in a folder that `Study.export` wrote, without MLflow."""
    return models.load_model(Path(folder).expanduser(), Registry(components))


def model_of(record: Record, trial: Trial, registry: Registry) -> Predictor:
    """A trial's model: the one that the study keeps if it is this trial's, or else a new fit."""
    forget_pickles()
    if _is_chosen(record, trial) and not _is_kept(record, trial):
        # Release 0.1 kept none. The store may be read-only, or in use.
        with suppress(OSError, LtlabError), record.home.claim(record.name):
            keep_model(record, trial, registry)
    if _is_kept(record, trial):
        with suppress(LtlabError):  # If it is damaged, the study still has all that made it.
            return replace(models.load_model(_kept(record), registry), read_ratings=record.data)
    return _unfitted(record, trial, registry)


def keep_model(record: Record, trial: Trial, registry: Registry) -> None:
    """Fit the trial's model into the round's folder. Call it with the study's lock held.

    A fit that fails costs the study nothing else, and is tried again when the model is used.
    """
    forget_pickles()
    try:
        _keep(record, trial, registry)
    except Exception as error:  # A stranger's code can fail in any way.
        warn(f"The model of trial {trial.number} was not saved: {error}")


def keep_model_in_worker(evaluator: "Evaluator", record: Record, trial: Trial) -> None:
    """A study's last task. If it fails, `keep_model` tries again and tells the user."""
    evaluator.splits.cache.clear()  # The model needs the memory.
    _keep(record, trial, evaluator.registry)


def export_model(record: Record, trial: Trial, registry: Registry, folder: Path) -> None:
    """Write a trial's MLflow model into an empty folder, and check that it loads by itself."""
    from ltlab.model.pyfunc import add_mlflow_files

    if _is_kept(record, trial):
        copy_files(_kept(record), folder)
    else:
        save_model(_unfitted(record, trial, registry), folder)
    require_packages(Card.read(folder).packages)
    try:
        models.load_model(folder, Registry() if registry.extra else registry)
    except LtlabError as error:
        raise LtlabError(
            f"The model would not load in another process. {error} "
            "A class that was passed in `components=` has to be installed as a plugin first."
        ) from None
    add_mlflow_files(folder)


def write_model(record: Record, trial: Trial, registry: Registry, folder: Path) -> bool:
    """Export the trial's model only if the study keeps it fitted. Returns whether it did."""
    if not _is_kept(record, trial):
        return False
    try:
        export_model(record, trial, registry, folder)
    except LtlabError:
        return False
    return True


def forget_pickles() -> None:
    """Delete release 0.1's cache of fitted models. It holds ratings, of deleted studies too."""
    shutil.rmtree(platformdirs.user_cache_path("ltlab") / "models", ignore_errors=True)


def _keep(record: Record, trial: Trial, registry: Registry) -> None:
    if not _is_kept(record, trial):
        with replacing(_kept(record)) as draft:
            save_model(_unfitted(record, trial, registry), draft)


def _kept(record: Record) -> Path:
    return record.folder / "model"


def _is_chosen(record: Record, trial: Trial) -> bool:
    state = record.state
    return bool(state.finished and state.outcome and state.outcome.practical_best == trial.number)


def _is_kept(record: Record, trial: Trial) -> bool:
    with suppress(OSError, LtlabError):
        candidates = Card.read(_kept(record)).recipe.candidates
        return candidates.get(PREDICTIONS, candidates[LISTS]) == Candidate.of(trial)
    return False


def _unfitted(record: Record, trial: Trial, registry: Registry) -> Predictor:
    from ltlab.tasks.ranking.task import default_ranking  # Slow to import, and seldom needed.

    data, setup = record.data(), record.setup
    candidates = {LISTS: Candidate.of(trial)}
    if setup.config.task == "rating":
        lists = default_ranking(registry, Splits(data, setup.protocol).tests_later_rows)
        candidates = {PREDICTIONS: Candidate.of(trial), LISTS: lists}
    recipe = Recipe(
        candidates,
        setup.config.seed,
        growth=len(data) / setup.fold_ratings,
        tail_limit=setup.tail_limit,
        keeps_seen=setup.config.seen == "keep",
        time_unit=data.origin.get("time_unit"),
        time_column=data.origin.get("columns", {}).get("time"),
    )
    try:
        recipe.component_names(registry)
    except LtlabError:
        require_packages(setup.versions.keys() - {"python"})
        raise
    return Predictor.of(data, recipe, registry)
