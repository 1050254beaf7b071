"""Optuna: sampling the next candidate, and keeping the study in Optuna's storage."""

import json
import warnings
from collections.abc import Container, Sequence
from contextlib import suppress
from datetime import datetime
from math import log10
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from ltlab.contract.params import Declaration
from ltlab.errors import LtlabError
from ltlab.evaluation import Candidate
from ltlab.hashing import derive_seed
from ltlab.plugin import Choice, Range, Registry, Several
from ltlab.search.plan import Plan
from ltlab.search.space import Space
from ltlab.store import Ledger, Trial
from ltlab.tracking.databases import opened_safely, reporting_failures

optuna.logging.set_verbosity(optuna.logging.ERROR)

STEPS_PER_DECADE = 20
GUIDED_ATTEMPTS = 4
RANDOM_ATTEMPTS = 300
"""After this many repeats in a row, the space counts as exhausted."""


class Sampler:
    """Proposes as a function of the seed, the trial's number and the results it is shown."""

    def __init__(self, plan: Plan, registry: Registry, seed: int) -> None:
        self._plan, self._registry, self._seed = plan, registry, seed
        self._study = optuna.create_study()
        self._told = 0

    def propose(
        self, number: int, known: Sequence[Trial], tried: Container[str]
    ) -> Candidate | None:
        """A candidate whose key is not in `tried`. `known` may only grow from call to call."""
        for trial in known[self._told :]:
            self._study.add_trial(frozen(trial, self._plan.space))
        self._told = len(known)
        for attempt in range(GUIDED_ATTEMPTS + RANDOM_ATTEMPTS):
            self._study.sampler = self._sampler(derive_seed(self._seed, number, attempt), attempt)
            asked = self._study.ask()
            with suppress(LtlabError):  # Sampled values that a component refuses together.
                candidate = self._candidate(asked)
                if candidate.key(self._registry) not in tried:
                    return candidate
        return None

    def _sampler(self, seed: int, attempt: int) -> optuna.samplers.BaseSampler:
        if self._plan.sampler == "random" or attempt >= GUIDED_ATTEMPTS:
            return optuna.samplers.RandomSampler(seed)
        with warnings.catch_warnings(action="ignore"):
            # Without the constant liar, the asked trials that are never told have no influence.
            return optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=4, multivariate=True, group=True, constant_liar=False
            )

    def _candidate(self, asked: optuna.Trial) -> Candidate:
        def choose(key: str, declaration: Declaration | None, default: Any) -> Any:
            search = self._plan.space.get(key)
            if isinstance(search, Choice):
                labels = [_label(value) for value in search.values]
                return search.values[labels.index(asked.suggest_categorical(key, labels))]
            if isinstance(search, Several):
                values = [_suggest(asked, f"{key}.{n}", search.each) for n in range(search.count)]
                return sorted(values) if search.ordered else values
            return default if search is None else _suggest(asked, key, search)

        registry, fixed = self._registry, self._plan.fixed
        names = choose("strategy", None, None), choose("learner", None, None)
        candidate = Candidate.resolve(registry, *names, fixed, choose)
        # What the learner ignores goes back to its default, so that it does not seem to matter.
        essence = candidate.essence(registry)
        strategy = essence.get("strategy", self._plan.planned[0].strategy)
        return Candidate.resolve(registry, strategy, candidate.learner, fixed | essence)


class OptunaLog:
    """The study in Optuna's storage. Only ended trials are written, each in one transaction."""

    def __init__(self, ledger: Ledger, url: str | None) -> None:
        self._ledger, self._url = ledger, url
        self._space = Plan.from_json(ledger.setup["plan"]).space
        with self._failures():
            self._storage = (
                optuna.storages.RDBStorage(url)
                if url
                else opened_safely(
                    ledger.store, "optuna", optuna.storages.RDBStorage, _upgrade_database
                )
            )

    def require_name(self) -> None:
        """The study's name must be free in the storage, or already the study's own."""
        with self._failures(), suppress(KeyError):
            study = optuna.load_study(study_name=_study_name(self._ledger), storage=self._storage)
            owner = study.user_attrs.get("ltlab.id")
            # A study of ours that was killed at birth has neither an owner nor trials.
            if owner != self._ledger.setup["id"] and (owner or study.trials):
                raise LtlabError(f"Optuna already has another study named {study.study_name!r}.")

    def catch_up(self, trials: Sequence[Trial]) -> None:
        """Create or find the study, and add the trials that it lacks."""
        with self._failures():
            self._study = optuna.create_study(
                storage=self._storage, study_name=_study_name(self._ledger), load_if_exists=True
            )
            self._study.set_user_attr("ltlab.id", self._ledger.setup["id"])
            present = len(self._study.get_trials(deepcopy=False))
        for trial in trials[present:]:
            self.add(trial)

    def add(self, trial: Trial) -> None:
        with self._failures():
            self._study.add_trial(frozen(trial, self._space))

    def delete(self) -> None:
        with self._failures():
            for ledger in (*self._ledger.earlier_rounds(), self._ledger):
                with suppress(KeyError):
                    name = _study_name(ledger)
                    study = optuna.load_study(study_name=name, storage=self._storage)
                    if study.user_attrs.get("ltlab.id") == ledger.setup["id"]:
                        optuna.delete_study(study_name=name, storage=self._storage)

    def close(self) -> None:
        self._storage.remove_session()
        self._storage.engine.dispose()

    def _failures(self) -> Any:
        return reporting_failures("The Optuna storage", self._url or self._ledger.store.root)


def in_memory(ledger: Ledger, trials: Sequence[Trial]) -> optuna.Study:
    """The trials as an Optuna study, for its analyses."""
    space = Plan.from_json(ledger.setup["plan"]).space
    study = optuna.create_study()
    study.add_trials(frozen(trial, space) for trial in trials)
    return study


def frozen(trial: Trial, space: Space) -> FrozenTrial:
    """A trial in Optuna's terms: the parameters that mattered and lie within the space."""
    params: dict[str, Any] = {}
    distributions: dict[str, BaseDistribution] = {}
    for key, value in json.loads(trial.key).items():
        search = space.get(key)
        if isinstance(search, Choice) and value in search.values:
            params[key] = _label(value)
            distributions[key] = CategoricalDistribution([_label(one) for one in search.values])
        elif isinstance(search, Range | Several):
            bounds = search if isinstance(search, Range) else search.each
            parts = {key: value} if bounds is search else _numbered(key, value)
            for name, part in parts.items():
                if bounds.low <= part <= bounds.high:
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


def _study_name(ledger: Ledger) -> str:
    return ledger.name if ledger.round == 1 else f"{ledger.name} (round {ledger.round})"


def _upgrade_database(url: str) -> None:
    optuna.storages.RDBStorage(url, skip_compatibility_check=True).upgrade()
