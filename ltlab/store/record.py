"""One round's files: the record, from which MLflow and Optuna can always be rebuilt."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ltlab.errors import Damaged, LtlabError
from ltlab.settings.checking import first_problem
from ltlab.settings.study import PATHS, StudyConfig
from ltlab.store import format_1
from ltlab.store.files import read_json, replacing, write_json
from ltlab.store.home import FORMAT, Home
from ltlab.store.links import Links
from ltlab.store.outcome import Finalist, Outcome
from ltlab.store.setup import Setup, State
from ltlab.store.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

    from ltlab.data import Ratings
    from ltlab.store.plan import Plan

Part = TypeVar("Part")
Tables = Mapping[str, "pd.DataFrame"]
"""Results by unit: `items`, and `users` where the task has them."""


@dataclass(frozen=True)
class Record:
    """One round of a study. Creating a study starts round 1, and each update starts another."""

    home: Home
    study_folder: Path
    round: int

    @property
    def folder(self) -> Path:
        return self.study_folder / f"round-{self.round}"

    @property
    def is_latest(self) -> bool:
        return not replace(self, round=self.round + 1).folder.exists()

    @property
    def report_page(self) -> Path:
        """Where the report is stored. Its tables and figures lie beside it."""
        return self.folder / "report" / "report.html"

    @cached_property
    def setup(self) -> Setup:
        path, data = self.folder / "setup.json", self.folder / "data"
        return _read(path, Setup, lambda old: format_1.setup(old, data))

    @property
    def name(self) -> str:
        """The study's name or, if every round's setup is damaged, one that finds its folder."""
        for record in (self, *self.earlier_rounds()):
            with suppress(LtlabError, OSError):
                return record.setup.name
        readable = self.study_folder.name.rpartition("-")[0]
        is_name = self.home.folder_of(readable) == self.study_folder
        return readable if is_name else self.study_folder.name

    @property
    def config(self) -> StudyConfig:
        return self.setup.config

    @cached_property
    def plan(self) -> "Plan":
        from ltlab.store.plan import Plan

        own = self.folder / "plan.json"  # In format 1 it is part of the setup.
        with _reading(path := own if own.exists() else self.folder / "setup.json"):
            return Plan.from_json(read_json(path)["plan"])

    @property
    def state(self) -> State:
        path = self.folder / "state.json"
        return _read(path, State, lambda old: format_1.state(old, self.setup.protocol.holdout))

    @property
    def outcome(self) -> Outcome | None:
        return self.state.outcome

    def update_state(self, **changes: Any) -> None:
        self._write(self.folder / "state.json", replace(self.state, **changes))

    @property
    def status(self) -> str:
        state = self.state
        if state.finished:
            return "finished" if state.outcome else "failed"
        return "running" if self.home.is_busy(self.name) else "interrupted"

    @property
    def links(self) -> Links:
        return Links(self.folder / "links.jsonl")

    def mirror_ids(self) -> dict[str, str | None]:
        """The round's ids in MLflow. Format 1 kept them in the state."""
        return format_1.links(read_json(self.folder / "state.json")) | self.links.read()

    def data(self) -> "Ratings":
        from ltlab.data import open_snapshot

        return open_snapshot(self.folder / "data")

    def inputs(self) -> list[object]:
        """The files that this round and the earlier ones read, as the user named them."""
        named: list[object] = []
        for record in (*self.earlier_rounds(), self):
            with suppress(Damaged):
                named += [getattr(record.config, name) for name in PATHS]
        return named

    def is_sound(self) -> bool:
        """Whether the setup, the plan, the state and every trial can be read."""
        try:
            _ = self.setup, self.plan, self.state, self.trials()
        except Damaged:
            return False
        return True

    def trial_count(self) -> int:
        """How many trials the round should have. A trial whose file is lost still counts."""
        state = self.state
        return max(max(self._stored_trials(), default=-1) + 1, state.trials if state.outcome else 0)

    def require_all_trials(self) -> None:
        """Raise `Damaged` if a trial's file is lost, without reading the files that are there."""
        for number in sorted(set(range(self.trial_count())) - self._stored_trials()):
            self.trial(number)

    def trials(self) -> list[Trial]:
        links = self.links.read()
        return [self._trial(number, links) for number in range(self.trial_count())]

    def trial(self, number: int) -> Trial:
        if not self._trial_path(number).exists() and not 0 <= number < self.trial_count():
            raise LtlabError(
                f"Study {self.name!r} has no trial {number}; it has {self.trial_count()}, "
                "numbered from 0."
            )
        return self._trial(number, self.links.read())

    def save_trial(self, trial: Trial, tables: Tables | None = None) -> None:
        """Write the tables and then the trial, so that a trial that is listed is whole."""
        self._save_tables(trial, tables or {})
        self._write(self._trial_path(trial.number), trial, exclude={"run_id"})

    def save_finalist(self, finalist: Finalist, tables: Tables) -> None:
        (self.folder / "holdout").mkdir(exist_ok=True)
        self._save_tables(finalist, tables)

    def results_path(self, of: Trial | Finalist, unit: str = "items") -> Path:
        """The file of a trial's results in the search, or of a finalist's on the holdout."""
        suffix = ".parquet" if unit == "items" else f".{unit}.parquet"
        if isinstance(of, Finalist):
            return self.folder / "holdout" / f"{of.roles[0]}{suffix}"
        return self._trial_path(of.number if of.reused is None else of.reused).with_suffix(suffix)

    def results(
        self, of: Trial | Finalist, columns: list[str] | None = None, unit: str = "items"
    ) -> "pd.DataFrame":
        """A row for each tested item or user. All of a round's trials list the same, in order."""
        from pyarrow.parquet import ParquetFile

        if of.error is not None:
            raise LtlabError(f"{of.label} has no results: {of.error}")
        with _reading(path := self.results_path(of, unit)), ParquetFile(path) as file:
            is_format_1 = unit == "items" and "grouped" not in file.schema_arrow.names
            table = file.read(None if is_format_1 else columns, use_threads=False)
        found = table.to_pandas(use_threads=False)
        if is_format_1:
            found = format_1.item_results(found, self.setup.tail_limit)
        return found[columns] if is_format_1 and columns else found

    def earlier_rounds(self) -> list["Record"]:
        return [Record(self.home, self.study_folder, number) for number in range(1, self.round)]

    def _stored_trials(self) -> set[int]:
        names = (path.stem for path in (self.folder / "trials").glob("[0-9]" * 5 + "*.json"))
        return {int(name) for name in names if name.isdecimal()}

    def _trial(self, number: int, links: Mapping[str, str | None]) -> Trial:
        trial = _read(self._trial_path(number), Trial, format_1.trial)
        return replace(trial, run_id=links.get(f"run.{number}", trial.run_id))

    def _trial_path(self, number: int) -> Path:
        return self.folder / "trials" / f"{number:05}.json"

    def _save_tables(self, of: Trial | Finalist, tables: Tables) -> None:
        for unit, table in tables.items():
            with replacing(self.results_path(of, unit)) as draft:
                table.to_parquet(draft, index=False, compression="zstd")

    def _write(self, path: Path, part: object, exclude: set[str] | None = None) -> None:
        self.home.mark_format()
        write_json(path, {"format": FORMAT} | as_json(part, exclude))


