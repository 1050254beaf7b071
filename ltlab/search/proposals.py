"""Which candidate comes next.

A proposal depends only on the plan, the budget, the trial's number and a set of earlier results
that the number fixes. So neither the workers' timing nor an interruption can change a study.
"""

from collections.abc import Sequence
from typing import Final

from ltlab.engine.candidate import Candidate
from ltlab.plugin import Registry
from ltlab.search.benchmark import BenchmarkSearch
from ltlab.search.local import LocalSearch
from ltlab.search.sampling import Sampler
from ltlab.search.turns import TurnSearch, by_kind, fits_each_group
from ltlab.settings.study import StudyConfig
from ltlab.store import Origin, Trial
from ltlab.store.plan import Plan
from ltlab.store.trial import without_closing
from ltlab.tasks.task import Judge

WAIT: Final = "wait"
"""The next proposal needs the result of a trial that is still running."""


class Proposer:
    def __init__(
        self,
        plan: Plan,
        config: StudyConfig,
        registry: Registry,
        budget: int,
        judge: Judge | None = None,
    ) -> None:
        self._plan, self._registry, self._budget, self._batch = plan, registry, budget, config.batch
        self._sampler = _sampler_for(plan, config, registry, budget, judge)
        # In a very small budget the closing learners would crowd out the search that they close.
        has_room = budget > 2 * len(plan.closing) or plan.sampler == "grid"
        self._closing = plan.closing if has_room else []
        self._fewest_known = 1 if config.benchmark else 0  # Its search starts from a leader.
        self._exhausted_at: int | None = None

    def propose(self, ended: Sequence[Trial], running: Sequence[Trial]) -> Trial | str | None:
        """The next trial, `WAIT`, or None when the study has no more."""
        earlier = [*ended, *running]
        left = self._budget - sum(trial.origin != Origin.SELECTION for trial in earlier)
        if left <= 0:
            return None
        steps = [self._search, self._close]
        for step in reversed(steps) if left <= len(self._closing) else steps:
            if proposal := step(ended, earlier):
                return proposal
        return None

    def _search(self, ended: Sequence[Trial], earlier: Sequence[Trial]) -> Trial | str | None:
        number = len(earlier)
        planned = sum(trial.origin == Origin.PLANNED for trial in earlier)
        if planned < len(self._plan.planned):
            return describe(self._plan.planned[planned], self._registry, number, Origin.PLANNED)
        if self._plan.sampler == "grid" or number == self._exhausted_at:
            return None
        known = max(number - self._batch + 1, self._fewest_known)
        if len(ended) < known:
            return WAIT
        candidate = self._sampler.propose(number, ended[:known], {trial.key for trial in earlier})
        if candidate is None:
            self._exhausted_at = number
            return None
        return describe(candidate, self._registry, number, Origin.SAMPLED)

    def _close(self, ended: Sequence[Trial], earlier: Sequence[Trial]) -> Trial | str | None:
        if not self._closing:
            return None
        if any(trial.origin != Origin.CLOSING for trial in earlier[len(ended) :]):
            return WAIT
        best = self._best_grouping(ended)
        settings = best.grouping_params(self._registry) | self._plan.fixed
        tried = {trial.key for trial in earlier}
        for learner in self._closing:
            candidate = Candidate.resolve(self._registry, best.strategy, learner, settings)
            if candidate.key(self._registry) not in tried:
                return describe(candidate, self._registry, len(earlier), Origin.CLOSING)
        return None

    def _best_grouping(self, ended: Sequence[Trial]) -> Candidate:
        """Judged by the learners that fit a model to each group, where the study has any."""
        grouped = [trial for trial in without_closing(ended) if trial.uses_grouping]
        per_group = [one for one in grouped if fits_each_group(one.learner, self._registry)]
        return Candidate.of((per_group or grouped)[0]) if grouped else self._plan.planned[0]


def _sampler_for(
    plan: Plan, config: StudyConfig, registry: Registry, budget: int, judge: Judge | None
) -> Sampler | LocalSearch | BenchmarkSearch | TurnSearch:
    """The kind of study decides how Optuna's sampler is used. A ranking needs the `judge`."""
    if config.benchmark:
        return BenchmarkSearch(Sampler(plan, registry, config), plan, registry)
    if plan.sampler == "tpe" and judge and judge.guides_search:
        return LocalSearch(Sampler(plan, registry, config), plan, registry, judge, budget)
    if plan.sampler == "tpe" and all(by_kind(plan, registry)):
        return TurnSearch(plan, registry, config)
    return Sampler(plan, registry, config)


def describe(candidate: Candidate, registry: Registry, number: int, origin: Origin) -> Trial:
    """A trial that has yet to run."""
    strategy, learner = candidate.components(registry)
    return Trial(
        number=number,
        origin=origin,
        label=candidate.label(registry),
        strategy=candidate.strategy,
        learner=candidate.learner,
        params=dict(candidate.params),
        key=candidate.key(registry),
        model_key=candidate.model_key(registry),
        twin_key=candidate.twin(registry).key(registry),
        strategy_role=None if learner.ignores_grouping else strategy.role,
        learner_role=learner.role,
        uses_grouping=not learner.ignores_grouping,
    )
