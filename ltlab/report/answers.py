"""The five questions that a study should answer, in plain sentences."""

from collections.abc import Iterator
from math import hypot
from typing import Any, NamedTuple

from ltlab.evaluation.paired import LEVEL
from ltlab.plugin import Role
from ltlab.report.evidence import Evidence, groups_items, strategy_setting
from ltlab.store import Trial
from ltlab.study.selection import comparison_json
from ltlab.wording import compact, interval, p_value

Row = dict[str, Any]
BASELINE = "the bias model"


def answers(study: Evidence) -> dict[str, str]:
    questions = {
        "Do I have a long-tail problem?": _problem,
        "What fixes it?": _remedy,
        "By how much?": _gain,
        "How sure is that?": _certainty,
        "What does it cost?": _cost,
    }
    return {question: " ".join(answer(study)) for question, answer in questions.items()}


def _problem(study: Evidence) -> Iterator[str]:
    tail, limit = study.ratings <= study.tail_limit, study.tail_limit
    if tail.all() or not tail.any():
        yield f"This study cannot tell: {'every' if tail.any() else 'no'} tested item has at most"
        yield f"{limit:,} ratings, so there is no head and tail to compare. --tail sets that limit."
        return
    trial = study.yardstick or study.searched_choice
    (in_tail, tail_margin), (in_head, head_margin) = (study.pooled(trial, s) for s in (tail, ~tail))
    if in_tail - in_head > hypot(tail_margin, head_margin):
        yield "Yes."
    elif in_tail > in_head:
        yield "Not clearly: the tail's error is higher, but within chance."
    else:
        yield "No." if study.yardstick else "Not under the chosen candidate."
    yield (
        f"The tail is the {tail.mean():.0%} of items that have at most {limit:,} ratings; they "
        f"hold {study.ratings[tail].sum() / study.ratings.sum():.0%} of all ratings."
    )
    if study.yardstick:
        yield f"With a model for each item ({trial.label}),"
    else:
        yield f"No each-item candidate finished. Under {trial.label},"
    yield f"RMSE is {in_tail:.4f} in the tail and {in_head:.4f} in the head."


def _remedy(study: Evidence) -> Iterator[str]:
    chosen, searched = study.practical, study.searched_choice
    if len(study.ranked) == 1:
        yield f"Only one candidate finished, {_named(chosen)}, so nothing was compared."
    else:
        yield f"The practical best of {len(study.ranked):,} candidates is {_named(chosen)}."
    if searched is not chosen:
        yield f"Its learner, {chosen.learner}, ran once after the search and can use side data too,"
        yield f"so its gain is not the grouping's. The search itself chose {_named(searched)}."
    yield _grouping_in_words(searched)
    if study.grouped and study.grouped is not searched:
        yield f"The best that does is {_named(study.grouped)}."
    if chosen is not study.best:
        reason = study.outcome["rules"][study.ledger.config["rule"]]["reason"]
        yield f"The lowest error is that of {_named(study.best)}. {reason}"


def _grouping_in_words(trial: Trial) -> str:
    alpha, clusters = (strategy_setting(trial, name) for name in ("alpha", "clusters"))
    shared = "share one model" if clusters == 1 else f"share models in {clusters} clusters"
    if not groups_items(trial):
        return "It groups no items."
    if trial.strategy_role == Role.ADAPTIVE_CLUSTERING and alpha:
        return f"Each item borrows from its nearest items until it has {alpha:,} training ratings."
    if trial.strategy_role == Role.CLUSTERED_TAIL and clusters and alpha is not None:
        return (
            f"Items with over {alpha:,} training ratings keep their own model; the rest {shared}."
        )
    if trial.strategy_role == Role.TOTAL_CLUSTERING and clusters:
        return f"All items {shared}."
    return f"It serves the items from {trial.metrics['groups']:,.0f} groups."


