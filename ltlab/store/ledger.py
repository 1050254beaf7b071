"""One study's files: the record from which MLflow and Optuna can always be brought up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ltlab.errors import LtlabError
from ltlab.store.files import read_json, replacing, write_json
from ltlab.store.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

    from ltlab.data import Ratings
    from ltlab.store.store import Store


@dataclass(frozen=True)
class Ledger:
    """One round of a study. Creating a study starts round 1, and each update starts another."""

    store: "Store"
    study_folder: Path
    round: int

    @property
    def folder(self) -> Path:
        return self.study_folder / f"round-{self.round}"

    @cached_property
    def setup(self) -> dict[str, Any]:
        """What never changes: name, id, settings, plan, a description of the data, versions."""
        return read_json(self.folder / "setup.json")

    @property
    def name(self) -> str:
        return self.setup["name"]

    @property
    def config(self) -> dict[str, Any]:
        return self.setup["config"]

    @property
    def state(self) -> dict[str, Any]:
        """What changes: the budget, the outcome, and the study's ids in MLflow."""
        return read_json(self.folder / "state.json")

    def update_state(self, **changes: Any) -> None:
        write_json(self.folder / "state.json", self.state | changes)

    @property
    def status(self) -> str:
        state = self.state
        if state["finished"]:
            return "finished" if state["outcome"] else "failed"
        return "running" if self.store.is_busy(self.name) else "interrupted"

    def data(self) -> "Ratings":
        from ltlab.data import open_snapshot

        return open_snapshot(self.folder / "data")

    def trial_count(self) -> int:
        return sum(1 for _ in (self.folder / "trials").glob("[0-9]*.json"))

    def trials(self) -> list[Trial]:
        return [self.trial(number) for number in range(self.trial_count())]

    def trial(self, number: int) -> Trial:
        path = self._trial_path(number, "json")
        if not path.exists():
            raise LtlabError(
                f"Study {self.name!r} has no trial {number}; it has {self.trial_count()}, "
                "numbered from 0."
            )
        return Trial(**read_json(path))

    def save_trial(self, trial: Trial, item_errors: "pd.DataFrame | None" = None) -> None:
        """The JSON file comes last, so a trial that is listed is whole."""
        if item_errors is not None:
            with replacing(self.item_errors_path(trial)) as draft:
                item_errors.to_parquet(draft, index=False, compression="zstd")
        write_json(self._trial_path(trial.number, "json"), vars(trial))

    def item_errors_path(self, trial: Trial) -> Path:
        return self._trial_path(trial.number if trial.reused is None else trial.reused, "parquet")

    def item_errors(self, trial: Trial, columns: list[str] | None = None) -> "pd.DataFrame":
        """A row per tested item. Every trial of a round lists the same items in the same order."""
        from pyarrow.parquet import ParquetFile

        if trial.score is None:
            raise LtlabError(f"Trial {trial.number} failed, so it has no errors: {trial.error}")
        with ParquetFile(self.item_errors_path(trial)) as file:
            return file.read(columns, use_threads=False).to_pandas(use_threads=False)

    def earlier_rounds(self) -> list["Ledger"]:
        return [Ledger(self.store, self.study_folder, number) for number in range(1, self.round)]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the study's lock, and check that no one updated or deleted it meanwhile."""
        with self.store.claim(self.name):
            if self.store.ledger(self.name).round != self.round:
                raise LtlabError(f"Round {self.round} of {self.name!r} is no longer its latest.")
            yield

    def _trial_path(self, number: int, suffix: str) -> Path:
        return self.folder / "trials" / f"{number:05}.{suffix}"
