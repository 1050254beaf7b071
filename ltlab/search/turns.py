"""The search of a rating study that has both kinds of learner, which take turns.

Left alone, TPE gives nearly every trial to the learner that leads. If that is `cf`, the groupings
go unsearched, and the study takes several times as long.
"""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ltlab.engine.candidate import Candidate
from ltlab.errors import LtlabError
from ltlab.hashing import derive_seed
from ltlab.plugin import Choice, Component, Registry
from ltlab.search.sampling import Sampler, values_of
from ltlab.settings.study import StudyConfig
from ltlab.store import Trial
from ltlab.store.plan import Plan
from ltlab.store.trial import ranked

WHOLE_EVERY = 3
"""One trial in this many goes to the learners that fit one model to the whole catalogue."""
ATTEMPTS = 12


def fits_each_group(learner: str, registry: Registry) -> bool:
    return getattr(registry.find(Component, learner), "independent", False)


def by_kind(plan: Plan, registry: Registry) -> tuple[list[str], list[str]]:
    """The searched learners that fit a model to each group, and the others."""
    names = getattr(plan.space["learner"], "values", ())
    per_group = [name for name in names if fits_each_group(name, registry)]
    return per_group, [name for name in names if name not in per_group]


class TurnSearch:
    """Each kind of learner has its own sampler, which sees only that kind's results.

    Learners that fit each group are sampled afresh. The others cost more and have more parameters,
    so a trial changes one thing in the best of them, and finds most of its work cached.
    """

    def __init__(self, plan: Plan, registry: Registry, config: StudyConfig) -> None:
        self._plan, self._registry, self._seed = plan, registry, config.seed
        self._kinds = []
        for names in by_kind(plan, registry):
            narrowed = replace(plan, space=plan.space | {"learner": Choice(tuple(names))})
            self._kinds.append((names, Sampler(narrowed, registry, config)))

    def propose(
        self, number: int, known: Sequence[Trial], tried: Container[str]
    ) -> Candidate | None:
        (per_group, grouping_sampler), (whole, whole_sampler) = self._kinds
        grouped = [trial for trial in known if trial.learner in per_group]
        others = [trial for trial in known if trial.learner in whole]
        if number % WHOLE_EVERY == 0:
            for attempt, kept in enumerate(self._steps(number, others)):
                with suppress(LtlabError):  # Values that a component refuses together.
                    candidate = whole_sampler.sample(number, others, attempt, kept)
                    if candidate.key(self._registry) not in tried:
                        return candidate
        sampled = grouping_sampler.propose(number, grouped, tried)
        return sampled or whole_sampler.propose(number, others, tried)

    def _steps(self, number: int, trials: Sequence[Trial]) -> Iterator[dict[str, Any]]:
        """For each attempt, the values of the best trial that stay as they are."""
        if not (leaders := ranked(trials)):
            return
        best, space = leaders[0], self._plan.space
        grouping = Candidate.of(best).grouping_params(self._registry).keys() & space.keys()
        own = [key for key in Candidate.of(best).relevant_params(self._registry) if key in space]
        parts = [{key} for key in own if key not in grouping and key != "strategy"]
        parts += [{"strategy", *grouping}, grouping, grouping]
        random = np.random.default_rng(derive_seed(self._seed, number))
        for place in random.permutation(len(parts)).tolist()[:ATTEMPTS]:
            yield values_of(best, without=parts[place])
