"""Bringing a stored round to its end: workers, logs, the search, then the report and the model."""

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ltlab.errors import LtlabError, StoreFailure
from ltlab.evaluation import Experiment
from ltlab.machine import job_count
from ltlab.model import Recipe
from ltlab.plugin import Registry
from ltlab.store import Ledger, Trial
from ltlab.tracking.databases import Servers
from ltlab.workers.pool import LocalWorkers, Workers
from ltlab.workers.worker import Setup

if TYPE_CHECKING:
    from ltlab.study.runner import Progress
    from ltlab.tracking.runs import Tracker


@dataclass(frozen=True)
class Resources:
    """Where and for how long a study runs. None of this changes a trial's result."""

    jobs: int | None = None
    scheduler: str | None = None
    cache_mb: int = 512
    timeout: float | None = None
    tracking_uri: str | None = None
    optuna_storage: str | None = None
    progress: Callable[["Progress"], None] = lambda progress: None
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        job_count(self.jobs)
        if self.cache_mb < 0 or (self.timeout is not None and self.timeout <= 0):
            raise LtlabError("--cache-mb cannot be negative, and --timeout must be above 0.")

    @classmethod
    def take_from(cls, keywords: dict[str, Any]) -> "Resources":
        given = {name: keywords.pop(name, None) for name in cls.__dataclass_fields__}
        return cls(**{name: value for name, value in given.items() if value is not None})

    @property
    def servers(self) -> Servers:
        return Servers(self.tracking_uri, self.optuna_storage)


def run_round(ledger: Ledger, experiment: Experiment, resources: Resources, is_new: bool) -> None:
    """Call it with the study's lock held."""
    with ExitStack() as stack:
        try:
            # The workers start first, so that their imports overlap MLflow's.
            workers = stack.enter_context(closing(_workers(ledger, experiment, resources)))
            from ltlab.search.sampling import OptunaLog
            from ltlab.study.runner import Runner
            from ltlab.tracking.runs import Tracker

            servers = resources.servers.for_study(ledger)
            tracker = Tracker(ledger, servers.tracking)
            optuna_log = stack.enter_context(closing(OptunaLog(ledger, servers.optuna)))
            tracker.require_name()
            optuna_log.require_name()
        except LtlabError as error:
            # A wrong address or a name in use leaves nothing behind.
            if is_new and not isinstance(error, StoreFailure):
                ledger.store.discard(ledger.study_folder if ledger.round == 1 else ledger.folder)
            raise
        runner = Runner(ledger, experiment, workers, tracker, optuna_log, resources.progress)
        deadline = resources.timeout and resources.started + resources.timeout
        completed = runner.search(deadline)
        outcome = runner.conclude()
    ledger.update_state(outcome=outcome, timed_out=not completed)
    tracker.log_outcome(outcome)
    if outcome:
        runner.announce("Saving the model")
        trial = runner.ended[outcome["practical_best"]]
        ledger.update_state(model_uri=log_model(ledger, trial, tracker, experiment.registry))
    if ledger.config["report"]:
        from ltlab.report import write_report

        runner.announce("Writing the report")
        tracker.log_report(write_report(ledger, experiment.registry))
    ledger.update_state(finished=True)


def log_model(
    ledger: Ledger, trial: Trial, tracker: "Tracker", registry: Registry, folder: Path | None = None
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
        save_model(Recipe.of(ledger, trial), folder, packages)
        return tracker.log_model(trial, folder)


def _workers(ledger: Ledger, experiment: Experiment, resources: Resources) -> Workers:
    setup = Setup(
        experiment.data, experiment.protocol, experiment.registry, resources.cache_mb << 20
    )
    if resources.scheduler is None:
        return LocalWorkers(setup, job_count(resources.jobs, setup.worker_bytes))
    try:
        from ltlab.workers.cluster import DaskWorkers
    except ImportError:
        raise LtlabError("--scheduler needs Dask. Install ltlab with its `dask` extra.") from None
    return DaskWorkers(setup, resources.scheduler, ledger.setup["id"])
