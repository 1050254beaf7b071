"""The leaderboard, the choices and their final checks."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ltlab.report.blocks import Block, Table
from ltlab.report.evidence import Evidence
from ltlab.store.outcome import Comparison, Finalist, Holdout
from ltlab.tasks.measures import SEGMENTS
from ltlab.tasks.paired import holm
from ltlab.wording import roles

TESTED = ("difference", "low", "high", "p")


def choices(study: Evidence) -> Iterator[Block]:
    outcome = study.outcome
    contests = {"all trials": outcome, "the grouped search": outcome.grouped}
    yield Table.of(
        "choices",
        f"The practical best by each rule; this study uses {study.record.config.rule}. The "
        f"difference in {study.measures.mean_tested(study.objective)}, its 95% interval and p are "
        "for the compared trial minus the best.",
        (
            {"among": among if outcome.grouped else None, "rule": rule}
            | {"best": contest.best, "chosen": verdict.trial}
            | {
                key: None if verdict.compared == contest.best else value
                for key, value in ({"compared": verdict.compared} | _tested(verdict.test)).items()
            }
            | {"reason": verdict.reason}
            for among, contest in contests.items()
            if contest
            for rule, verdict in contest.rules.items()
        ),
    )
    if outcome.holdout:
        yield from _holdout(study, outcome.holdout)
    if top_n := outcome.top_n:
        measures = ("ndcg", "coverage", "tail_share", "gini")
        caption = f"The finalists' top-{top_n.n} lists, on the {top_n.on}."
        yield Table.of("top-n", caption, (_finalist(row, measures) for row in top_n.rows))
    yield Table.of(
        "moved",
        "Each strategy's best settings, against the previous round.",
        (
            vars(move) | {"before": str(move.before), "after": str(move.after)}
            for move in outcome.moved or []
        ),
    )


def _holdout(study: Evidence, holdout: Holdout) -> Iterator[Table]:
    measure, which = study.judge.measure, study.record.setup.protocol.holdout_in_words
    shown = ("rmse", "mae", *(f"{part}.rmse" for part in ("head", "tail", *SEGMENTS)))
    yield Table.of(
        "holdout",
        f"Pooled errors on the {holdout.ratings:,} ratings that the search never saw: {which}.",
        (_finalist(row, shown) for row in holdout.rows),
    )
    yield Table.of(
        "holdout-tests",
        "Paired differences on the holdout, with 95% intervals that allow for ratings that share "
        "a user or an item.",
        (
            {"finalist": roles(row), "minus": other.replace("_", " "), "in": name} | _tested(test)
            for row in holdout.rows
            for other, tests in row.versus.items()
            if other not in row.roles and "baseline" not in row.roles
            for name, test in tests.items()
            if name.removeprefix("tail.") == measure
        ),
    )


def _finalist(row: Finalist, measures: Iterable[str]) -> dict[str, Any]:
    return (
        {"finalist": roles(row), "trial": row.trial, "candidate": row.label}
        | {name.replace(".", "_"): row.metrics.get(name) for name in measures}
        | {"failed": row.error}
    )


def _tested(test: Comparison) -> dict[str, Any]:
    return {name: getattr(test, name) for name in TESTED}


def leaderboard(study: Evidence) -> Iterator[Block]:
    others = {trial.key: trial for trial in study.ranked if trial.key != study.best.key}
    tests = [study.judge.compare(trial, study.best) for trial in others.values()]
    corrected = holm(np.array([test.p for test in tests]))
    tested: dict[str, dict[str, Any]] = {
        key: _tested(test) | {"p_holm": p}
        for key, test, p in zip(others, tests, corrected, strict=True)
    }
    finalists = study.outcome.holdout.rows if study.outcome.holdout else []
    held = {row.trial: row.metrics.get(study.judge.measure) for row in finalists}
    yield Table.of(
        "leaderboard",
        f"Every finished trial minus the best, by a paired t-test on per-item "
        f"{study.judge.measure.upper()}, with its 95% interval and with p after Holm's correction. "
        "A clustered tail and each item under the same model are compared on the tail alone.",
        (
            {"rank": rank}
            | study.row(
                trial, study.measures.mean_tested(study.objective), "rmse", "tail.rmse", "cost"
            )
            | dict.fromkeys((*TESTED, "p_holm"))
            | tested.get(trial.key, {})
            | {f"holdout_{study.judge.measure}": held.get(trial.number)}
            | {"choice": ", ".join(study.marks.get(trial.number, [])) or None}
            | {"same_as": trial.reused}
            for rank, trial in enumerate(study.ranked, 1)
        ),
    )


def failures(study: Evidence) -> Iterator[Block]:
    yield Table.of(
        "failures",
        "These trials have no score.",
        (
            {"trial": trial.number, "candidate": trial.label, "error": (trial.error or "")[:500]}
            for trial in study.trials
            if trial.score is None
        ),
    )
