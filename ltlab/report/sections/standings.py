"""The finalists on the holdout, the leaderboard, and the rules of the choice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ltlab.report.blocks import Block, Table
from ltlab.report.paths import without_folders
from ltlab.report.results import StudyResults
from ltlab.store import Status
from ltlab.store.outcome import Comparison, Finalist, Standings
from ltlab.store.trial import leaderboard
from ltlab.tasks.glossary import (
    MEASURES,
    RULES,
    finalist_name,
    measure_meaning,
    measure_name,
    role_name,
)
from ltlab.tasks.measures import SEGMENTS, measures_of
from ltlab.tasks.paired import holm

TEST_COLUMNS = ("difference", "low", "high", "p")
CONTRASTS = (
    ("practical_best", "baseline"),
    ("practical_best", "ei"),
    ("ei", "baseline"),
    ("practical_best", "best"),
    ("grouped_practical_best", "baseline"),
    ("grouped_practical_best", "grouped_ei"),
)
"""The pairs of finalists' roles whose tests are shown, the most important first."""
GROUPED_CHOICE = " The grouped choice is the best of the simpler models, each fitted to a group."


def holdout(study: StudyResults) -> Iterator[Block]:
    measures, rows = study.measures, study.words.rows
    if held := study.outcome.holdout:
        yield (
            f"The holdout is {study.record.setup.protocol.holdout_in_words}: {held.ratings:,} "
            f"{rows} that the search never saw. {study.words.scored}Each finalist was trained "
            "on all the other rows. An ungrouped twin is the same model with every item alone."
            + (GROUPED_CHOICE if study.outcome.grouped else "")
        )
        yield _finalists("holdout", "The finalists' scores.", study, held, measures.summary)
        counts = next((row.metrics for row in held.rows if row.error is None), {})
        known, new_items, new_users = (counts.get(f"{one}.count", 0) for one in SEGMENTS)
        caption = (
            f"{measure_name(measures.headline)} by what the model knew: both the user and the item "
            f"({known:,.0f} {rows}), the user but not the item ({new_items:,.0f}), and not the "
            f"user ({new_users:,.0f})."
        )
        if known or new_items or new_users:
            segments = [f"{one}.{measures.headline}" for one in SEGMENTS]
            yield _finalists("holdout-segments", caption, study, held, segments)
        yield Table.of(
            "holdout-tests",
            f"Paired differences, with 95% intervals that allow for {rows} that share a user or "
            "an item.",
            (
                {"finalist": role_name(first), "minus": role_name(second), "in": gain.name}
                | _test_columns(gain.test)
                for first, second in _contrasts(held)
                for gain in study.answer.gains_of(first, second)
                + (study.answer.by_segment if (first, second) == CONTRASTS[0] else [])
            ),
        )
        caption = "Trials from along the search's frontier of accuracy against the tail."
        yield _finalists(
            "holdout-frontier", caption, study, Standings(held.frontier), measures.summary[:3]
        )
    if top_n := study.outcome.top_n:
        caption = f"Top-{top_n.n} lists, on the {top_n.on}."
        yield _finalists("top-n", caption, study, top_n, measures_of("ranking").summary)


def names(study: StudyResults) -> Iterator[Block]:
    """What the names of the study's strategies and learners mean."""
    tried = {name for trial in study.trials for name in (trial.strategy, trial.learner)}
    yield (
        "A candidate model is named by its strategy, which groups the items, then “+” and "
        f"its {study.words.learner}, each with its settings. α (alpha) is a number of training "
        f"{study.words.rows}, and cost is the arithmetic operations of one fit."
    )
    yield Table.of(
        "names",
        f"The strategies and {study.words.learner}s of this study.",
        (
            {"name": name, "meaning": text}
            for name, text in study.record.setup.descriptions.items()
            if name in tried
        ),
    )


