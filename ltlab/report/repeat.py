"""How to run the study again."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from ltlab.report.blocks import Block, Listing, Table
from ltlab.report.evidence import Evidence
from ltlab.store import Record
from ltlab.store.record import as_json

FILE = "study.toml"
UNNAMED = "RATINGS"
"""Stands for data that was given in memory."""


def repeat(study: Evidence) -> Iterator[Block]:
    origin, *updates = [*study.record.earlier_rounds(), study.record]
    yield f"Save these settings as {FILE}:"
    settings = {
        key: value for key, value in as_json(origin.config).items() if value not in (None, {}, [])
    }
    lines = (f"{key} = {_toml(value)}\n" for key, value in settings.items() if key != "report")
    yield Listing("".join(lines), FILE)

    name = f"{study.record.name}-again"
    data = [] if origin.config.data else ["--data", UNNAMED]
    commands = [["create", name, "--config", FILE, *data]]
    if _was_extended(origin):
        commands.append(["resume", name, "--trials", str(origin.state.budget)])
    for record in updates:
        data = ["--data", record.config.data or UNNAMED]
        commands.append(["update", name, *data, "--trials", str(record.state.budget)])
    yield "Then run:"
    yield Listing("\n".join(shlex.join(["ltlab", "study", *words]) for words in commands))

    setup = study.record.setup
    facts = {"data fingerprint": setup.data.fingerprint, **setup.versions}
    yield Table.of(
        "versions",
        "The same data, seed and versions give the same trials, whatever the number of workers.",
        ({"what": what, "version": version} for what, version in facts.items()),
    )


def _was_extended(record: Record) -> bool:
    usual = record.plan.default_budget
    return record.state.budget > (record.config.trials or usual)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(one)}" for key, one in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
