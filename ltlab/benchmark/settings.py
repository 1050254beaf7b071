"""A benchmark's settings: those of a study, with several data sets, seeds and methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ltlab.errors import LtlabError, unknown
from ltlab.secrets import redact
from ltlab.settings.checking import checked
from ltlab.settings.data import DataOptions
from ltlab.settings.study import TABLES, Names, StudyConfig, Table, beside, merged, read_study_file

TRIALS = 20
OWN_TO_DATA = (*DataOptions.model_fields, "split", "folds", "holdout", "tail", "liked", "seen")
"""The settings that may differ between data sets."""
REFUSED = {
    "grid": 'List each method\'s values under `search`, and use `sampler = "grid"`.',
    "closing": "Name those learners as methods.",
    "benchmark": "Its name is its first argument.",
}


class MethodSettings(BaseModel):
    """A `[[method]]` table. If it has several strategies or learners, its tuning chooses one."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: str | None = Field(None, min_length=1)
    strategy: Names | None = Field(None, min_length=1)
    learner: Names | None = Field(None, min_length=1)
    set: Table = Field(default_factory=dict)
    search: Table = Field(default_factory=dict)


class _Repeats(BaseModel):
    model_config = ConfigDict(defer_build=True)

    seeds: int = Field(3, ge=1, le=1_000)


@dataclass(frozen=True)
class BenchmarkSettings:
    shared: StudyConfig
    data: dict[str, StudyConfig]
    """The shared settings with each data set's own, by its name in the tables."""
    seeds: range
    methods: list[MethodSettings | str]
    """The methods as they were given. If there are none, `strategy` and `learner` make them."""


def configure_benchmark(file: str | Path | None, overrides: Mapping[str, Any]) -> BenchmarkSettings:
    """The file's settings, overridden by those that are not None."""
    values = beside(Path(file), read_study_file(Path(file))) if file else {}
    given = {key: value for key, value in overrides.items() if value is not None}
    if file:
        values["data"] = [beside(Path(file), one) for one in _entries(values.get("data", "demo"))]
    if given.keys() & {"strategy", "learner"} and "method" not in given:
        values.pop("method", None)
    everything = values | given
    for key, advice in REFUSED.items():
        if key in everything:
            raise LtlabError(f"A benchmark does not take `{key}`. {advice}")

    own = ("data", "seeds", "method")
    shared = merged(*({k: v for k, v in one.items() if k not in own} for one in (values, given)))
    if shared.trials is None and not shared.is_grid:
        shared = shared.model_copy(update={"trials": TRIALS})
    seeds = checked(_Repeats, {"seeds": everything["seeds"]} if "seeds" in everything else {}).seeds
    entries = _entries(everything.get("data", "demo"))
    for key in TABLES:
        if len(entries) > 1 and getattr(shared, key) is not None:
            raise LtlabError(
                f"--{key} belongs to one data set. Give it in its [[data]] table of a study file."
            )
    return BenchmarkSettings(
        shared,
        dict(zip(_names(entries), (_with_data(shared, one) for one in entries), strict=True)),
        range(shared.seed, shared.seed + seeds),
        [_method(one) for one in _listed(everything.get("method", []))],
    )


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _entries(given: Any) -> list[dict[str, Any]]:
    """Each data set as a table. A mapping without the key `data` has data sets by name."""
    if isinstance(given, Mapping) and "data" not in given:
        given = [{"name": name, "data": source} for name, source in given.items()]
    entries = [one if isinstance(one, Mapping) else {"data": one} for one in _listed(given)]
    if not entries or not all("data" in one for one in entries):
        raise LtlabError("A benchmark needs data sets, and each [[data]] table the key `data`.")
    return [{key.replace("-", "_"): value for key, value in one.items()} for one in entries]


def _names(entries: list[dict[str, Any]]) -> list[str]:
    """Each data set's stated name, or its file's, with as many folders as make it unique."""

    def name(number: int, entry: Mapping[str, Any], parts: int) -> str:
        if "name" in entry or not isinstance(entry["data"], str | Path):
            return str(entry.get("name", f"data {number}"))
        path = Path(redact(str(entry["data"])))
        path = path if path.name else path.absolute()
        if parts:
            return "/".join(path.parts[-parts:])
        return path.stem if path.is_file() else path.name

    for parts in range(8):
        names = [name(number, one, parts) for number, one in enumerate(entries, 1)]
        if len(set(names)) == len(names):
            return names
    raise LtlabError(f"The data set {max(names, key=names.count)!r} is given twice.")


def _with_data(shared: StudyConfig, entry: Mapping[str, Any]) -> StudyConfig:
    allowed = {"name", "data", *OWN_TO_DATA}
    if strays := entry.keys() - allowed:
        raise unknown("setting of a data set", min(strays), allowed)
    config = checked(StudyConfig, dict(shared) | {k: v for k, v in entry.items() if k != "name"})
    if not config.holdout and config.test is None:
        raise LtlabError("A benchmark scores each method on a holdout, so --holdout cannot be 0.")
    return config


def _method(given: Any) -> MethodSettings | str:
    if not isinstance(given, str | Mapping):
        raise LtlabError(f"A method is text such as 'ct+linear', or a table, not {given!r}.")
    return given if isinstance(given, str) else checked(MethodSettings, given)
