"""Re-tuning on new data, from the earlier round's best candidates (Park and Tuzhilin's outlook)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ltlab.evaluation import Candidate
from ltlab.plugin import Role
from ltlab.store import Ledger, Origin, Trial
from ltlab.store.trial import ranked
from ltlab.study.plan import Plan
from ltlab.study.proposals import candidate_of

BUDGET_SHARE = 4
FEWEST_TRIALS = 5


def update_budget(earlier: Ledger) -> int:
    """A quarter of the first round's trials."""
    first = (earlier.earlier_rounds() or [earlier])[0]
    return max(first.state["budget"] // BUDGET_SHARE, FEWEST_TRIALS)


def warm_start(plan: Plan, earlier: Ledger, budget: int) -> Plan:
    """Begin with the earlier choices, each strategy's best and the runners-up; then sample."""
    trials = earlier.trials()
    searched = [trial for trial in ranked(trials) if trial.origin != Origin.CLOSING]
    outcome = earlier.state["outcome"]
    choices = outcome["grouped"] or outcome
    leaders = {(trial.strategy_role, trial.learner): trial for trial in reversed(searched)}
    starts = [
        trials[choices["best"]],
        trials[choices["practical_best"]],
        *_best_tail(trials),
        *searched[: budget // 4],
        *ranked(leaders.values()),
    ]
    planned: dict[str, Candidate] = {trial.key: candidate_of(trial) for trial in starts}
    sampler = "tpe" if plan.sampler == "grid" else plan.sampler
    return replace(plan, planned=list(planned.values())[: max(2 * budget // 3, 1)], sampler=sampler)


def what_moved(ledger: Ledger, trials: Sequence[Trial]) -> list[dict[str, Any]] | None:
    """Each strategy's best parameters, such as alpha and the cluster count, before and after."""
    if ledger.round == 1:
        return None
    before, after = _best_settings(ledger.earlier_rounds()[-1].trials()), _best_settings(trials)
    return [
        {"parameter": key, "before": before[key], "after": value, "moved": value != before[key]}
        for key, value in after.items()
        if key in before
    ]


def _best_tail(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in ranked(trials) if trial.strategy_role == Role.CLUSTERED_TAIL][:1]


def _best_settings(trials: Sequence[Trial]) -> dict[str, Any]:
    searched = [one for one in ranked(trials) if one.uses_grouping and one.origin != Origin.CLOSING]
    bests = {trial.strategy: trial for trial in reversed(searched)}
    return {
        key: value
        for trial in ranked(bests.values())
        for key, value in trial.params.items()
        if key.startswith(f"{trial.strategy}.") and not isinstance(value, str)
    }
