"""The practical best, by both rules. It needs only the ledger."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from ltlab.evaluation import Comparison, compare
from ltlab.plugin import Role
from ltlab.store import Ledger, Trial
from ltlab.store.trial import ranked, searched
from ltlab.wording import compact


class Judge:
    """Paired tests between the trials of one round."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.measure = "mae" if ledger.config["objective"].endswith("mae") else "rmse"
        # One side of most comparisons is the same trial.
        self._errors = lru_cache(4)(
            lambda number, measure: ledger.item_errors(ledger.trial(number), [measure, "in_tail"])
        )

    def compare(self, first: Trial, second: Trial, measure: str | None = None) -> Comparison:
        """On per-item errors. CT against EI, all else being equal, uses only CT's tail."""
        measure = measure or self.measure
        errors = [self._errors(one.number, measure) for one in (first, second)]
        values = [table[measure].to_numpy() for table in errors]
        roles = [first.strategy_role, second.strategy_role]
        if first.model_key == second.model_key and {*roles} == {
            Role.CLUSTERED_TAIL,
            Role.EACH_ITEM,
        }:
            tail = errors[roles.index(Role.CLUSTERED_TAIL)]["in_tail"].to_numpy()
            values = [column[tail] for column in values]
        return compare(*values)


def clusters_everything(trial: Trial) -> bool:
    roles = (Role.TOTAL_CLUSTERING, Role.CLUSTERED_TAIL)
    return trial.strategy_role in roles and trial.metrics["head_items"] == 0


def clustered_tails(trials: Sequence[Trial]) -> list[Trial]:
    """The CT trials that have a head, best first."""
    tails = (trial for trial in ranked(trials) if trial.strategy_role == Role.CLUSTERED_TAIL)
    return [trial for trial in tails if trial.metrics["head_items"] > 0]


def paper_rival(best: Trial, trials: Sequence[Trial]) -> Trial | None:
    return next((one for one in clustered_tails(trials) if one.model_key == best.model_key), None)


def contests(trials: Sequence[Trial]) -> list[list[Trial]]:
    """All the finished trials and, if closing learners ran, the grouped search by itself."""
    finished, own = ranked(trials), searched(trials)
    return [finished, own] if 0 < len(own) < len(finished) else [finished]


def select(ledger: Ledger, trials: Sequence[Trial]) -> dict[str, Any]:
    """`best`, `practical_best` and `rules`; `grouped` has the same for the grouped search."""
    judge, choices = Judge(ledger), []
    for entrants in contests(trials):
        rules = {"paper": _by_paper(judge, entrants), "cheapest": _cheapest(judge, entrants)}
        practical = rules[ledger.config["rule"]]["trial"]
        choices.append({"best": entrants[0].number, "practical_best": practical, "rules": rules})
    return choices[0] | {"grouped": choices[1] if len(choices) > 1 else None}


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    return {key: None if math.isinf(value) else value for key, value in asdict(comparison).items()}


def _by_paper(judge: Judge, entrants: Sequence[Trial]) -> dict[str, Any]:
    best = entrants[0]
    if not clusters_everything(best):
        reason = "The best candidate does not cluster the whole catalogue, so it stands."
        return _verdict(best, best, judge.compare(best, best), reason)
    rival = paper_rival(best, entrants)
    if rival is None:
        reason = "The best candidate stands: no clustered tail with a head could be set against it."
        return _verdict(best, best, judge.compare(best, best), reason)
    comparison = judge.compare(rival, best)
    reason = (
        f"The best candidate clusters the whole catalogue. Trial {rival.number} clusters only the "
        f"tail and is {'' if comparison.worse else 'not '}significantly worse, so "
        f"{'the best stands' if comparison.worse else 'it is chosen'}."
    )
    return _verdict(best if comparison.worse else rival, rival, comparison, reason)


def _cheapest(judge: Judge, entrants: Sequence[Trial]) -> dict[str, Any]:
    best = entrants[0]
    for trial in sorted(entrants, key=lambda one: one.metrics["cost"]):
        if not (comparison := judge.compare(trial, best)).worse:
            break
    if trial is not best:
        reason = (
            f"Trial {trial.number} is the cheapest that is not significantly worse than trial "
            f"{best.number}, at {compact(trial.metrics['cost'])} operations against "
            f"{compact(best.metrics['cost'])}."
        )
    elif any(one.metrics["cost"] < best.metrics["cost"] for one in entrants):
        reason = f"Every candidate that is cheaper than trial {best.number} is significantly worse."
    else:
        reason = f"No candidate is cheaper than trial {best.number}."
    return _verdict(trial, trial, comparison, reason)


def _verdict(chosen: Trial, compared: Trial, comparison: Comparison, reason: str) -> dict[str, Any]:
    """`difference`, its interval and `p` are for the `compared` trial minus the best."""
    choice = {"trial": chosen.number, "compared": compared.number, "reason": reason}
    return choice | comparison_json(comparison)
