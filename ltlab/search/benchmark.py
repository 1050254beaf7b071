"""The search of a benchmark's study: every method tries the same values of the shared settings.

Otherwise a strategy could win because its sampler chanced on a better recipe of variables. Trials
alternate. One changes a shared setting of the leading trial, by a fixed list. The next keeps the
shared settings and changes the method's own: first to those that did best under other shared
settings, then to Optuna's samples.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from ltlab.contract.component import Role
from ltlab.contract.params import Choice, Search
from ltlab.engine.candidate import Candidate
from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError
from ltlab.search.local import ATTEMPTS, BORROW
from ltlab.search.sampling import Sampler
from ltlab.search.spread import point_at
from ltlab.store import Trial
from ltlab.store.plan import Plan
from ltlab.store.trial import ranked

PLACES = (0.5, 0.25, 0.75, 0.125, 0.375, 0.625, 0.875)
"""Shares of the way along a range, each as far as it can be from those before it."""
Settings = dict[str, Any]


class BenchmarkSearch:
    """Proposes as a function of the seed, the trial's number and the results it is shown."""

    def __init__(self, sampler: Sampler, plan: Plan, registry: Registry) -> None:
        self._sampler, self._plan, self._registry = sampler, plan, registry

    def propose(
        self, number: int, known: Sequence[Trial], tried: Collection[str]
    ) -> Candidate | None:
        if leaders := ranked(known):
            steps = [self._own_steps(number, known, leaders), self._shared_steps(leaders, tried)]
            for step in steps[:: 1 if number % 2 else -1]:
                with suppress(LtlabError):  # Values that a component refuses together.
                    for candidate in step:
                        if candidate.key(self._registry) not in tried:
                            return candidate
        return self._sampler.propose(number, known, tried)

    def _own_steps(
        self, number: int, known: Sequence[Trial], leaders: list[Trial]
    ) -> Iterator[Candidate]:
        """Own settings that did best under other shared ones, then samples."""
        shared = self._shared(leaders[0])
        winners = {repr(self._shared(trial)): trial for trial in reversed(leaders)}
        for trial in ranked(winners.values()):
            yield self._changed(trial, shared)
        for attempt in range(ATTEMPTS):
            yield self._sampler.sample(number, known, attempt, shared)

    def _shared_steps(self, leaders: list[Trial], tried: Collection[str]) -> Iterator[Candidate]:
        """The changes that no trial has had, then the shared settings of the nearest rival."""
        leader, earlier = leaders[0], [json.loads(key) for key in tried]
        shared = self._shared(leader)
        space = self._plan.space
        by_key = [[(key, one) for one in _values(space[key])] for key in space if key in shared]
        in_turns = (one for turn in zip_longest(*by_key) for one in turn if one)
        changes = [{key: value} for key, value in in_turns if not _has(earlier, key, value)]
        rivals = [other for trial in leaders if (other := self._shared(trial)) != shared]
        for change in changes + rivals[:1]:
            with suppress(LtlabError):
                yield self._changed(leader, change)

    def _changed(self, trial: Trial, change: Settings) -> Candidate:
        settings = trial.params | change
        return Candidate.resolve(self._registry, trial.strategy, trial.learner, settings)

    def _shared(self, trial: Trial) -> Settings:
        """The searched settings of the features and the lists, and of a learner of groups."""
        own = {"strategy", "learner", BORROW, *Candidate.of(trial).grouping_params(self._registry)}
        learns_groups = trial.uses_grouping and trial.learner_role != Role.PEER
        return {
            key: value
            for key, value in json.loads(trial.key).items()
            if key in self._plan.space and key not in own
            if learns_groups or key.startswith(("features.", "lists."))
        }


def _values(search: Search) -> list[Any]:
    """As JSON has them."""
    if isinstance(search, Choice):
        return list(search.values)
    return json.loads(json.dumps([point_at(search, place) for place in PLACES]))


def _has(trials: list[Settings], key: str, value: Any) -> bool:
    return any(key in trial and trial[key] == value for trial in trials)
