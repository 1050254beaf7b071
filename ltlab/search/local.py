"""The search of a ranking study: change one part of a leading trial at a time.

A ranker is costly to fit, and everything else about a list is cheap. So most trials keep the
leader's ranker, whose work is cached, while Optuna samples the grouping or one list setting. The
last trials start from the practical best instead, and look for more tail.
"""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ltlab.contract.params import Range, within
from ltlab.engine.candidate import Candidate
from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError
from ltlab.hashing import derive_seed
from ltlab.search.sampling import Sampler
from ltlab.store import Origin, Trial
from ltlab.store.plan import Plan
from ltlab.store.trial import ranked
from ltlab.tasks.task import Judge

EXPONENT, BORROW = "lists.exponent", "lists.borrow"
TAIL_SHARE = 0.35
"""Of the sampled trials."""
SWEEP = (0.04, 0.08, 0.13, 0.2, 0.3, 0.45)
"""Added to the best trial's exponent, to trace the frontier."""
RANKER_EVERY = 14
COSTLY = 3e10
"""A ranker that takes more operations to fit keeps its settings while anything else can change."""
ATTEMPTS = 8


class LocalSearch:
    """Proposes as a function of the seed, the trial's number and the results it is shown."""

    def __init__(
        self, sampler: Sampler, plan: Plan, registry: Registry, judge: Judge, budget: int
    ) -> None:
        self._sampler, self._plan, self._registry, self._judge = sampler, plan, registry, judge
        # A benchmark scores the best trial alone, and wants its ranker tuned too.
        share, self._ranker_every = (
            (0.0, 3) if judge.record.config.benchmark else (TAIL_SHARE, RANKER_EVERY)
        )
        self._for_tail = budget - round(share * max(budget - len(plan.planned), 0))

    def propose(
        self, number: int, known: Sequence[Trial], tried: Container[str]
    ) -> Candidate | None:
        rankers = getattr(self._plan.space["learner"], "values", ())
        leaders = [
            trial
            for trial in ranked(known)
            if trial.learner in rankers and trial.origin != Origin.CLOSING
        ]
        for step in self._steps(number, leaders) if leaders else ():
            with suppress(LtlabError):  # Values that a component refuses together.
                candidate = self._sampler.sample(number, known, *step)
                if candidate.key(self._registry) not in tried:
                    return candidate
        return self._sampler.propose(number, known, tried)

    def _steps(self, number: int, leaders: list[Trial]) -> Iterator[tuple[int, dict[str, Any]]]:
        """For each attempt, the values to keep. Optuna samples the rest."""
        best, step = leaders[0], number - self._for_tail
        random = np.random.default_rng(derive_seed(self._judge.record.config.seed, number))
        if 0 <= step < len(SWEEP):
            yield 0, self._raised(best, SWEEP[step])
        if step >= 0:
            chosen = self._judge.verdicts(leaders)[str(self._judge.record.config.rule)].trial
            best = next(trial for trial in leaders if trial.number == chosen)
            if step % 2:
                yield 0, self._raised(best, random.choice((0.01, 0.02, 0.03, 0.05)))
        for attempt in range(ATTEMPTS):
            if number % self._ranker_every == attempt == 0 > step and best.metrics["cost"] < COSTLY:
                free = self._ranker_keys(best, random)
            elif parts := self._cheap_parts(best):
                free = parts[random.integers(len(parts))]
            else:
                return
            # More tail is often found where the objective is not at its best, so not by TPE.
            yield attempt + ATTEMPTS * (step >= 0), _without(_values(best), free)

    def _cheap_parts(self, trial: Trial) -> list[set[str]]:
        """The sets of searched keys that one step may change."""
        space = self._plan.space
        own = {BORROW, *Candidate.of(trial).grouping_params(self._registry)} & space.keys()
        settings = (key for key in trial.params if key.startswith("lists.") and key != BORROW)
        parts = [{key} for key in settings if key in space]
        if trial.uses_grouping:
            parts += [{"strategy", *own}, own]
        return parts

    def _ranker_keys(self, trial: Trial, random: np.random.Generator) -> set[str]:
        """Two of the ranker's settings."""
        grouping = Candidate.of(trial).grouping_params(self._registry)
        keys = sorted(trial.params.keys() & self._plan.space.keys() - grouping.keys())
        keys = [key for key in keys if not key.startswith("lists.")]
        return set(random.permutation(keys)[:2].tolist()) or {"learner"}

    def _raised(self, trial: Trial, by: float) -> dict[str, Any]:
        if not isinstance(search := self._plan.space.get(EXPONENT), Range):
            return _values(trial)
        return _values(trial) | {EXPONENT: within(search, round(trial.metrics[EXPONENT] + by, 2))}


def _values(trial: Trial) -> dict[str, Any]:
    return {"strategy": trial.strategy, "learner": trial.learner} | trial.params


def _without(values: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}
