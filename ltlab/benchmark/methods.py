"""The methods of a benchmark: what each may use, and what its tuning may vary."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from ltlab.benchmark.settings import BenchmarkSettings, MethodSettings
from ltlab.contract.params import Parameters
from ltlab.engine.assignments import check_value, reachable
from ltlab.engine.candidate import ungrouped
from ltlab.errors import LtlabError, unknown
from ltlab.plugin import Component, Learner, Ranker, Registry, Role, Strategy
from ltlab.search.space import parse_search
from ltlab.settings.study import StudyConfig
from ltlab.tasks.task import Task

PLAIN_LISTS = {"lists.exponent": 0.0, "lists.approval": 0.0, "lists.times": False}
"""With these, a list is in the order of its ranker's own scores."""


@dataclass(frozen=True)
class Method:
    name: str
    settings: dict[str, Any]
    """Its study's `strategy`, `learner`, `set` and `search`."""
    owners: list[type[Parameters]]
    """Every component that it may use."""


def stated_methods(settings: BenchmarkSettings, registry: Registry) -> list[MethodSettings]:
    return [_parsed(one, registry) if isinstance(one, str) else one for one in settings.methods]


def methods_of(settings: BenchmarkSettings, registry: Registry, task: type[Task]) -> list[Method]:
    """The benchmark's methods. The others are tested against the first."""
    shared = settings.shared
    stated = stated_methods(settings, registry) or _from_lists(shared, registry, task)
    methods = [_completed(one, shared, registry, task) for one in stated]
    names = [method.name for method in methods]
    if len(set(names)) < len(names):
        raise LtlabError(f"Two methods are called {max(names, key=names.count)!r}.")
    in_use = {owner.name for method in methods for owner in method.owners}
    for key in shared.set | shared.search:
        if _owner(key) not in in_use:
            raise LtlabError(f"{key} would have no effect, because no method uses {_owner(key)!r}.")
    return methods


def _parsed(text: str, registry: Registry) -> MethodSettings:
    """Parse `[NAME:] STRATEGY+LEARNER [KEY=VALUE ...]`. Either component may be left out."""
    name, _, rest = text.partition(":") if re.match("[^=]*:", text) else ("", "", text)
    assigned = dict(word.split("=", 1) for word in rest.split() if "=" in word)
    words = " ".join(word for word in rest.split() if "=" not in word)
    kinds = {
        one.name: one.kind for kind in (Strategy, Learner, Ranker) for one in registry.all(kind)
    }
    parts: dict[str, Any] = {}
    for word in words.replace("+", " ").split():
        if word not in kinds:
            error = unknown("strategy, learner or ranker", word, kinds)
            raise LtlabError(" ".join([str(error), *registry.problems]))
        if (part := "strategy" if kinds[word] == Strategy.kind else "learner") in parts:
            raise LtlabError(f"The method {text!r} names more than one {part}.")
        parts[part] = [word]
    if not parts:
        raise LtlabError(f"The method {text!r} names no strategy and no learner.")
    return MethodSettings(name=name.strip() or rest.strip(), set=assigned, **parts)


def _from_lists(shared: StudyConfig, registry: Registry, task: type[Task]) -> list[MethodSettings]:
    """The methods that `--strategy` and `--learner` make: each strategy with each learner.

    With several learners and no strategy, each learner is one method.
    """
    learners = shared.learner or [task.default_learner]
    if len(learners) > 1 and not shared.strategy:
        return [MethodSettings(learner=[learner]) for learner in learners]
    strategies = shared.strategy or _default_strategies(registry)
    methods = {}
    for learner, strategy in product(learners, strategies):
        if _stands_alone(learner, shared.set, shared.search, registry, task):
            methods[learner] = MethodSettings(learner=[learner])
        else:
            # The name has what differs between the methods.
            differing = ((strategy, strategies), (learner, learners))
            parts = [part for part, options in differing if len(options) > 1]
            name = "+".join(parts or [strategy, learner])
            methods[name] = MethodSettings(name=name, strategy=[strategy], learner=[learner])
    return list(methods.values())


def _completed(
    method: MethodSettings, shared: StudyConfig, registry: Registry, task: type[Task]
) -> Method:
    """Add the shared settings that concern a method, unless it has values of its own."""
    if both := method.set.keys() & method.search.keys():
        raise LtlabError(f"{min(both)} is both fixed and searched. Keep one of the two.")
    own = method.set | method.search
    fixed = {key: one for key, one in shared.set.items() if key not in own} | method.set
    searched = {key: one for key, one in shared.search.items() if key not in own} | method.search
    learners = method.learner or shared.learner or [task.default_learner]
    strategies = method.strategy or shared.strategy or _default_strategies(registry)
    if not method.strategy and all(
        _stands_alone(one, fixed, searched, registry, task) for one in learners
    ):
        strategies = [ungrouped(registry)]
        if all(registry.find(task.kind, one).role == Role.PEER for one in learners):
            fixed = {k: one for k, one in PLAIN_LISTS.items() if k not in searched} | fixed

    fixed = {key: check_value(registry, key, value) for key, value in fixed.items()}
    values = {key: [value] for key, value in fixed.items()} | {
        key: getattr(parse_search(registry, key, one), "values", ())
        for key, one in searched.items()
    }
    used: list[type[Component]] = [registry.find(Strategy, one) for one in strategies]
    used += [registry.find(task.kind, one) for one in learners]
    owners = reachable(registry, used, values)

    def concerning(table: Mapping[str, Any]) -> dict[str, Any]:
        names = {owner.name for owner in owners}
        return {key: one for key, one in table.items() if key in own or _owner(key) in names}

    named = [",".join(part) for part in (method.strategy, method.learner) if part]
    settings = {
        "strategy": strategies,
        "learner": learners,
        "set": concerning(fixed),
        "search": concerning(searched),
    }
    return Method(method.name or "+".join(named) or ",".join(learners), settings, owners)


def _stands_alone(
    learner: str,
    fixed: Mapping[str, Any],
    searched: Mapping[str, Any],
    registry: Registry,
    task: type[Task],
) -> bool:
    """Whether a learner is a peer, or ignores the grouping however it is tuned."""
    kind = registry.find(task.kind, learner)
    if kind.role == Role.PEER:
        return True
    is_open = any(_owner(key) == learner for key in searched)
    built: Any = registry.create(task.kind, learner, fixed)
    return not is_open and built.ignores_grouping


def _default_strategies(registry: Registry) -> list[str]:
    return [one.name for one in registry.all(Strategy) if one.searched_by_default]


def _owner(key: str) -> str:
    return key.partition(".")[0]
