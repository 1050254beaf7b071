"""Sampling the next candidate with Optuna."""

import json
import warnings
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from math import log10
from typing import Any, Literal

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from ltlab.contract.params import Declaration, within
from ltlab.engine.candidate import Candidate
from ltlab.errors import LtlabError
from ltlab.hashing import derive_seed
from ltlab.plugin import Choice, Range, Registry, Several
from ltlab.quiet import quiet
from ltlab.settings.study import StudyConfig
from ltlab.store import Record, Trial
from ltlab.store.plan import Plan, Space
from ltlab.tasks.measures import measures_of

STEPS_PER_DECADE = 20
GUIDED_ATTEMPTS = 4
RANDOM_ATTEMPTS = 300
"""After this many repeats in a row, the space counts as exhausted."""


class Sampler:
    """Proposes as a function of the seed, the trial's number and the results it is shown."""

    @quiet("optuna")
    def __init__(self, plan: Plan, registry: Registry, config: StudyConfig) -> None:
        self._plan, self._registry, self._seed = plan, registry, config.seed
        self._study = optuna.create_study(direction=direction(config.task))
        self._told = 0
        self._aliases = _aliases(plan) if config.benchmark else {}

    @quiet("optuna")
    def propose(
        self, number: int, known: Sequence[Trial], tried: Container[str]
    ) -> Candidate | None:
        """A candidate whose key is not in `tried`. `known` may only grow from call to call."""
        for attempt in range(GUIDED_ATTEMPTS + RANDOM_ATTEMPTS):
            with suppress(LtlabError):  # Sampled values that a component refuses together.
                candidate = self.sample(number, known, attempt, {})
                if candidate.key(self._registry) not in tried:
                    return candidate
        return None

    def sample(
        self, number: int, known: Sequence[Trial], attempt: int, kept: Mapping[str, Any]
    ) -> Candidate:
        """A candidate with the `kept` values. Attempts after the first few sample at random."""
        for trial in known[self._told :]:
            self._study.add_trial(frozen(trial, self._plan.space, self._aliases))
        self._told = len(known)
        self._study.sampler = self._sampler(derive_seed(self._seed, number, attempt), attempt, kept)
        return self._candidate(self._study.ask(), kept)

    def _sampler(
        self, seed: int, attempt: int, kept: Mapping[str, Any]
    ) -> optuna.samplers.BaseSampler:
        if self._plan.sampler == "random" or attempt >= GUIDED_ATTEMPTS:
            return optuna.samplers.RandomSampler(seed)
        with warnings.catch_warnings(action="ignore"):
            # Without the constant liar, the asked trials that are never told have no influence.
            return optuna.samplers.TPESampler(
                seed=seed,
                n_startup_trials=4,
                multivariate=not kept,
                group=not kept,
                constant_liar=False,
            )

    def _candidate(self, asked: optuna.Trial, kept: Mapping[str, Any]) -> Candidate:
        def choose(key: str, declaration: Declaration | None, default: Any) -> Any:
            if key in kept:
                return kept[key]
            search, name = self._plan.space.get(key), self._aliases.get(key, key)
            if isinstance(search, Choice):
                labels = [_label(value) for value in search.values]
                return search.values[labels.index(asked.suggest_categorical(name, labels))]
            if isinstance(search, Several):
                values = [_suggest(asked, f"{name}.{n}", search.each) for n in range(search.count)]
                return sorted(values) if search.ordered else values
            if search is None:
                return default
            value = _suggest(asked, name, search)
            # One step changes one value, and one that differs in the third place is no change.
            return within(search, round(value, 2)) if kept and not search.log else value

        registry, fixed = self._registry, self._plan.fixed
        names = choose("strategy", None, None), choose("learner", None, None)
        candidate = Candidate.resolve(registry, *names, fixed, choose)
        # What the learner ignores goes back to its default, so that it does not seem to matter.
        relevant = candidate.relevant_params(registry)
        strategy = relevant.get("strategy", self._plan.planned[0].strategy)
        return Candidate.resolve(registry, strategy, candidate.learner, fixed | relevant)


