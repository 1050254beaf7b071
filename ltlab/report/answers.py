"""The five questions that a study should answer, in plain sentences."""

from collections.abc import Iterator
from math import hypot
from typing import NamedTuple

from ltlab.plugin import Role
from ltlab.report.evidence import Evidence, groups_items, strategy_setting
from ltlab.store import Trial
from ltlab.store.outcome import Comparison
from ltlab.wording import compact, interval, p_value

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
    tail, limit = study.items["in_tail"].to_numpy(), study.tail_limit
    if tail.all() or not tail.any():
        yield f"This study cannot tell: {'every' if tail.any() else 'no'} tested item has at most"
        yield f"{limit:,} ratings, so there is no head and tail to compare. --tail sets that limit."
        return
    trial = study.each_item or study.searched_choice
    (in_tail, tail_margin), (in_head, head_margin) = (study.pooled(trial, s) for s in (tail, ~tail))
    if in_tail - in_head > hypot(tail_margin, head_margin):
        yield "Yes."
    elif in_tail > in_head:
        yield "Not clearly: the tail's error is higher, but within chance."
    else:
        yield "No." if study.each_item else "Not under the chosen candidate."
    yield (
        f"The tail is the {tail.mean():.0%} of items that have at most {limit:,} ratings; they "
        f"hold {study.ratings[tail].sum() / study.ratings.sum():.0%} of all ratings."
    )
    if study.each_item:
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
        reason = study.outcome.rules[str(study.record.config.rule)].reason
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
    holdout = study.outcome.holdout
    for prefix, trial in _subjects(study).items():
        row = holdout and holdout.scored(f"{prefix}practical_best")
        if holdout and not row:
            yield f"Trial {trial.number} failed on the holdout, so it has no score there."
        errors = row.metrics if row else trial.metrics
        part = "tail.rmse" if "tail.rmse" in errors else "rmse"
        changes = [
            f"{_relative(errors[part] / theirs - 1)} {name}"
            for name, rival in _rivals(study, trial, prefix).items()
            if (theirs := rival.errors[part])
        ]
        yield f"On the {'holdout' if row else 'folds'}, trial {trial.number} has an RMSE of"
        yield f"{errors['rmse']:.4f}"
        yield f"and, in the tail, {errors[part]:.4f}." if part != "rmse" else "over all items."
        if changes:
            yield f"That is {_and(changes)}."


def _relative(change: float) -> str:
    if round(change, 3) == 0:
        return "level with"
    return f"{abs(change):.1%} {'below' if change < 0 else 'above'}"


def _certainty(study: Evidence) -> Iterator[str]:
    measure = study.judge.measure
    if holdout := study.outcome.holdout:
        yield f"The holdout is {study.record.setup.protocol.holdout_in_words}: {holdout.ratings:,}"
        yield f"ratings that the search never saw. The tests are on their {measure.upper()}."
    else:
        yield "No holdout confirms this, and the folds that chose a winner flatter it. The tests"
        yield f"are on per-item {measure.upper()}."
    for prefix, trial in _subjects(study).items():
        tests = [_tested(one.test, name) for name, one in _rivals(study, trial, prefix).items()]
        yield f"Trial {trial.number} {f'is {_and(tests)}' if tests else 'has nothing to beat'}."


def _tested(test: Comparison, other: str) -> str:
    verdict = f"significantly {'better' if test.lower else 'worse'} than"
    verdict = verdict if test.significant else "not significantly different from"
    return f"{verdict} {other} (95% {interval(test.low, test.high)}, p {p_value(test.p)})"


def _cost(study: Evidence) -> Iterator[str]:
    for trial in _subjects(study).values():
        yield f"Cross-validating trial {trial.number} took {trial.metrics['seconds']:,.2f} s, at"
        yield f"about {compact(trial.metrics['cost'])} operations a fold."
    if (alone := study.twin(study.searched_choice)) and alone is not study.searched_choice:
        yield f"Without grouping, trial {alone.number} takes {compact(alone.metrics['cost'])}."
    if len(study.ranked) > 1:
        contest = study.outcome.grouped or study.outcome
        yield contest.rules["cheapest"].reason


def _subjects(study: Evidence) -> dict[str, Trial]:
    """The choice and, if that ran after the search, the search's own; by their roles' prefix."""
    own = {} if study.searched_choice is study.practical else {"grouped_": study.searched_choice}
    return {"": study.practical} | own


class _Rival(NamedTuple):
    errors: dict[str, float]
    test: Comparison


def _rivals(study: Evidence, trial: Trial, prefix: str) -> dict[str, _Rival]:
    """The yardsticks by name: on the holdout if there is one, else on the folds."""
    twin = "the same model without grouping"
    if not (holdout := study.outcome.holdout):
        return {
            name: _Rival(other.metrics, study.judge.compare(trial, other))
            for name, other in ((twin, study.twin(trial)), (BASELINE, study.baseline))
            if other and other.key != trial.key
        }
    row = holdout.scored(f"{prefix}practical_best")
    return {
        name: _Rival(other.metrics, row.versus[role][study.judge.measure])
        for name, role in ((twin, f"{prefix}ei"), (BASELINE, "baseline"))
        if row and (other := holdout.scored(role)) and other is not row
    }


def _and(parts: list[str]) -> str:
    return " and ".join(parts)


def _named(trial: Trial) -> str:
    return f"trial {trial.number} ({trial.label})"
