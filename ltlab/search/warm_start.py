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
from ltlab.store.trial import ranked, searched

BUDGET_SHARE = 4
FEWEST_TRIALS = 5
STEP = 1.4


def update_budget(earlier: Record) -> int:
    """A quarter of the first round's trials."""
    first = (earlier.earlier_rounds() or [earlier])[0]
    return max(first.state.budget // BUDGET_SHARE, FEWEST_TRIALS)


def warm_start(plan: Plan, earlier: Record, budget: int, registry: Registry) -> Plan:
    """Begin with the earlier choices, their neighbours and the runners-up; then sample."""
    trials = earlier.trials()
    own = searched(trials)
    outcome = earlier.outcome
    assert outcome
    choices = outcome.grouped or outcome
    leaders = {(trial.strategy_role, trial.learner): trial for trial in reversed(own)}
    chosen = [trials[choices.best], trials[choices.practical_best], *_best_tail(own)]
    # A yardstick with settings of its own stays as well tuned as it was.
    tuned = [trial for trial in own if trial.learner_role == Role.BASELINE and trial.maximise]
    starts = [
        *map(Candidate.of, [*chosen, *tuned[:1]]),
        *(near for trial in (chosen[0], chosen[-1]) for near in _neighbours(trial, plan, registry)),
        *map(Candidate.of, [*own[: budget // 4], *ranked(leaders.values())]),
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


def _best_tail(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in ranked(trials) if trial.strategy_role == Role.CLUSTERED_TAIL][:1]


def _best_settings(trials: Sequence[Trial]) -> dict[str, Any]:
    bests = {trial.strategy: trial for trial in reversed(searched(trials)) if trial.uses_grouping}
    return {
        key: value
        for trial in ranked(bests.values())
        for key, value in trial.params.items()
        if key.startswith(f"{trial.strategy}.") and not isinstance(value, str)
    }
