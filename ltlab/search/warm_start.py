"""Re-tuning on new data, from the earlier round's best candidates (Park and Tuzhilin's outlook)."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil, floor
from typing import Any

from ltlab.contract.params import within
from ltlab.engine.candidate import Candidate
from ltlab.plugin import LtlabError, Range, Registry, Role
from ltlab.store import Record, Trial
from ltlab.store.outcome import Move
from ltlab.store.plan import Plan
from ltlab.store.trial import ranked, without_closing

BUDGET_DIVISOR = 4
FEWEST_TRIALS = 5
STEP = 1.4
"""The factor by which a neighbour's count, such as alpha, differs from the earlier best."""


def update_budget(earlier: Record) -> int:
    """An update's default budget: a quarter of the first round's."""
    first = (earlier.earlier_rounds() or [earlier])[0]
    return max(first.state.budget // BUDGET_DIVISOR, FEWEST_TRIALS)


def warm_start(plan: Plan, earlier: Record, budget: int, registry: Registry) -> Plan:
    """The plan, starting with the earlier choices, their neighbours and the runners-up.

    These take at most three quarters of the budget, and the rest is sampled.
    """
    trials, outcome = earlier.trials(), earlier.outcome
    assert outcome
    choices, best_first = outcome.grouped or outcome, without_closing(trials)
    # The best grouping may have lost to the baseline, and may win on the new data.
    best_grouping = [one for one in best_first if one.groups_items][:1]
    best_tail = [one for one in best_first if one.strategy_role == Role.CLUSTERED_TAIL][:1]
    chosen = [trials[choices.best], trials[choices.practical_best], *best_grouping, *best_tail]
    varied = [*best_grouping, *(best_tail or [trials[choices.practical_best]])]
    # A ranking's baseline has settings of its own, and stays as well tuned as it was.
    baseline = [one for one in best_first if one.learner_role == Role.BASELINE and one.maximise][:1]
    best_of_kind = {(one.strategy_role, one.learner): one for one in reversed(best_first)}
    starts = [
        *map(Candidate.of, [*chosen, *baseline]),
        *(near for trial in varied for near in _neighbours(trial, plan, registry)),
        *map(Candidate.of, [*best_first[: budget // 4], *ranked(best_of_kind.values())]),
    ]
    planned = {candidate.key(registry): candidate for candidate in starts}
    sampler = "tpe" if plan.sampler == "grid" else plan.sampler
    return replace(plan, planned=list(planned.values())[: max(3 * budget // 4, 1)], sampler=sampler)


def what_moved(record: Record, trials: Sequence[Trial]) -> list[Move] | None:
    """Each strategy's best parameters, such as alpha and the cluster count, before and after."""
    if record.round == 1:
        return None
    before, after = _best_settings(record.earlier_rounds()[-1].trials()), _best_settings(trials)

    def tried(key: str) -> int:
        return len({str(one.params[key]) for one in trials if key in one.params})

    return [
        Move(key, before[key], value, value != before[key], tried(key))
        for key, value in after.items()
        if key in before
    ]


def _neighbours(trial: Trial, plan: Plan, registry: Registry) -> Iterator[Candidate]:
    """The trial with each of its strategy's searched counts a step up, and a step down."""
    for key, value in trial.params.items():
        is_own = trial.uses_grouping and key.startswith(f"{trial.strategy}.")
        if is_own and type(value) is int and isinstance(search := plan.space.get(key), Range):
            for moved in (ceil(value * STEP), floor(value / STEP)):
                settings = trial.params | plan.fixed | {key: within(search, moved)}
                with suppress(LtlabError):
                    yield Candidate.resolve(registry, trial.strategy, trial.learner, settings)


def _best_settings(trials: Sequence[Trial]) -> dict[str, Any]:
    """The strategy's numeric parameters in the best trial of each strategy."""
    bests = {
        trial.strategy: trial for trial in reversed(without_closing(trials)) if trial.uses_grouping
    }
    return {
        key: value
        for trial in ranked(bests.values())
        for key, value in trial.params.items()
        if key.startswith(f"{trial.strategy}.") and not isinstance(value, str)
    }