def start_record(folder: Path, setup: Setup, plan: "Plan", state: State, data: "Ratings") -> None:
    """Write a new round's files into its draft folder."""
    from ltlab.data import save_snapshot

    (folder / "trials").mkdir(parents=True)
    save_snapshot(data, folder / "data")
    parts = {"setup": as_json(setup), "plan": {"plan": plan.to_json()}, "state": as_json(state)}
    for name, part in parts.items():
        write_json(folder / f"{name}.json", {"format": FORMAT} | part)


def as_json(part: object, exclude: set[str] | None = None) -> dict[str, Any]:
    return _adapter(type(part)).dump_python(part, mode="json", exclude=exclude)  # type: ignore[arg-type]


def _read(path: Path, kind: type[Part], migrate: Callable[[Any], Any]) -> Part:
    """Read a JSON file as `kind`. A file that states no format has format 1, and is migrated."""
    stored = read_json(path)
    with _reading(path):
        if stored.get("format", 1) > FORMAT:
            raise LtlabError(f"{path} was written by a later ltlab. Upgrade ltlab to open it.")
        return _adapter(kind).validate_python(stored if "format" in stored else migrate(stored))  # type: ignore[arg-type]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn any failure to understand the file into `Damaged`."""
    try:
        yield
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise Damaged(path, f"at {field!r}, {first_problem(error)}") from None
    except PermissionError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OSError) as error:
        raise Damaged(path, f"{type(error).__name__}: {error}") from None


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