def all_trials(study: StudyResults) -> Iterator[Block]:
    measures, marks, trials = study.measures, study.outcome.marks, leaderboard(study.trials)
    others = {trial.key: trial for trial in trials if trial.key != study.best.key}
    tests = [study.judge.compare(trial, study.best) for trial in others.values()]
    corrected = holm(np.array([test.p for test in tests]))
    tested: dict[str, dict[str, Any]] = {
        key: _test_columns(test) | {"p_holm": p}
        for key, test, p in zip(others, tests, corrected, strict=True)
    }
    mean = measures.mean_tested(study.objective)
    caption = (
        f"All {len(trials):,} candidates, on {study.record.setup.protocol.search_in_words}. The "
        f"difference is a candidate's {measure_name(mean)} minus the best trial's, with its 95% "
        f"interval (low, high) and p from a t-test that pairs the {measures.unit}. “p holm” is "
        "corrected for the number of tests."
    )
    if len({test.pairs for test in tests}) > 1:
        caption += " A clustered tail and its ungrouped twin are compared on that tail alone."
    table = Table.of(
        "leaderboard",
        caption,
        (
            {"rank": rank}
            | study.row(trial, mean, measures.headline, measures.in_tail, "cost")
            | dict.fromkeys((*TEST_COLUMNS, "p_holm"))
            | tested.get(trial.key, {})
            | {"choice": marks.get(trial.number), "same_as": trial.reused}
            for rank, trial in enumerate(trials, 1)
        ),
    )
    yield replace(table, marked=frozenset([trials.index(study.chosen)]))


def rules(study: StudyResults) -> Iterator[Block]:
    outcome, used = study.outcome, str(study.record.config.rule)
    contests = {"all trials": outcome, "the grouped search": outcome.grouped}
    yield (
        "The chosen model, or practical best, need not have the best score: a rule may prefer one "
        f"that is not significantly worse. This study goes by the rule “{used}”. "
        + " ".join(f"“{rule}” {RULES[rule]}." for rule in outcome.rules)
    )
    yield Table.of(
        "choices",
        f"Each rule's verdict. The difference in "
        f"{measure_name(study.measures.mean_tested(study.objective))}, its 95% interval and p are "
        "for the compared trial minus the best.",
        (
            {"among": among if outcome.grouped else None, "rule": rule}
            | {"best": contest.best, "chosen": verdict.trial}
            | {
                key: None if verdict.compared == contest.best else value
                for key, value in (
                    {"compared": verdict.compared} | _test_columns(verdict.test)
                ).items()
            }
            | {"reason": verdict.reason}
            for among, contest in contests.items()
            if contest
            for rule, verdict in contest.rules.items()
        ),
    )
    yield Table.of(
        "moved",
        "Each strategy's best settings, against the previous round.",
        (
            vars(move) | {"before": str(move.before), "after": str(move.after)}
            for move in outcome.moved or []
        ),
    )


def failures(study: StudyResults) -> Iterator[Block]:
    yield Table.of(
        "failures",
        "These trials have no score.",
        (
            {"trial": trial.number, "candidate": trial.label, "error": _error(study, trial.error)}
            for trial in study.trials
            if trial.status == Status.FAILED
        ),
    )


def _contrasts(standings: Standings) -> list[tuple[str, str]]:
    """`CONTRASTS`, without those that compare the same two candidates again under other roles."""
    distinct: dict[frozenset[int], tuple[str, str]] = {}
    for roles in CONTRASTS:
        distinct.setdefault(frozenset(id(standings.finalist(role)) for role in roles), roles)
    return list(distinct.values())


def _finalists(
    name: str, caption: str, study: StudyResults, standings: Standings, measures: Sequence[str]
) -> Table:
    new = [one for one in measures if one in MEASURES and one != study.measures.headline]
    caption = " ".join([caption, *map(measure_meaning, new)])

    def described(row: Finalist) -> dict[str, Any]:
        return (
            {"finalist": finalist_name(row.roles), "trial": row.trial, "candidate": row.label}
            | {name.replace(".", "_"): row.metrics.get(name) for name in measures}
            | {"failed": _error(study, row.error)}
        )

    chosen = (n for n, row in enumerate(standings.rows) if "practical_best" in row.roles)
    table = Table.of(name, caption, map(described, standings.rows))
    return replace(table, marked=frozenset(chosen))


def _error(study: StudyResults, error: str | None) -> str | None:
    return error and without_folders(error, study.record)[:500]


def _test_columns(test: Comparison) -> dict[str, Any]:
    return {name: getattr(test, name) for name in TEST_COLUMNS}