def _gain(study: Evidence) -> Iterator[str]:
    yield "On the holdout," if study.holdout_rows else "On the folds,"
    for place, (trial, row) in enumerate(_subjects(study)):
        errors = row or trial.metrics
        part = "tail.rmse" if errors.get("tail.rmse") is not None else "rmse"
        changes = [
            f"{_relative(errors[part] / theirs - 1)} {name}"
            for name, rival in _rivals(study, trial, row).items()
            if (theirs := rival.errors[part])
        ]
        yield f"{'Trial' if place else 'trial'} {trial.number} has an RMSE of {errors['rmse']:.4f}"
        yield f"and, in the tail, {errors[part]:.4f}." if part != "rmse" else "over all items."
        if changes:
            yield f"That is {_and(changes)}."


def _relative(change: float) -> str:
    if round(change, 3) == 0:
        return "level with"
    return f"{abs(change):.1%} {'below' if change < 0 else 'above'}"


def _certainty(study: Evidence) -> Iterator[str]:
    measure = study.judge.measure
    if study.holdout_rows:
        yield f"The holdout has {study.outcome['holdout']['ratings']:,} ratings that the search"
        yield f"never saw. The tests are on their {measure.upper()}, with 95% intervals."
    else:
        yield "No holdout confirms this, and the folds that chose a winner flatter it. The tests"
        yield f"are on per-item {measure.upper()}, with 95% intervals."
    for trial, row in _subjects(study):
        tests = [_tested(other.test, name) for name, other in _rivals(study, trial, row).items()]
        yield f"Trial {trial.number} {f'is {_and(tests)}' if tests else 'has nothing to beat'}."


def _tested(comparison: Row, other: str) -> str:
    verdict = f"significantly {'better' if comparison['difference'] < 0 else 'worse'} than"
    return (
        f"{verdict if comparison['p'] < LEVEL else 'not significantly different from'} {other} "
        f"({interval(comparison)}, p {p_value(comparison['p'])}{comparison.get('scope', '')})"
    )


def _cost(study: Evidence) -> Iterator[str]:
    for trial, _ in _subjects(study):
        yield f"Cross-validating trial {trial.number} took {trial.metrics['seconds']:,.2f} s, at"
        yield f"about {compact(trial.metrics['cost'])} operations a fold."
    if (alone := study.yardstick) and alone is not study.searched_choice:
        yield f"Without grouping, trial {alone.number} takes {compact(alone.metrics['cost'])}."
    if len(study.ranked) > 1:
        contest = study.outcome["grouped"] or study.outcome
        yield contest["rules"]["cheapest"]["reason"]


def _subjects(study: Evidence) -> list[tuple[Trial, Row | None]]:
    """The choice and, if that ran after the search, the search's own; with their holdout rows."""
    roles = {study.searched_choice.number: "grouped_", study.practical.number: ""}
    return [
        (study.trials[number], study.holdout_rows.get(f"{prefix}practical_best"))
        for number, prefix in reversed(roles.items())
    ]


class _Rival(NamedTuple):
    errors: Row
    test: Row


def _rivals(study: Evidence, trial: Trial, row: Row | None) -> dict[str, _Rival]:
    """The yardsticks by name: on the holdout if the trial has a `row` there, else on the folds."""
    if row:
        names = {"ei": _each_item(study.holdout_rows.get("ei", row), trial), "baseline": BASELINE}
        return {
            name: _Rival(study.holdout_rows[role], row[f"versus_{role}"][study.judge.measure])
            for role, name in names.items()
            if study.holdout_rows.get(role, row) is not row
        }
    rivals = {}
    alone = study.each_item_like(trial) or trial
    for name, other in ((_each_item(vars(alone), trial), alone), (BASELINE, study.baseline)):
        if other and other.key != trial.key:
            test = comparison_json(study.judge.compare(trial, other))
            scope = f", on {test['pairs']:,} tail items" * (test["pairs"] < len(study.items))
            rivals[name] = _Rival(other.metrics, test | {"scope": scope})
    return rivals


def _each_item(alone: Row, trial: Trial) -> str:
    """Only the same model shows what the grouping itself adds."""
    if alone["model_key"] == trial.model_key:
        return "the same model without grouping"
    return f"{alone['label']} (a different model)"


def _and(parts: list[str]) -> str:
    return " and ".join(parts)


def _named(trial: Trial) -> str:
    return f"trial {trial.number} ({trial.label})"
