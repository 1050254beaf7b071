"""The leaderboard, the choices and their final checks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ltlab.evaluation import holm
from ltlab.report.blocks import Block, Table
from ltlab.report.evidence import Evidence
from ltlab.wording import roles, tested_measure

TESTED = ("difference", "low", "high", "p")


def choices(study: Evidence) -> Iterator[Block]:
    contests = {"all trials": study.outcome, "the grouped search": study.outcome["grouped"]}
    yield Table.of(
        "choices",
        f"The practical best by each rule; this study uses {study.ledger.config['rule']}. The "
        f"difference in {tested_measure(study.objective)}, its 95% interval and p are for the "
        "compared trial minus the best.",
        (
            {"among": among if study.outcome["grouped"] else None, "rule": rule}
            | {"best": contest["best"], "chosen": verdict["trial"]}
            | {
                key: None if verdict["compared"] == contest["best"] else verdict[key]
                for key in ("compared", *TESTED)
            }
            | {"reason": verdict["reason"]}
            for among, contest in contests.items()
            if contest
            for rule, verdict in contest["rules"].items()
        ),
    )
    if holdout := study.outcome.get("holdout"):
        yield from _holdout(holdout, study.judge.measure)
    if top_n := study.outcome.get("top_n"):
        measures = ("ndcg", "coverage", "tail_share", "gini")
        yield Table.of(
            "top-n",
            f"The finalists' top-{top_n['n']} lists, on the {top_n['on']}.",
            (_finalist(row) | {key: row.get(key) for key in measures} for row in top_n["rows"]),
        )
    yield Table.of(
        "moved",
        "Each strategy's best settings, against the previous round.",
        (
            change | {side: str(change[side]) for side in ("before", "after")}
            for change in study.outcome.get("moved") or []
        ),
    )


def _holdout(holdout: dict[str, Any], measure: str) -> Iterator[Table]:
    yield Table.of(
        "holdout",
        f"Pooled errors on the {holdout['ratings']:,} ratings that the search never saw.",
        (
            _finalist(row)
            | {key.replace(".", "_"): row[key] for key in ("rmse", "mae", "head.rmse", "tail.rmse")}
            for row in holdout["rows"]
        ),
    )
    yield Table.of(
        "holdout-tests",
        f"Paired differences in holdout {measure.upper()}, with 95% intervals.",
        (
            {"finalist": roles(row), "minus": other} | {key: versus[measure][key] for key in TESTED}
            for row in holdout["rows"]
            if not {"ei", "baseline"} >= set(row["roles"])
            for other in ("best", "ei", "baseline")
            if other not in row["roles"] and (versus := row.get(f"versus_{other}"))
        ),
    )


def _finalist(row: dict[str, Any]) -> dict[str, Any]:
    return {"finalist": roles(row), "trial": row["trial"], "candidate": row["label"]}


def leaderboard(study: Evidence) -> Iterator[Block]:
    others = {trial.key: trial for trial in study.ranked if trial.key != study.best.key}
    tests = [study.judge.compare(trial, study.best) for trial in others.values()]
    corrected = holm(np.array([test.p for test in tests]))
    tested: dict[str, dict[str, Any]] = {
        key: {name: getattr(test, name) for name in TESTED} | {"p_holm": p}
        for key, test, p in zip(others, tests, corrected, strict=True)
    }
    held = {row["trial"]: row[study.judge.measure] for row in study.holdout_rows.values()}
    yield Table.of(
        "leaderboard",
        f"Every finished trial minus the best, by a paired t-test on per-item "
        f"{study.judge.measure.upper()}, with its 95% interval and with p after Holm's correction. "
        "A clustered tail and each item under the same model are compared on the tail alone.",
        (
            {"rank": rank}
            | study.row(trial, tested_measure(study.objective), "rmse", "tail.rmse", "cost")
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
