"""Bringing a stored round to its end: workers, logs, the search, then the report and the model."""

import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ltlab.api.models import keep_model, keep_model_in_worker
from ltlab.errors import LtlabError, StoreFailure
from ltlab.machine import job_count
from ltlab.store import Record, Store, Trial
from ltlab.store.files import discard
from ltlab.store.setup import Servers
from ltlab.tasks.evaluator import Evaluator
from ltlab.workers.pool import LocalWorkers, SharedWorkers, Workers
from ltlab.workers.worker import worker_bytes

if TYPE_CHECKING:
    from ltlab.study.rounds import Draft
    from ltlab.study.runner import Progress, Runner


@dataclass(frozen=True)
class Resources:
    """Where and for how long a study runs. None of this changes a trial's result."""

    jobs: int | None = None
    scheduler: str | None = None
    cache_mb: int = 512
    timeout: float | None = None
    tracking_uri: str | None = None
    optuna_storage: str | None = None
    upload_model: bool = False
    shared: SharedWorkers | None = None
    """Workers that outlive the study."""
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
        return Servers(self.tracking_uri, self.optuna_storage, self.upload_model)


def start_study(name: str, draft: "Draft", store: Store, resources: Resources) -> Record:
    """Store a first round, and bring it to its end."""
    from ltlab.tracking.servers import or_environment

    with store.claim(name):
        store.require_free(name)
        record = draft.store(store, name, or_environment(resources.servers, store))
        run_round(record, draft.evaluator, resources, is_new=True)
    return record


def run_round(record: Record, evaluator: Evaluator, resources: Resources, is_new: bool) -> None:
    """Call it with the study's lock held."""
    with ExitStack() as stack:
        try:
            # The workers start first, so that their imports overlap MLflow's.
            workers = stack.enter_context(closing(_workers(record, evaluator, resources)))
            from ltlab.api.mirroring import open_mirrors
            from ltlab.study.runner import Runner

            mirrors = open_mirrors(record, evaluator.registry, resources.servers, may_fit=False)
            stack.enter_context(closing(mirrors))
            runner = Runner(record, evaluator, workers, mirrors.add, resources.progress)
            runner.start_trials()  # They run while the databases are opened.
            if is_new:
                mirrors.require_names()
        except LtlabError as error:
            # A wrong address or a name in use leaves nothing behind.
            if is_new and not isinstance(error, StoreFailure):
                discard(record.study_folder if record.round == 1 else record.folder)
            raise
        mirrors.catch_up()
        deadline = resources.timeout and resources.started + resources.timeout
        completed = runner.search(deadline)
        outcome = runner.conclude()
        record.update_state(outcome=outcome, trials=len(runner.ended), timed_out=not completed)
        if outcome and not record.config.benchmark:
            _report_and_keep_model(runner, record.trial(outcome.practical_best), resources)
        else:
            _report(runner)
        record.update_state(finished=True)
        runner.announce("Logging")
        mirrors.finish(patient=True)


def _report(runner: "Runner") -> None:
    if runner.config.report:
        from ltlab.report import write_report

        runner.announce("Writing the report")
        write_report(runner.record, runner.registry)


def _report_and_keep_model(runner: "Runner", chosen: Trial, resources: Resources) -> None:
    """A worker, which has the compiled code loaded, fits the model while the report is written."""
    record, workers, fitting = runner.record, runner.workers, []
    if resources.scheduler is None:  # A cluster's workers may not reach the store.
        fitting.append(workers.submit(0, keep_model_in_worker, record, chosen))
    _report(runner)
    runner.announce("Saving the model")
    wait(fitting)
    workers.close()
    keep_model(record, chosen, runner.registry)


def _workers(record: Record, evaluator: Evaluator, resources: Resources) -> Workers:
    evaluator.splits.cache.budget = resources.cache_mb << 20
    if resources.scheduler is None:
        jobs = job_count(resources.jobs, worker_bytes(evaluator))
        return (resources.shared.lend if resources.shared else LocalWorkers)(evaluator, jobs)
    try:
        from ltlab.workers.cluster import DaskWorkers
    except ImportError:
        raise LtlabError("--scheduler needs Dask. Install ltlab with its `dask` extra.") from None
    return DaskWorkers(evaluator, resources.scheduler, record.setup.id)