def values_of(trial: Trial, without: Container[str] = ()) -> dict[str, Any]:
    """A trial's strategy, learner and parameters, for `Sampler.sample` to keep."""
    values = {"strategy": trial.strategy, "learner": trial.learner} | trial.params
    return {key: value for key, value in values.items() if key not in without}


@quiet("optuna")
def in_memory(record: Record, trials: Sequence[Trial]) -> optuna.Study:
    """The trials as an Optuna study, for its analyses."""
    space = record.plan.space
    study = optuna.create_study(direction=direction(record.config.task))
    study.add_trials(frozen(trial, space) for trial in trials)
    return study


def direction(task: str | None) -> Literal["minimize", "maximize"]:
    return "maximize" if measures_of(task).maximise else "minimize"


def frozen(trial: Trial, space: Space, aliases: Mapping[str, str] | None = None) -> FrozenTrial:
    """A trial in Optuna's terms: the parameters that mattered and lie within the space."""
    params: dict[str, Any] = {}
    distributions: dict[str, BaseDistribution] = {}
    for key, value in json.loads(trial.key).items():
        search, key = space.get(key), (aliases or {}).get(key, key)
        if isinstance(search, Choice) and value in search.values:
            params[key] = _label(value)
            distributions[key] = CategoricalDistribution([_label(one) for one in search.values])
        elif isinstance(search, Range | Several):
            bounds = search if isinstance(search, Range) else search.each
            parts = {key: value} if bounds is search else _numbered(key, value)
            for name, part in parts.items():
                if part is not None and bounds.low <= part <= bounds.high:
                    params[name], distributions[name] = part, _distribution(bounds)
    result = optuna.trial.create_trial(
        state=TrialState.FAIL if trial.score is None else TrialState.COMPLETE,
        value=trial.score,
        params=params,
        distributions=distributions,
        user_attrs={"label": trial.label, "run_id": trial.run_id},
    )
    result.datetime_start = datetime.fromtimestamp(trial.started)
    result.datetime_complete = datetime.fromtimestamp(trial.ended)
    return result


def _aliases(plan: Plan) -> dict[str, str]:
    """Names for the parameters of a study's only strategy and only learner, without theirs.

    Optuna samples parameters in the order of their names, so a renamed copy would have other luck.
    """
    owners = {
        names.values[0]: f"the {kind}"
        for kind in ("strategy", "learner")
        if isinstance(names := plan.space[kind], Choice) and len(names.values) == 1
    }
    parts = (key.partition(".") for key in plan.space)
    return {f"{one}.{name}": f"{owners[one]}.{name}" for one, _, name in parts if one in owners}


def _numbered(key: str, values: Sequence[Any]) -> dict[str, Any]:
    return {f"{key}.{place}": value for place, value in enumerate(values)}


def _label(value: Any) -> Any:
    """Optuna's categories are plain values."""
    return "/".join(map(str, value)) if isinstance(value, list | tuple) else value


def _distribution(bounds: Range) -> BaseDistribution:
    if isinstance(bounds.low, int) and isinstance(bounds.high, int):
        return IntDistribution(bounds.low, bounds.high, bounds.log)
    return FloatDistribution(bounds.low, bounds.high, bounds.log)


def _suggest(asked: optuna.Trial, name: str, bounds: Range) -> float:
    if isinstance(bounds.low, int) and isinstance(bounds.high, int):
        value: float = asked.suggest_int(name, bounds.low, bounds.high, log=bounds.log)
    else:
        value = asked.suggest_float(name, bounds.low, bounds.high, log=bounds.log)
    if not bounds.log or bounds.high < 2 * bounds.low:
        return value
    # Without steps, TPE spends the budget telling an alpha of 976 from one of 984.
    stepped = float(f"{10 ** (round(STEPS_PER_DECADE * log10(value)) / STEPS_PER_DECADE):.2g}")
    stepped = min(max(stepped, bounds.low), bounds.high)
    return round(stepped) if isinstance(value, int) else stepped
