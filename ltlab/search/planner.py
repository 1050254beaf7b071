"""From a study's settings to its plan: the starting candidates or the grid, and the space."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from ltlab.engine.assignments import check_value, implied_switches, reachable, require_in_use
from ltlab.engine.candidate import Candidate, first_settings
from ltlab.errors import LtlabError
from ltlab.plugin import Choice, Component, Profile, Registry, Role, Strategy
from ltlab.search.grid import Block, grid_cells
from ltlab.search.space import declared_space, parse_search
from ltlab.search.spread import spread
from ltlab.settings.study import StudyConfig, split_names
from ltlab.store.plan import Plan, Space
from ltlab.tasks.scope import Scope, Settings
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
        """`implied` has the parameters that follow from how the data is split."""
        if config.grid and not config.is_grid:
            raise LtlabError(
                f"The study has [[grid]] tables, so its sampler cannot be {config.sampler}."
            )
        self.config, self.registry, self.task = config, registry, task
        self.fixed = self._fixed(implied or {})
        blocks = map(self._block, config.grid or [{}])
        self.blocks = [block for block in blocks if block.strategies and block.learners]
        if not self.blocks:
            raise LtlabError("No [[grid]] table has one of the chosen strategies and learners.")
        self.strategies = _unique(one for block in self.blocks for one in block.strategies)
        self.learners = _unique(one for block in self.blocks for one in block.learners)
        self.closing = self._closing()
        self.narrowed = _all_axes(self.blocks)
        """The choices and ranges that the user stated."""

        values = {key: getattr(search, "values", ()) for key, search in self.narrowed.items()}
        values |= {key: [value] for key, value in self.fixed.items()}
        self.owners = reachable(registry, [*self.strategies, *self.learners, *self.closing], values)
        """Every component that the study may use."""
        # A flag may narrow a grid file to fewer components than its axes mention.
        require_in_use([*self.fixed, *([] if config.grid else self.narrowed)], self.owners)

    def plan(self, profile: Profile) -> Plan:
        space: Space = {
            "strategy": Choice(tuple(one.name for one in self.strategies)),
            "learner": Choice(tuple(one.name for one in self.learners)),
        }
        if self.config.is_grid:
            sampler, planned = "grid", grid_cells(self.blocks, self.fixed, self.registry)
        else:
            declared = declared_space(self.owners, profile)
            space |= {key: one for key, one in declared.items() if key not in self.task.ignores}
            sampler = self.config.sampler or "tpe"
            planned = self._starting_candidates(profile, space | self.narrowed)
        space = {key: one for key, one in (space | self.narrowed).items() if key not in self.fixed}
        plan = Plan(self.fixed, space, planned, [one.name for one in self.closing], sampler)
        # A new study then runs on exactly the values that a resumed one reads back.
        return Plan.from_json(json.loads(json.dumps(plan.to_json())))

    def _fixed(self, implied: Mapping[str, Any]) -> Settings:
        """The user's `set`, and the values that it or the splits imply and no one searches."""
        config, registry = self.config, self.registry
        stated = {key: check_value(registry, key, value) for key, value in config.set.items()}
        taken = {key for table in (stated, config.search, *config.grid) for key in table}
        implied = dict(implied) | implied_switches(registry, stated)
        return stated | {key: value for key, value in implied.items() if key not in taken}

    def _closing(self) -> list[type[Component]]:
        """The learners that run once, on the best grouping."""
        if self.config.closing is not None:
            return [self.registry.find(self.task.kind, name) for name in self.config.closing]
        if self.config.learner is None and not self.config.is_grid:
            return self.registry.with_role(self.task.kind, Role.CLOSING)
        return []

    def _block(self, table: Mapping[str, Any]) -> Block:
        axes = {
            key: parse_search(self.registry, key, given)
            for key, given in (self.config.search | dict(table)).items()
            if key not in ("strategy", "learner") and key not in self.fixed
        }
        for key, search in axes.items():
            if self.config.is_grid and not isinstance(search, Choice):
                raise LtlabError(f"A grid needs a list of values for {key}, not a range.")
        return Block(
            self._chosen(Strategy, self.config.strategy, table.get("strategy")),
            self._chosen(self.task.kind, self.config.learner, table.get("learner")),
            axes,
        )

    def _chosen(self, kind: type[Kind], names: list[str] | None, in_block: Any) -> list[type[Kind]]:
        """The components that both the study and the block name. Either may leave it open."""
        chosen = [self.registry.find(kind, name) for name in names or []]
        if in_block is None:
            return chosen or [one for one in self.registry.all(kind) if one.searched_by_default]
        wanted = split_names(in_block if isinstance(in_block, list) else str(in_block))
        listed = [self.registry.find(kind, str(name)) for name in wanted]
        return [one for one in listed if not chosen or one in chosen]

    def _starting_candidates(self, profile: Profile, space: Space) -> list[Candidate]:
        scope = Scope(
            self.registry,
            profile,
            {one.name: self._starting_settings(one, profile, space) for one in self.strategies},
            self.learners,
            self.fixed,
            space,
            self.narrowed,
            is_benchmark=bool(self.config.benchmark),
        )
        distinct: dict[str, Candidate] = {}
        for candidate in self.task.starting_candidates(scope):
            distinct.setdefault(candidate.key(self.registry), candidate)
        return list(distinct.values())

    def _starting_settings(
        self, strategy: type[Strategy], profile: Profile, space: Space
    ) -> list[Settings]:
        """A strategy's own, filled up so that each has as many before the sampler favours any."""
        fields = {f"{strategy.name}.{name}": one for name, one in strategy.model_fields.items()}
        defaults = {key: field.default for key, field in fields.items() if key not in self.fixed}
        return spread(first_settings(strategy, profile), defaults, space)


def _all_axes(blocks: Iterable[Block]) -> Space:
    """The axes of all the blocks. One that several blocks list has all their values."""
    axes: Space = {}
    for block in blocks:
        for key, search in block.axes.items():
            if isinstance(search, Choice) and isinstance(earlier := axes.get(key), Choice):
                search = Choice(tuple(_unique(earlier.values + search.values)))
            axes[key] = search
    return axes


def _unique(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))
