"""What a study's MLflow runs contain. `runs` keeps MLflow in step with it."""

import csv
import io
import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ltlab.machine import versions
from ltlab.store import Record, Trial
from ltlab.store.record import as_json
from ltlab.tasks.measures import Measures, measures_of

CHOICES = ("best", "practical_best")
"""The runs of the latest outcome's choices are tagged `ltlab.CHOICE`."""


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


def run_name(trial: Trial) -> str:
    return f"{trial.number}: {trial.label}"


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
        metrics += [Point("score", trial.score), *_curve(trial, measures)]
        per_item = "item_errors" if record.config.task == "rating" else "item_results"
        files[f"{per_item}.parquet"] = record.results_path(trial)
        files["summary.csv"] = _summary_table(trial, measures)
        if with_users and (users := record.results_path(trial, "users")).exists():
            files["user_results.parquet"] = users
    return Contents(metrics, _params(trial), tags, files)


def summary_contents(record: Record, with_users: bool) -> Contents:
    """The selection and the holdout's scores. The report's files are added to the same run."""
    outcome, measures = record.outcome, measures_of(record.config.task)
    metrics = [
        Point(f"holdout.{role}.{measure}", row.metrics[measure])
        for row in (outcome.holdout.rows if outcome and outcome.holdout else [])
        for role in row.roles
        for measure in (*measures.names, measures.in_tail)
        if measure in row.metrics
    ]
    documents = {
        "selection.json": outcome and as_json(outcome),
        "study.json": as_json(record.setup if with_users else record.setup.without_users()),
    }
    return Contents(metrics, files={k: json.dumps(v, indent=2) for k, v in documents.items()})


@cache
def _versions(packages: frozenset[str]) -> str:
    return json.dumps(versions(sorted(packages - {"python"})))


def _params(trial: Trial) -> dict[str, Any]:
    """The strategy's parameters also go by their bare names, so that strategies plot together."""
    prefix = f"{trial.strategy}."
    shared = {
        key.removeprefix(prefix): value
        for key, value in trial.params.items()
        if key.startswith(prefix) and trial.uses_grouping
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


def _summary_table(trial: Trial, measures: Measures) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["items", *measures.by_popularity])
    for name, values in measures.table(trial.metrics).items():
        writer.writerow([name, *(round(value, 5) for value in values)])
    return text.getvalue()
