"""The five questions that a study should answer, in plain sentences."""

from collections.abc import Iterator
from math import hypot
from typing import Any

from ltlab.evaluation.paired import LEVEL
from ltlab.plugin import Role
from ltlab.report.evidence import Evidence, groups_items, strategy_setting
from ltlab.store import Trial
from ltlab.study.selection import comparison_json
from ltlab.wording import compact, interval, p_value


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
        yield f"Apart from the closing learners it is {_named(searched)}."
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
    for trial in _subjects(study):
        yield f"On the folds, trial {trial.number} has {_against(study, trial, study.objective)}."
        if "tail.rmse" in trial.metrics:
            yield f"In the tail it has {_against(study, trial, 'tail.rmse')}."


def _against(study: Evidence, trial: Trial, metric: str) -> str:
    value = trial.metrics[metric]
    changes = [
        f"{_relative(value / theirs - 1)} {name} ({theirs:.4f})"
        for name, other in _references(study, trial).items()
        if (theirs := other.metrics[metric])
    ]
    name = metric.replace("tail.rmse", "RMSE")
    return f"an {name} of {value:.4f}{', ' if changes else ''}{' and '.join(changes)}"


def _relative(change: float) -> str:
    if round(change, 3) == 0:
        return "level with"
    return f"{abs(change):.1%} {'below' if change < 0 else 'above'}"


def _certainty(study: Evidence) -> Iterator[str]:
    holdout = study.outcome.get("holdout") or {"rows": []}
    rows = {role: row for row in holdout["rows"] for role in row["roles"]}
    measure, said = study.judge.measure, []
    for trial, role in zip(_subjects(study), ("", "grouped_"), strict=False):
        row = rows.get(f"{role}practical_best")
        tests = [
            _tested(row[f"versus_{other}"][measure], rows[other]["label"])
            for other in ("ei", "baseline")
            if row and rows.get(other, row) is not row
        ]
        said += [f"trial {trial.number} is {', and '.join(tests)}"] if tests else []
    if said:
        yield f"On {holdout['ratings']:,} holdout ratings that the search never saw, by"
        yield f"{measure.upper()}, {'; '.join(said)}."
        return
    trial = study.practical
    tests = [
        _tested(comparison_json(study.judge.compare(trial, other)), other.label)
        for other in _references(study, trial).values()
    ]
    if not tests:
        yield "The study has no other each-item or baseline candidate to test it against."
        return
    yield f"By per-item {measure.upper()} on the folds, trial {trial.number} is"
    yield f"{', and '.join(tests)}."
    yield "No holdout confirms this, and the folds that chose a winner flatter it."


def _tested(comparison: dict[str, Any], other: str) -> str:
    verdict = f"significantly {'better' if comparison['difference'] < 0 else 'worse'} than"
    return (
        f"{verdict if comparison['p'] < LEVEL else 'not significantly different from'} {other} "
        f"({comparison['difference']:+.4f}, 95% interval {interval(comparison)}, "
        f"p {p_value(comparison['p'])})"
    )


def _cost(study: Evidence) -> Iterator[str]:
    for trial in _subjects(study):
        cost, ratio = trial.metrics["cost"], ""
        if (other := study.yardstick) and other is not trial and other.metrics["cost"]:
            times = cost / other.metrics["cost"]
            share = f"{times:,.1f} times" if times >= 1 else f"{times:.1%} of"
            ratio = f", {share} those of a model for each item"
        yield f"Trial {trial.number} takes about {compact(cost)} operations to train{ratio};"
        yield f"its cross-validation took {trial.metrics['seconds']:,.3f} s."
    if len(study.ranked) > 1:
        yield study.outcome["rules"]["cheapest"]["reason"]


def _subjects(study: Evidence) -> list[Trial]:
    return list({one.number: one for one in (study.practical, study.searched_choice)}.values())


def _references(study: Evidence, trial: Trial) -> dict[str, Trial]:
    named = {"a model for each item": study.yardstick, "the baseline": study.baseline}
    return {name: other for name, other in named.items() if other and other.key != trial.key}


def _named(trial: Trial) -> str:
    return f"trial {trial.number} ({trial.label})"
