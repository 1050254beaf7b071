"""A study in Optuna's storage, for optuna-dashboard and the user's own analyses."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import optuna

from ltlab.errors import LtlabError, reporting_failures
from ltlab.search.sampling import direction, frozen
from ltlab.store import Record, Trial
from ltlab.tracking.databases import opened_safely


class OptunaLog:
    """The study in Optuna's storage. Only ended trials are written, each in one transaction."""

    def __init__(self, record: Record, url: str | None) -> None:
        self._record, self._url = record, url
        self._space = record.plan.space
        with self._failures():
            self._storage = (
                optuna.storages.RDBStorage(url)
                if url
                else opened_safely(
                    record.home, "optuna", optuna.storages.RDBStorage, _upgrade_database
                )
            )

    def require_name(self) -> None:
        """The study's name must be free in the storage, or already the study's own."""
        with self._failures(), suppress(KeyError):
            study = optuna.load_study(study_name=_study_name(self._record), storage=self._storage)
            owner = study.user_attrs.get("ltlab.id")
            # A study of ours that was killed at birth has neither an owner nor trials.
            if owner != self._record.setup.id and (owner or study.trials):
                raise LtlabError(f"Optuna already has another study named {study.study_name!r}.")

    def catch_up(self, trials: Sequence[Trial]) -> None:
        """Create or find the study, and add the trials that it lacks."""
        with self._failures():
            self._study = optuna.create_study(
                storage=self._storage,
                study_name=_study_name(self._record),
                load_if_exists=True,
                direction=direction(self._record.config.task),
            )
            self._study.set_user_attr("ltlab.id", self._record.setup.id)
            present = len(self._study.get_trials(deepcopy=False))
        for trial in trials[present:]:
            self.add(trial)

    def add(self, trial: Trial) -> None:
        with self._failures():
            self._study.add_trial(frozen(trial, self._space))

    def delete(self) -> None:
        with self._failures():
            for record in (*self._record.earlier_rounds(), self._record):
                with suppress(KeyError):
                    name = _study_name(record)
                    study = optuna.load_study(study_name=name, storage=self._storage)
                    if study.user_attrs.get("ltlab.id") == record.setup.id:
                        optuna.delete_study(study_name=name, storage=self._storage)

    def close(self) -> None:
        self._storage.remove_session()
        self._storage.engine.dispose()

    def _failures(self) -> Any:
        return reporting_failures("The Optuna storage", self._url or self._record.home.root)


def _study_name(record: Record) -> str:
    return record.name if record.round == 1 else f"{record.name} (round {record.round})"


def _upgrade_database(url: str) -> None:
    optuna.storages.RDBStorage(url, skip_compatibility_check=True).upgrade()
