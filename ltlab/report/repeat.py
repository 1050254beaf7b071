"""How to run the study again."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from ltlab.report.blocks import Block, Listing, Table
from ltlab.report.evidence import Evidence
from ltlab.search.plan import Plan
from ltlab.store import Ledger

FILE = "study.toml"
UNNAMED = "RATINGS"
"""Stands for data that was given in memory."""


def repeat(study: Evidence) -> Iterator[Block]:
    origin, *updates = [*study.ledger.earlier_rounds(), study.ledger]
    yield f"Save these settings as {FILE}:"
    settings = {key: value for key, value in origin.config.items() if value not in (None, {}, [])}
    lines = (f"{key} = {_toml(value)}\n" for key, value in settings.items() if key != "report")
    yield Listing("".join(lines), FILE)

    name = f"{study.ledger.name}-again"
    data = [] if origin.config["data"] else ["--data", UNNAMED]
    commands = [["create", name, "--config", FILE, *data]]
    if _was_extended(origin):
        commands.append(["resume", name, "--trials", str(origin.state["budget"])])
    for ledger in updates:
        data = ["--data", ledger.config["data"] or UNNAMED]
        commands.append(["update", name, *data, "--trials", str(ledger.state["budget"])])
    yield "Then run:"
    yield Listing("\n".join(shlex.join(["ltlab", "study", *words]) for words in commands))

    setup = study.ledger.setup
    facts = {"data fingerprint": setup["data"]["fingerprint"], **setup["versions"]}
    yield Table.of(
        "versions",
        "The same data, seed and versions give the same trials, whatever the number of workers.",
        ({"what": what, "version": version} for what, version in facts.items()),
    )


def _was_extended(ledger: Ledger) -> bool:
    usual = Plan.from_json(ledger.setup["plan"]).default_budget
    return ledger.state["budget"] > (ledger.config["trials"] or usual)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(one)}" for key, one in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
