"""Finding plugins, and building their components from names and parameters."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
from importlib.metadata import entry_points
from typing import Any, TypeVar

import pluggy

from ltlab.contract.component import Component, Role
from ltlab.contract.grouping import Strategy
from ltlab.contract.learner import Learner
from ltlab.contract.ranker import Ranker
from ltlab.contract.space import ItemSpace
from ltlab.contract.variables import Features
from ltlab.engine.building import Builder
from ltlab.engine.lists import Lists
from ltlab.errors import LtlabError, unknown

GROUP = "ltlab"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)

Kind = TypeVar("Kind", bound=Component)


class Hooks:
    """A plugin is a module with one or more of these functions, marked with `hookimpl`."""

    @hookspec
    def register_item_spaces(self) -> Iterable[type[ItemSpace]]:
        """The plugin's item space classes."""
        return ()

    @hookspec
    def register_strategies(self) -> Iterable[type[Strategy]]:
        """The plugin's strategy classes."""
        return ()

    @hookspec
    def register_learners(self) -> Iterable[type[Learner]]:
        """The plugin's learner classes."""
        return ()

    @hookspec
    def register_rankers(self) -> Iterable[type[Ranker]]:
        """The plugin's ranker classes."""
        return ()


_HOOKS: dict[str, type[Component]] = {
    "register_item_spaces": ItemSpace,
    "register_strategies": Strategy,
    "register_learners": Learner,
    "register_rankers": Ranker,
}
KINDS = tuple(_HOOKS.values())


class Registry:
    """The installed components, and any `extra` classes, by name.

    A broken plugin costs only its own components; `problems` says what went wrong.
    """

    def __init__(self, extra: Iterable[type[Component]] = ()) -> None:
        self.problems: list[str] = []
        self.packages: dict[str, str] = {}
        self.extra = tuple(extra)
        if not all(isinstance(one, type) and issubclass(one, Component) for one in self.extra):
            raise LtlabError(
                "`components` takes classes of strategies, learners, rankers or spaces."
            )
        self._components: dict[str, type[Component]] = {}
        self._clashes: dict[str, str] = {}
        for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.value):
            package = entry.dist.name if entry.dist else entry.module
            try:
                with redirect_stdout(sys.stderr):  # Standard output may be a JSON document.
                    components = _components_of(entry.load())
                for component in components:
                    self._add(component, package)
            except (Exception, SystemExit) as error:  # A stranger's code can fail in any way.
                self.problems.append(
                    f"Plugin {entry.value!r} of package {package!r} did not load: "
                    f"{type(error).__name__}: {error}"
                )
        self.uninstalled = {component.name for component in self.extra} - self._components.keys()
        for component in self.extra:
            self._add(component, component.__module__)

    def __reduce__(self) -> tuple[Any, ...]:
        return Registry, (self.extra,)

    def all(self, kind: type[Kind]) -> list[type[Kind]]:
        return [found for found in self._components.values() if issubclass(found, kind)]

    def with_role(self, kind: type[Kind], role: Role) -> list[type[Kind]]:
        return [found for found in self.all(kind) if found.role == role]

    def in_role(self, kind: type[Kind], role: Role) -> type[Kind]:
        """The first component with a role that every study needs."""
        for found in self.with_role(kind, role):
            return found
        raise LtlabError(" ".join([f"No {kind.kind} has the role '{role}'.", *self.problems]))

    def find(self, kind: type[Kind], name: str) -> type[Kind]:
        if name in self._clashes:
            raise LtlabError(self._clashes[name])
        found = self._components.get(name)
        if found is None or not issubclass(found, kind):
            error = unknown(kind.kind, name, (other.name for other in self.all(kind)))
            raise LtlabError(" ".join([str(error), *self.problems]))
        return found

    def create(self, kind: type[Kind], name: str, params: Mapping[str, Any] | None = None) -> Kind:
        """Build a component; `params` has keys such as `ct.alpha`."""
        return Builder(self, params or {}).build(self.find(kind, name))

    def _add(self, component: type[Component], package: str) -> None:
        name = component.name
        if name in (Features.name, Lists.name) or not name.replace("-", "_").isidentifier():
            raise LtlabError(f"{name!r} cannot be the name of a component.")
        if name in self._components and self._components[name] is not component:
            self._clashes[name] = (
                f"Packages {self.packages[name]!r} and {package!r} both define {name!r}. "
                "Uninstall one of them, or rename its component."
            )
            self.problems.append(self._clashes[name])
        else:
            self._components[name] = component
            self.packages[name] = package


def _components_of(plugin: object) -> list[type[Component]]:
    # A manager for each plugin, so that one failing hook cannot hide another plugin's answer.
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    manager.check_pending()
    components = []
    for hook, kind in _HOOKS.items():
        for answer in getattr(manager.hook, hook)():
            for component in answer:
                if not (isinstance(component, type) and issubclass(component, kind)):
                    raise TypeError(f"{hook} returned {component!r}, not a {kind.__name__} class")
                components.append(component)
    return components
