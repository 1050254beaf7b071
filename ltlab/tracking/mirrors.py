"""Logging a study to its two mirrors, MLflow and Optuna.

The store's record is the original. If a server is out, the study goes on, and that mirror catches
up from the record later.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

from ltlab.errors import ServerFailure, reporting_failures, warn
from ltlab.quiet import quiet
from ltlab.store import Record, Trial
from ltlab.store.setup import Servers
from ltlab.tracking.library import calling_mlflow
from ltlab.tracking.optuna_log import OptunaLog
from ltlab.tracking.runs import Tracker, WriteModel

Log = TypeVar("Log", Tracker, OptunaLog)
PATIENCE = 30.0
"""How many seconds a study that has ended waits for a server to come back."""
FIRST_PAUSE, LONGEST_PAUSE = 2.0, 300.0


class _Mirror(Generic[Log]):
    """One mirror's connection, and whether it has all that the record has."""

    def __init__(self, what: str, where: str | Path, connect: Callable[[], Log]) -> None:
        self._what, self._where = what, where
        self._connect: Callable[[], Log] = connect
        self._log: Log | None = None
        self.in_step, self.failure = False, ""
        self._pause, self.next_try = FIRST_PAUSE, 0.0

    def call(self, action: Callable[[Log], object]) -> None:
        with calling_mlflow(), quiet("optuna"), reporting_failures(self._what, self._where):
            self._log = self._log or self._connect()
            action(self._log)

    def attempt(self, action: Callable[[Log], object]) -> None:
        started = time.monotonic()
        try:
            self.call(action)
        except ServerFailure as error:
            self.close()
            self.in_step, self.failure = False, str(error)
            # A server that is slow to fail may take a tenth of the study's time at most.
            now = time.monotonic()
            self.next_try = now + max(self._pause, 9 * (now - started))
            self._pause = min(2 * self._pause, LONGEST_PAUSE)
        else:
            self.in_step, self._pause = True, FIRST_PAUSE

    def close(self) -> None:
        log, self._log = self._log, None
        if log:
            with suppress(Exception):  # The connection may be broken.
                log.close()


class Mirrors:
    """Use it with the study's lock held. `record` is the study's latest round."""

    def __init__(self, record: Record, servers: Servers, write_model: WriteModel) -> None:
        self._record, root = record, record.home.root
        self._rounds = [*filter(Record.is_sound, record.earlier_rounds()), record]
        self._mlflow = _Mirror(
            "MLflow", servers.tracking or root, lambda: Tracker(record, servers, write_model)
        )
        self._optuna = _Mirror(
            "The Optuna storage", servers.optuna or root, lambda: OptunaLog(record, servers.optuna)
        )
        self._both: list[_Mirror] = [self._mlflow, self._optuna]

    def close(self) -> None:
        for mirror in self._both:
            mirror.close()

    def require_names(self) -> None:
        """A new round needs its servers to answer, and its name to be free on them."""
        for mirror in self._both:
            mirror.call(lambda log: log.require_name())

    def catch_up(self) -> None:
        """Log whatever the mirrors lack."""
        for mirror in self._both:
            self._catch_up(mirror)

    def add(self, trial: Trial) -> None:
        """Log a trial that has just entered the record."""
        record, run_ids = self._record, []
        self._add(self._mlflow, lambda log: run_ids.append(log.add(record, trial)))
        linked = replace(trial, run_id=run_ids[0]) if run_ids else record.trial(trial.number)
        self._add(self._optuna, lambda log: log.add(record, linked))

    def finish(self, patient: bool = False) -> None:
        """Catch up, if `patient` waiting for a server that is out, and tell of any still behind."""
        deadline = time.monotonic() + PATIENCE * patient
        self.catch_up()
        while time.monotonic() < deadline and not all(one.in_step for one in self._both):
            time.sleep(FIRST_PAUSE)
            self.catch_up()
        for mirror in self._both:
            if not mirror.in_step:
                warn(
                    f"{mirror.failure.rstrip('.')}. Study {self._record.name!r} is safe in its "
                    "store, and `ltlab study resume` will log what is missing."
                )

    def add_model(self, record: Record, trial: Trial, folder: Path) -> str | None:
        """Log a saved model, after `finish`. None if the server is out or may not have it."""
        uris = []
        if self._mlflow.in_step:
            self._mlflow.attempt(lambda log: uris.append(log.add_model(record, trial, folder)))
            if not uris:
                warn(f"The model is not logged. {self._mlflow.failure}")
        return uris[0] if uris else None

    def _add(self, mirror: _Mirror[Log], action: Callable[[Log], object]) -> None:
        if mirror.in_step:
            mirror.attempt(action)
        elif time.monotonic() >= mirror.next_try:
            self._catch_up(mirror)

    def _catch_up(self, mirror: _Mirror) -> None:
        mirror.attempt(lambda log: log.catch_up(self._rounds))
