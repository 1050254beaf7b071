"""From a study's settings to its plan: the first tries or the grid, and the space to search."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeVar

from ltlab.contract.params import Declaration, within
from ltlab.engine.assignments import check_value, implied_switches, reachable, require_in_use
from ltlab.engine.candidate import Candidate, first_settings, ungrouped
from ltlab.errors import LtlabError
from ltlab.plugin import Choice, Component, Features, Profile, Ranker, Registry, Role, Strategy
from ltlab.search.space import declared_space, parse_search
from ltlab.search.spread import spread
from ltlab.settings.study import MOST_TRIALS, StudyConfig, split_names
from ltlab.store.plan import Plan, Space
from ltlab.tasks.task import Task

Kind = TypeVar("Kind", bound=Component)


class Planner:
    """Checks a study's settings at once, and makes the plan when the data's profile is known."""

    def __init__(
        self,
        config: StudyConfig,
        registry: Registry,
        task: Task,
        implied: Mapping[str, Any] | None = None,
    ) -> None:
        """`implied` has the parameters that follow from the splits."""
        if config.grid and not config.is_grid:
            raise LtlabError(
                f"The study has [[grid]] tables, so its sampler cannot be {config.sampler}."
            )
        self.config, self.registry = config, registry
        self.task = task
        self.kind: type[Any] = task.kind
        self.fixed = {key: check_value(registry, key, value) for key, value in config.set.items()}
        searched = {key for table in (config.search, *config.grid) for key in table}
        self.fixed |= {
            key: value
            for key, value in (dict(implied or {}) | implied_switches(registry, self.fixed)).items()
            if key not in searched and key not in self.fixed
        }
        self.blocks = [self._block(block) for block in config.grid or [{}]]
        self.blocks = [block for block in self.blocks if block.strategies and block.learners]
        if not self.blocks:
            raise LtlabError("No [[grid]] table has one of the chosen strategies and learners.")
        self.strategies = _unique(one for block in self.blocks for one in block.strategies)
        self.learners = _unique(one for block in self.blocks for one in block.learners)
        if config.closing is not None:
            self.closing = [registry.find(self.kind, name) for name in config.closing]
        elif config.learner is None and not config.is_grid:
            self.closing = registry.with_role(self.kind, Role.CLOSING)
        else:
            self.closing = []

        self.searched: Space = {}
        for key, search in (pair for block in self.blocks for pair in block.axes.items()):
            if isinstance(search, Choice) and isinstance(known := self.searched.get(key), Choice):
                search = Choice(tuple(_unique(known.values + search.values)))
            self.searched[key] = search
        named = {key: getattr(search, "values", ()) for key, search in self.searched.items()}
        named |= {key: [value] for key, value in self.fixed.items()}
        used = [*self.strategies, *self.learners, *self.closing]
        self.owners = reachable(registry, used, named)
        # A flag may narrow a grid file to fewer components than its axes mention.
        require_in_use([*self.fixed, *([] if config.grid else self.searched)], self.owners)

    def plan(self, profile: Profile) -> Plan:
        space: Space = {
            "strategy": Choice(tuple(one.name for one in self.strategies)),
            "learner": Choice(tuple(one.name for one in self.learners)),
        }
        if self.config.is_grid:
            planned = self._grid()
        else:
            space |= declared_space(self.owners, profile)
            ranking = self.kind is Ranker
            planned = (self._ranking_tries if ranking else self._first_tries)(profile)
            if ranking:
                del space["features.recipe"]
        space = {key: one for key, one in (space | self.searched).items() if key not in self.fixed}
        sampler = "grid" if self.config.is_grid else self.config.sampler or "tpe"
        plan = Plan(self.fixed, space, planned, [one.name for one in self.closing], sampler)
        return Plan.from_json(json.loads(json.dumps(plan.to_json())))

    def _block(self, table: Mapping[str, Any]) -> "_Block":
        axes = {
            key: parse_search(self.registry, key, given)
            for key, given in (self.config.search | dict(table)).items()
            if key not in ("strategy", "learner") and key not in self.fixed
        }
        for key, search in axes.items():
            if self.config.is_grid and not isinstance(search, Choice):
                raise LtlabError(f"A grid needs a list of values for {key}, not a range.")
        return _Block(
            self._chosen(Strategy, self.config.strategy, table.get("strategy")),
            self._chosen(self.kind, self.config.learner, table.get("learner")),
            axes,
        )

    def _chosen(self, kind: type[Kind], names: list[str] | None, in_block: Any) -> list[type[Kind]]:
        chosen = [self.registry.find(kind, name) for name in names or []]
        if in_block is None:
            return chosen or [one for one in self.registry.all(kind) if one.searched_by_default]
        wanted = split_names(in_block if isinstance(in_block, list) else str(in_block))
        listed = [self.registry.find(kind, str(name)) for name in wanted]
        return [one for one in listed if not chosen or one in chosen]

    def _grid(self) -> list[Candidate]:
        cells: dict[str, Candidate] = {}
        for block in self.blocks:
            for learner, strategy in product(block.learners, block.strategies):
                for cell in self._cells(strategy.name, learner.name, self.fixed, block.axes):
                    cells.setdefault(json.dumps(vars(cell), sort_keys=True), cell)
                    if len(cells) > MOST_TRIALS:
                        raise LtlabError(f"A grid may have at most {MOST_TRIALS:,} cells.")
        return list(cells.values())

    def _cells(
        self, strategy: str, learner: str, settings: dict[str, Any], axes: Mapping[str, Any]
    ) -> Iterator[Candidate]:
        """Branch only on the axes that these components read, given the values so far."""

        def stop_at_axis(key: str, declaration: Declaration, default: Any) -> Any:
            if key in axes:
                raise _OpenAxis(key)
            return default

        try:
            yield Candidate.resolve(self.registry, strategy, learner, settings, stop_at_axis)
        except _OpenAxis as found:
            for value in axes[key := found.args[0]].values:
                yield from self._cells(strategy, learner, settings | {key: value}, axes)

    def _first_tries(self, profile: Profile) -> list[Candidate]:
        """The yardsticks, then each component's own first settings, the most important first."""
        strategies = [(one, self._spread(one, profile)) for one in self.strategies]
        # Learners that fit a model to each group lead, because they tell groupings apart.
        leading = sorted(self.learners, key=lambda one: not one.independent)
        learners = [(one, first_settings(one, profile)) for one in leading]
        ranked = [
            (strategy_rank + learner_rank + (place > 0), strategy, learner, grouping | model)
            for place, (learner, models) in enumerate(learners)
            for strategy, groupings in strategies
            for strategy_rank, grouping in enumerate(groupings)
            for learner_rank, model in enumerate(models)
            # The whole cross product would leave little of the budget to search with.
            if strategy_rank == 0 or (learner_rank == 0 and place == 0)
        ]
        tries = [entry[1:] for entry in sorted(ranked, key=lambda entry: entry[0])]
        if self.config.benchmark:
            # The recipe can matter more than the method, so every method tries each at once.
            strategy, learner, settings = tries[0]
            space = declared_space([Features], profile) | self.searched
            recipes = getattr(space["features.recipe"], "values", ())
            tries[1:1] = [(strategy, learner, settings | {"features.recipe": r}) for r in recipes]
        ungrouping = self.registry.with_role(Strategy, Role.EACH_ITEM)[:1]
        for alone in [] if self.config.benchmark else ungrouping:
            learner, models = learners[0]
            baselines = self.registry.with_role(self.kind, Role.BASELINE)[:1]
            tries[1:1] = [(alone, learner, models[0]), *((alone, b, {}) for b in baselines)]

        return self._distinct(
            self._resolved(one.name, other.name, settings) for one, other, settings in tries
        )

    def _ranking_tries(self, profile: Profile) -> list[Candidate]:
        """The leading ranker ungrouped, the yardstick, each strategy, then the other rankers."""
        leader, *others = sorted(
            self.learners, key=lambda one: one.name != self.task.default_learner
        )
        alone, (model, *models) = ungrouped(self.registry), first_settings(leader, profile)
        simplest = self.registry.in_role(Ranker, Role.BASELINE)
        yardstick, *tuned = (
            self.task.yardstick(self.registry, settings | self.fixed)
            for settings in first_settings(simplest, profile)
        )
        groupings = sorted(
            (
                (place, strategy.name, settings)
                for strategy in self.strategies
                for place, settings in enumerate(self._spread(strategy, profile)[:2])
            ),
            key=lambda entry: entry[0],
        )
        grouped = [self._resolved(name, leader.name, own | model) for _, name, own in groupings]
        rest = [(one, first_settings(one, profile)[0]) for one in others]
        rest += [(leader, settings) for settings in models]
        if self.config.benchmark:
            _, strategy, own = groupings[0]
            more = [self._resolved(strategy, one.name, own | settings) for one, settings in rest]
            return self._distinct([*grouped, *more])
        ungrouped_rest = [self._resolved(alone, one.name, settings) for one, settings in rest]
        first = [grouped[0], self._resolved(alone, leader.name, model), yardstick]
        return self._distinct([*first, *grouped, *tuned, *ungrouped_rest])

    def _spread(self, strategy: type[Strategy], profile: Profile) -> list[dict[str, Any]]:
        """Every strategy gets as many tries before the sampler favours any."""
        fields = {f"{strategy.name}.{name}": one for name, one in strategy.model_fields.items()}
        defaults = {key: field.default for key, field in fields.items() if key not in self.fixed}
        space = declared_space([strategy], profile) | self.searched
        return spread(first_settings(strategy, profile), defaults, space)

    def _resolved(self, strategy: str, learner: str, settings: Mapping[str, Any]) -> Candidate:
        return Candidate.resolve(
            self.registry, strategy, learner, self.fixed, self._allowed(settings)
        )

    def _distinct(self, tries: Iterable[Candidate]) -> list[Candidate]:
        candidates: dict[str, Candidate] = {}
        for candidate in tries:
            candidates.setdefault(candidate.key(self.registry), candidate)
        return list(candidates.values())

    def _allowed(self, settings: Mapping[str, Any]) -> Any:
        """A first try moves into the range that the user asked to search."""

        def choose(key: str, declaration: Declaration, default: Any) -> Any:
            return within(self.searched.get(key), settings.get(key, default))

        return choose


@dataclass(frozen=True)
class _Block:
    strategies: list[type[Strategy]]
    learners: list[type[Any]]
    axes: Space


class _OpenAxis(Exception):
    """A grid axis that has no value yet."""


def _unique(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))
