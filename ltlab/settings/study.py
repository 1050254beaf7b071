"""A study's settings, from a TOML file, flags or keyword arguments."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ltlab.errors import LtlabError
from ltlab.secrets import redact
from ltlab.settings.checking import checked
from ltlab.settings.data import DataOptions
from ltlab.settings.scoring import Scoring

MOST_TRIALS = 100_000
TABLES = ("test", "users", "items")
PATHS = ("data", *TABLES)


def split_names(value: Any) -> Any:
    if isinstance(value, str):
        value = [name.strip() for name in value.split(",") if name.strip()]
    return list(dict.fromkeys(value)) if isinstance(value, list | tuple) else value


def _dotted(table: Any) -> Any:
    """Flatten to keys such as `ct.alpha`, which TOML reads as a table within a table."""
    if not isinstance(table, Mapping):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping) and "." not in key:
            flat |= {f"{key}.{parameter}": inner for parameter, inner in value.items()}
        else:
            flat[key] = value
    return flat


Names = Annotated[list[str], BeforeValidator(split_names)]
Table = Annotated[dict[str, Any], BeforeValidator(_dotted)]


class StudyConfig(Scoring, DataOptions):
    """Each key of a study file has the name of its flag."""

    data: Any = "demo"
    """A path or a name; from Python, also a DataFrame or loaded ratings."""
    test: Any = None
    users: Any = None
    items: Any = None
    holdout: float = Field(0.1, ge=0, le=0.5)
    strategy: Names | None = Field(None, min_length=1)
    learner: Names | None = Field(None, min_length=1)
    closing: Names | None = None
    """Learners to run once on the best grouping. By default, none if `learner` is given."""
    trials: int | None = Field(None, ge=1, le=MOST_TRIALS)
    sampler: Literal["tpe", "random", "grid"] | None = None
    batch: int = Field(4, ge=1, le=1_000)
    """How many sampled trials may run at once. Results depend on this, and not on `--jobs`."""
    rule: str | None = None
    report: bool = True
    benchmark: str | None = None
    """The benchmark for which this study tunes one method. No trial goes to a baseline."""
    set: Table = Field(default_factory=dict)
    search: Table = Field(default_factory=dict)
    grid: list[Table] = Field(default_factory=list)

    @property
    def is_grid(self) -> bool:
        return self.sampler == "grid" or (self.sampler is None and bool(self.grid))

    def storable(self) -> "StudyConfig":
        """A copy with JSON values only, without passwords. A table given in memory becomes None."""
        values = {name: value for name, value in vars(self).items() if name not in PATHS}
        paths = {name: getattr(self, name) for name in PATHS}
        named = {
            name: redact(path) if isinstance(path, str) else None for name, path in paths.items()
        }
        return StudyConfig(**json.loads(json.dumps(values | named, default=str)))

    @property
    def data_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DataOptions.model_fields}


def configure(file: str | Path | None, overrides: Mapping[str, Any]) -> StudyConfig:
    """The study file's settings, overridden by those that are not None."""
    values = beside(Path(file), read_study_file(Path(file))) if file else {}
    return merged(values, {key: value for key, value in overrides.items() if value is not None})


def merged(values: dict[str, Any], given: dict[str, Any]) -> StudyConfig:
    """Override a study file's `values` with those that the caller has `given`, and check them."""
    earlier, later = (_parameter_tables(source) for source in (values, given))
    # A parameter that the caller fixes or searches leaves the file's other table too.
    named = later["set"].keys() | later["search"].keys()
    tables = {
        name: {key: value for key, value in table.items() if key not in named} | later[name]
        for name, table in earlier.items()
    }
    return checked(StudyConfig, values | given | tables)


def _parameter_tables(settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    config = checked(StudyConfig, {name: settings.get(name, {}) for name in ("set", "search")})
    for key in config.set.keys() & config.search.keys():
        raise LtlabError(f"{key} is both fixed and searched. Keep one of the two.")
    return {"set": config.set, "search": config.search}


def read_study_file(file: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise LtlabError(f"Cannot read the study file {file}: {error.strerror}.") from None
    except ValueError as error:
        raise LtlabError(f"The study file {file} is not valid TOML: {error}.") from None
    if not values:
        raise LtlabError(f"The study file {file} has no settings in it.")
    return {key.replace("-", "_"): value for key, value in values.items()}


def beside(file: Path, values: dict[str, Any]) -> dict[str, Any]:
    """Resolve the paths of data that exist beside the study `file`. Other values stay."""
    paths = {key: file.parent / values[key] for key in PATHS if isinstance(values.get(key), str)}
    return values | {key: str(path) for key, path in paths.items() if path.exists()}
