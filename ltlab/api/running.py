"""Bringing a stored round to its end: workers, logs, the search, then the report and the model."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ltlab.api.models import keep_model, write_model
from ltlab.drafts import draft_folder
from ltlab.errors import LtlabError, StoreFailure
from ltlab.machine import job_count
from ltlab.store import Record, Trial
from ltlab.store.files import discard
from ltlab.store.setup import Servers
from ltlab.tasks.evaluator import Evaluator
from ltlab.tracking.databases import servers_of
from ltlab.workers.pool import LocalWorkers, Workers
from ltlab.workers.worker import worker_bytes

if TYPE_CHECKING:
    from ltlab.study.runner import Progress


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


def run_round(record: Record, evaluator: Evaluator, resources: Resources, is_new: bool) -> None:
    """Call it with the study's lock held."""
    with ExitStack() as stack:
        try:
            # The workers start first, so that their imports overlap MLflow's.
            workers = stack.enter_context(closing(_workers(record, evaluator, resources)))
            from ltlab.study.runner import Runner
            from ltlab.tracking.optuna_log import OptunaLog
            from ltlab.tracking.runs import Tracker

            servers = servers_of(record, resources.servers)
            tracker = Tracker(record, servers.tracking)
            optuna_log = stack.enter_context(closing(OptunaLog(record, servers.optuna)))
            tracker.require_name()
            optuna_log.require_name()
        except LtlabError as error:
            # A wrong address or a name in use leaves nothing behind.
            if is_new and not isinstance(error, StoreFailure):
                discard(record.study_folder if record.round == 1 else record.folder)
            raise
        tracker.catch_up(record.trials())
        optuna_log.catch_up(record.trials())

        def mirror(trial: Trial) -> None:
            optuna_log.add(replace(trial, run_id=tracker.log_trial(trial)))

        runner = Runner(record, evaluator, workers, mirror, resources.progress)
        deadline = resources.timeout and resources.started + resources.timeout
        completed = runner.search(deadline)
        outcome = runner.conclude()
    record.update_state(outcome=outcome, timed_out=not completed)
    tracker.log_outcome(outcome)
    if outcome:
        runner.announce("Saving the model")
        trial = record.trial(outcome.practical_best)
        keep_model(record, trial, evaluator.registry)
        with draft_folder(record.folder) as folder:
            is_saved = write_model(record, trial, evaluator.registry, folder)
            record.links.add({"model_uri": tracker.log_model(trial, folder) if is_saved else None})
    if record.config.report:
        from ltlab.report import write_report

        runner.announce("Writing the report")
        tracker.log_report(write_report(record, evaluator.registry))
    record.update_state(finished=True)


def _workers(record: Record, evaluator: Evaluator, resources: Resources) -> Workers:
    evaluator.splits.cache.budget = resources.cache_mb << 20
    if resources.scheduler is None:
        return LocalWorkers(evaluator, job_count(resources.jobs, worker_bytes(evaluator)))
    try:
        from ltlab.workers.cluster import DaskWorkers
    except ImportError:
        raise LtlabError("--scheduler needs Dask. Install ltlab with its `dask` extra.") from None
    return DaskWorkers(evaluator, resources.scheduler, record.setup.id)
