"""A study in Optuna's storage, for optuna-dashboard and the user's own analyses."""

from collections.abc import Sequence
from typing import Any

import optuna
from optuna.storages import RDBStorage

from ltlab.errors import LtlabError
from ltlab.search.sampling import direction, frozen
from ltlab.store import Record, Trial
from ltlab.store.home import Home
from ltlab.tracking.databases import Database, commit_lazily
from ltlab.tracking.servers import with_driver

OWNER, ROUND = "ltlab.id", "ltlab.round"


class OptunaLog:
    """An Optuna study for each round. Only ended trials are written, each in one transaction."""

    def __init__(self, record: Record, url: str | None) -> None:
        self._record, self._storage = record, connect(record.home, url)
        self._studies: dict[int, optuna.Study] = {}

    def close(self) -> None:
        disconnect(self._storage)

    def require_name(self) -> None:
        if not self._found(self._record) and self._is_taken(name := study_name(self._record)):
            raise LtlabError(f"Optuna already has another study named {name!r}.")

    def catch_up(self, rounds: Sequence[Record]) -> None:
        for record in rounds:
            study, trials = self._open(record), record.trials()
            logged = study.get_trials(deepcopy=False)
            ours = [one.user_attrs["run_id"] for one in logged if "run_id" in one.user_attrs]
            # MLflow's runs were made anew, and an ended trial cannot be changed.
            if ours != [trial.run_id for trial in trials[: len(ours)]] and len(ours) == len(logged):
                optuna.delete_study(study_name=study.study_name, storage=self._storage)
                study, ours = self._open(record, study.study_name), []
            self._studies[record.round] = study
            for trial in trials[len(ours) :]:
                self.add(record, trial)

    def add(self, record: Record, trial: Trial) -> None:
        self._studies[record.round].add_trial(frozen(trial, record.plan.space))

    def _open(self, record: Record, name: str | None = None) -> optuna.Study:
        if not (name := name or self._found(record)) and self._is_taken(name := study_name(record)):
            name = f"{name} ({record.setup.id[:8]})"
        study = optuna.create_study(
            storage=self._storage,
            study_name=name,
            load_if_exists=True,
            direction=direction(record.config.task),
        )
        for key, value in ((ROUND, record.round), (OWNER, record.setup.id)):
            study.set_user_attr(key, value)
        return study

    def _found(self, record: Record) -> str | None:
        """The name of the round's study, which the user may have changed."""
        for study in self._storage.get_all_studies():
            by_name = record.round if study.study_name == study_name(record) else None
            owner = study.user_attrs.get(OWNER), study.user_attrs.get(ROUND, by_name)
            if owner == (record.setup.id, record.round):
                return study.study_name
        return None

    def _is_taken(self, name: str) -> bool:
        try:
            study = optuna.load_study(study_name=name, storage=self._storage)
        except KeyError:
            return False
        # A study of ours that was killed at birth has neither an owner nor trials.
        return OWNER in study.user_attrs or bool(study.trials)


def study_name(record: Record) -> str:
    return record.name if record.round == 1 else f"{record.name} (round {record.round})"


def connect(store: Home, url: str | None) -> RDBStorage:
    options: dict[str, Any] = {"pool_pre_ping": True}
    if url and url.startswith("postgres") and "connect_timeout" not in url:
        options["connect_args"] = {"connect_timeout": 10}
    storage = RDBStorage(with_driver(url) if url else DATABASE.ready(store), options)
    if not url:
        commit_lazily(storage.engine)
    return storage


def disconnect(storage: RDBStorage) -> None:
    storage.remove_session()
    storage.engine.dispose()


def _upgrade(url: str) -> None:
    (storage := RDBStorage(url, skip_compatibility_check=True)).upgrade()
    disconnect(storage)


DATABASE = Database(
    "optuna",
    ("alembic_version", "studies", "trials", "trial_params"),
    create=lambda url: disconnect(RDBStorage(url)),
    upgrade=_upgrade,
)
