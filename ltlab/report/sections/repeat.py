"""How to run the study again, on another machine."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from ltlab.report.blocks import Block, Listing, Table
from ltlab.report.paths import portable_names
from ltlab.report.results import StudyResults
from ltlab.settings.data import DataOptions
from ltlab.settings.study import PATHS, StudyConfig
from ltlab.store import Record
from ltlab.store.record import as_json

FILE = "study.toml"
UNNAMED = "RATINGS"
"""Stands for data that was given in memory."""


def repeat(study: StudyResults) -> Iterator[Block]:
    rounds = [*study.record.earlier_rounds(), study.record]
    origin = rounds[0]
    names, setup = portable_names(rounds), study.record.setup
    settings = _settings(origin, names)
    yield (
        f"1. Install ltlab {setup.versions.get('ltlab', '')}, with `pip install .` in a clone of "
        f"its repository, and any plugin in the table below. Save these settings as {FILE}:"
    )
    yield Listing("".join(f"{key} = {_toml(value)}\n" for key, value in settings.items()), FILE)

    files = ", ".join(dict.fromkeys(names.values()))
    where = f"Put the data in the same folder: {files}. " if files else ""
    if not origin.config.data:
        where += f"{UNNAMED} stands for a file of the table that was given in Python. "
    yield f"2. {where}The `fingerprint` that this prints must be {origin.setup.data.fingerprint}:"
    describe = ["data", "describe", settings.get("data", UNNAMED), *_reading_flags(settings)]
    yield Listing(shlex.join(["ltlab", *describe, "--json"]))

    name = f"{study.record.name}-again"
    data = [] if origin.config.data else ["--data", UNNAMED]
    commands = [["create", name, "--config", FILE, *data]]
    for record in rounds:
        if record is not origin:
            own = _settings(record, names)
            flags = ["--data", own.get("data", UNNAMED), *_reading_flags(own), "--replace"]
            commands.append(["update", name, *flags, *_flags(own, ["trials"])])
        planned = record.setup.first_budget or record.config.trials or record.plan.default_budget
        if record.state.budget > planned:
            commands.append(["resume", name, "--trials", str(record.state.budget)])
    yield "3. Run this in that folder:"
    yield Listing("\n".join(shlex.join(["ltlab", "study", *words]) for words in commands))
    if study.record.state.timed_out:
        yield "This study stopped at its timeout. A repeat runs the same trials, and then the rest."
    versions = {"data fingerprint": setup.data.fingerprint, **setup.versions}
    yield Table.of(
        "versions",
        "The same data, seed and versions give the same trials, whatever the number of workers.",
        ({"what": what, "version": version} for what, version in versions.items()),
    )


def _settings(record: Record, names: dict[str, str]) -> dict[str, Any]:
    """The round's settings that differ from the defaults, with portable names for its files."""
    usual, given = as_json(StudyConfig()), as_json(record.config)
    given |= {key: names.get(given[key], given[key]) for key in PATHS}
    return {
        key: value
        for key, value in given.items()
        if value is not None
        and key != "report"
        and (value != usual[key] or key in ("data", "seed"))
    }


def _reading_flags(settings: dict[str, Any]) -> list[str]:
    return _flags(settings, list(DataOptions.model_fields))


def _flags(settings: dict[str, Any], keys: list[str]) -> list[str]:
    def text(value: Any) -> str:
        return ",".join(map(str, value)) if isinstance(value, list) else str(value)

    return [f"--{key.replace('_', '-')}={text(settings[key])}" for key in keys if key in settings]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(one)}" for key, one in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
