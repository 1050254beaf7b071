"""What a study's MLflow runs contain. `runs` keeps MLflow in step with it."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ltlab.machine import versions
from ltlab.store import Record, Trial
from ltlab.store.outcome import Outcome
from ltlab.store.record import as_json
from ltlab.store.trial import leaders
from ltlab.tasks.measures import Measures, measures_of
from ltlab.wording import inert

CHOICES = ("best", "practical_best")
"""The runs of the latest outcome's choices are tagged `ltlab.CHOICE`."""
NUMBERS = ("alpha", "clusters")
"""These are metrics as well as params, because MLflow sorts and plots a param as text."""
ORDER = "order"
"""The metric that the view sorts by: the summary, which has no score, then best first."""
LONGEST_NAME = 250
PREVIEWED_ROWS = 500
"""As many as MLflow shows of a CSV file."""


class Point(NamedTuple):
    metric: str
    value: float
    step: int = 0


@dataclass(frozen=True)
class Contents:
    metrics: list[Point] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    tags: dict[str, Any] = field(default_factory=dict)
    """A value of None is left out."""
    files: dict[str, Path | str] = field(default_factory=dict)
    """By name: a file of the record, or text."""


def run_name(trial: Trial, marks: Sequence[str] = ()) -> str:
    marked = f"[{', '.join(marks)}] " if marks else ""
    return f"{trial.number}: {marked}{trial.label}"[:LONGEST_NAME]


def marks_of(trials: Sequence[Trial], outcome: Outcome) -> dict[int, list[str]]:
    """What the names of the runs that stand out say: the choices, and each strategy's leader."""
    marks: dict[int, list[str]] = {outcome.practical_best: ["practical best"]}
    marks.setdefault(outcome.best, []).append("best")
    for trial in leaders(trials):
        if trial.uses_grouping and not trial.learner_role:
            marks.setdefault(trial.number, []).append(f"best {trial.strategy}")
        elif trial.number not in marks:
            marks[trial.number] = [f"best {trial.learner}"]
    return marks


def model_name(record: Record, trial: Trial) -> str:
    """Without the signs that MLflow refuses, or that would break its loading snippet."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", f"{record.name} trial {trial.number}").strip("-")


def dataset_of(record: Record) -> dict[str, str]:
    """The fields of MLflow's `Dataset`. They name no folder of this machine."""
    facts = record.setup.data
    name = PurePath(facts.origin.get("source") or "data").name[:LONGEST_NAME]
    sizes = {"num_rows": facts.ratings, "users": facts.users, "items": facts.items}
    return {
        "name": name,
        "digest": facts.fingerprint[:32],
        "source_type": "local",
        "source": json.dumps({"uri": name}),
        "profile": json.dumps(sizes),
    }


def trial_contents(record: Record, trial: Trial, with_users: bool) -> Contents:
    """Unless `with_users`, nothing in it is about an individual user."""
    setup, measures = record.setup, measures_of(record.config.task)
    tags = {
        "ltlab.origin": trial.origin,
        "ltlab.data": setup.data.fingerprint,
        "ltlab.seed": record.config.seed,
        "ltlab.protocol": json.dumps(as_json(setup.protocol)),
        "ltlab.split": setup.protocol.in_words(),
        "ltlab.task": record.config.task,
        "ltlab.versions": _versions(frozenset(setup.versions)),
        "ltlab.error": trial.error and trial.error[:4000],
        "ltlab.reused": trial.reused,
    }
    metrics = [Point(*pair) for pair in trial.metrics.items()]
    files: dict[str, Path | str] = {}
    if trial.score is not None:
        metrics += [Point("score", trial.score), Point(ORDER, trial.loss), *_curve(trial, measures)]
        settings = {name: trial.strategy_setting(name) for name in NUMBERS}
        metrics += [Point(*pair) for pair in settings.items() if type(pair[1]) in (int, float)]
        per_item = "item_errors" if record.config.task == "rating" else "item_results"
        files[f"{per_item}.parquet"] = record.results_path(trial)
        files[f"{per_item}_sample.csv"] = _item_sample(record, trial)
        files["summary.csv"] = _summary_table(trial, measures)
        if with_users and (users := record.results_path(trial, "users")).exists():
            files["user_results.parquet"] = users
    return Contents(metrics, _params(trial), tags, files)


def summary_contents(record: Record) -> Contents:
    """The selection and the holdout's scores. The report's files are added to the same run."""
    outcome, measures = record.outcome, measures_of(record.config.task)
    metrics = [
        Point(f"holdout.{role}.{measure}", row.metrics[measure])
        for row in (outcome.holdout.rows if outcome and outcome.holdout else [])
        for role in row.roles
        for measure in (*measures.names, measures.in_tail)
        if measure in row.metrics
    ]
    if outcome:
        metrics.append(Point(ORDER, record.trial(outcome.best).loss - 1))
    documents = {
        "selection.json": outcome and as_json(outcome),
        "study.json": as_json(record.setup),
    }
    return Contents(metrics, files={k: json.dumps(v, indent=2) for k, v in documents.items()})


@cache
def _versions(packages: frozenset[str]) -> str:
    return json.dumps(versions(sorted(packages - {"python"})))


def _params(trial: Trial) -> dict[str, Any]:
    """The strategy's parameters also go by their bare names, so that strategies plot together."""
    if not trial.uses_grouping:  # A filter for a strategy must not find it.
        return json.loads(trial.key) | {"strategy": "none"}
    prefix = f"{trial.strategy}."
    shared = {
        key.removeprefix(prefix): value
        for key, value in trial.params.items()
        if key.startswith(prefix)
    }
    return shared | {"strategy": trial.strategy, "learner": trial.learner} | trial.params


def _curve(trial: Trial, measures: Measures) -> list[Point]:
    """A measure by popularity, as a stepped metric. A step is the most ratings in its bucket."""
    name = measures.by_popularity[0]
    return [
        Point(f"{name}_by_popularity", value, int(key.split(".")[1].split("-")[1]))
        for key, value in trial.metrics.items()
        if key.startswith("bucket.") and key.endswith(f".{name}")
    ]


def _item_sample(record: Record, trial: Trial) -> str:
    """Items from all along the popularity curve, with titles. MLflow cannot preview Parquet."""
    if not record.results_path(trial).exists():
        return ""
    results = record.results(trial)
    order = np.argsort(-results["ratings"].to_numpy(), kind="stable")
    table = results.iloc[order[:: -(-len(order) // PREVIEWED_ROWS)]].round(4)
    if (titles := _titles(record, record.setup.data.fingerprint)) is not None:
        table.insert(1, "title", titles.reindex(table["item"]).fillna("").to_numpy())
    writer = csv.writer(text := io.StringIO())
    writer.writerow(table.columns)
    writer.writerows(zip(*(map(inert, table[name].tolist()) for name in table), strict=True))
    return text.getvalue()


@lru_cache(1)
def _titles(record: Record, fingerprint: str) -> pd.Series | None:
    """The fingerprint tells this study from a deleted one of the same name."""
    table = record.data().item_catalogue.table
    return None if table is None or "title" not in table else table["title"].astype("string")


def _summary_table(trial: Trial, measures: Measures) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["items", *measures.by_popularity])
    for name, values in measures.table(trial.metrics).items():
        writer.writerow([name, *(round(value, 5) for value in values)])
    return text.getvalue()
