"""A study as one JSON document."""

from dataclasses import asdict, fields
from typing import Any

from ltlab.errors import LtlabError
from ltlab.store.outcome import Choices, Comparison, Finalist, Holdout, Outcome, Standings
from ltlab.store.record import Record, as_json

Json = dict[str, Any]


def overview(record: Record) -> Json:
    """A study's line in `study list`, also if it is damaged. It reads one trial at most."""
    try:
        return _overview(record)
    except (LtlabError, OSError) as error:
        unknown = dict.fromkeys(("task", "trials", "budget", "data", "objective", "score", "best"))
        about = {"round": record.round, "created": None, "error": str(error)}
        return {"name": record.name, "status": "damaged"} | unknown | about


def _overview(record: Record) -> Json:
    record.require_all_trials()
    state = record.state
    best = record.trial(state.outcome.best) if state.outcome else None
    return {
        "name": record.name,
        "task": record.config.task,
        "status": record.status,
        "trials": record.trial_count(),
        "budget": state.budget,
        "round": record.round,
        "data": record.setup.data.origin.get("source"),
        "objective": record.config.objective,
        "score": best and best.score,
        "best": best and best.label,
        "created": record.setup.created,
    }


def summarise(record: Record) -> Json:
    setup, state, ids = record.setup, record.state, record.mirror_ids()
    trials = [trial.summary() for trial in record.trials()]
    return {
        **_overview(record),
        **_outcome(state.outcome, trials),
        "timed_out": state.timed_out,
        "data": asdict(setup.data),
        "config": as_json(setup.config),
        "split": setup.protocol.split,
        "protocol": as_json(setup.protocol),
        "tail_limit": setup.tail_limit,
        "store": str(record.home.root),
        **{key: ids.get(key) for key in ("experiment_id", "summary_run_id", "model_uri")},
        "earlier": [overview(earlier) for earlier in record.earlier_rounds()],
        "trials": trials,
    }


def tests_json(tests: dict[str, Comparison] | None) -> Json | None:
    return None if tests is None else {measure: asdict(test) for measure, test in tests.items()}


def _outcome(outcome: Outcome | None, trials: list[Json]) -> Json:
    if outcome is None:
        return dict.fromkeys(field.name for field in fields(Outcome) if field.name != "on_search")
    return _choices(outcome, trials) | {
        "grouped": outcome.grouped and _choices(outcome.grouped, trials),
        "holdout": outcome.holdout and _holdout(outcome.holdout),
        "top_n": outcome.top_n and _standings(outcome.top_n),
        "moved": None if outcome.moved is None else [asdict(move) for move in outcome.moved],
    }


def _choices(choices: Choices, trials: list[Json]) -> Json:
    return {
        "best": trials[choices.best],
        "practical_best": trials[choices.practical_best],
        "rules": {
            rule: {"trial": verdict.trial, "compared": verdict.compared, "reason": verdict.reason}
            | asdict(verdict.test)
            for rule, verdict in choices.rules.items()
        },
    }


def _holdout(holdout: Holdout) -> Json:
    gains = {part: tests_json(tests) for part, tests in holdout.gains.items()}
    return _standings(holdout) | {
        "gains": gains,
        "frontier": list(map(_finalist, holdout.frontier)),
    }


def _standings(standings: Standings) -> Json:
    return vars(standings) | {"rows": list(map(_finalist, standings.rows))}


def _finalist(row: Finalist) -> Json:
    about = {key: value for key, value in vars(row).items() if key not in ("metrics", "versus")}
    metrics = {key: value for key, value in row.metrics.items() if "bucket." not in key}
    return about | metrics | {f"versus_{role}": tests_json(one) for role, one in row.versus.items()}
