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
from ltlab.contract.ranker import Ranker
from ltlab.engine.candidate import Candidate
from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError
from ltlab.hashing import derive_seed
from ltlab.search.sampling import Sampler, values_of
from ltlab.store import Origin, Trial
from ltlab.store.plan import Plan
from ltlab.store.trial import ranked
from ltlab.tasks.task import Judge

EXPONENT, BORROW = "lists.exponent", "lists.borrow"
TAIL_SHARE = 0.35
"""Of the sampled trials."""
SWEEP = (0.04, 0.08, 0.13, 0.2, 0.3, 0.45)
"""Added to the best trial's exponent, to trace the frontier."""
RANKER_EVERY, SELF_TUNING_EVERY = 3, 14
"""One in so many trials fits another ranker, or the same with other settings."""
COSTLY = 3e10
"""A ranker that tunes itself, and takes more operations than this, is fitted only once."""
ATTEMPTS = 8


class LocalSearch:
    """Proposes as a function of the seed, the trial's number and the results it is shown."""

    def __init__(
        self, sampler: Sampler, plan: Plan, registry: Registry, judge: Judge, budget: int
    ) -> None:
        self._sampler, self._plan, self._registry, self._judge = sampler, plan, registry, judge
        self._rankers: tuple[str, ...] = getattr(plan.space["learner"], "values", ())
        self._for_tail = budget - round(TAIL_SHARE * max(budget - len(plan.planned), 0))

    def propose(
        self, number: int, known: Sequence[Trial], tried: Container[str]
    ) -> Candidate | None:
        leaders = [
            trial
            for trial in ranked(known)
            if trial.learner in self._rankers and trial.origin != Origin.CLOSING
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
        refits = list(self._refit(number, best, random)) if step < 0 else []
        yield from ((0, kept) for kept in refits)
        parts = self._cheap_parts(best)
        for attempt in range(len(refits), ATTEMPTS if parts else 0):
            free = parts[random.integers(len(parts))]
            # More tail is often found where the objective is not at its best, so not by TPE.
            yield attempt + ATTEMPTS * (step >= 0), values_of(best, free)

    def _cheap_parts(self, trial: Trial) -> list[set[str]]:
        """The sets of searched keys that one step may change."""
        space = self._plan.space
        own = {BORROW, *Candidate.of(trial).grouping_params(self._registry)} & space.keys()
        settings = (key for key in trial.params if key.startswith("lists.") and key != BORROW)
        parts = [{key} for key in settings if key in space]
        if trial.uses_grouping:
            parts += [{"strategy", *own}, own]
        return parts

    def _refit(
        self, number: int, trial: Trial, random: np.random.Generator
    ) -> Iterator[dict[str, Any]]:
        """If one is due: two of the ranker's settings change, or a rival takes its place."""
        tunes_itself = self._registry.find(Ranker, trial.learner).tunes_itself
        turn, rest = divmod(number, SELF_TUNING_EVERY if tunes_itself else RANKER_EVERY)
        if rest or (tunes_itself and trial.metrics["cost"] >= COSTLY):
            return
        grouping = Candidate.of(trial).grouping_params(self._registry)
        keys = sorted(trial.params.keys() & self._plan.space.keys() - grouping.keys())
        keys = [key for key in keys if not key.startswith("lists.")]
        rivals = [name for name in self._rankers if name != trial.learner]
        if rivals and (not keys or (turn % 2 and not tunes_itself)):
            yield values_of(trial, keys) | {"learner": rivals[turn // 2 % len(rivals)]}
        elif keys:
            yield values_of(trial, random.permutation(keys)[:2].tolist())

    def _raised(self, trial: Trial, by: float) -> dict[str, Any]:
        if not isinstance(search := self._plan.space.get(EXPONENT), Range):
            return values_of(trial)
        return values_of(trial) | {EXPONENT: within(search, round(trial.metrics[EXPONENT] + by, 2))}
