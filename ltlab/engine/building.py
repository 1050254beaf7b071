"""From flat settings such as `ct.alpha=110` to built components."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from ltlab.contract.component import Component
from ltlab.contract.fold import Components
from ltlab.contract.params import Declaration, Parameters
from ltlab.contract.space import ItemSpace
from ltlab.errors import LtlabError
from ltlab.settings.checking import first_problem

Built = TypeVar("Built", bound=Parameters)
Chooser = Callable[[str, Declaration, Any], Any]
"""Given a key, its declaration and its default, the value to use."""


def keep_default(key: str, declaration: Declaration, default: Any) -> Any:
    return default


class Builder:
    """Builds components from `settings`, and records in `params` every value that mattered.

    `choose` decides the parameters that `settings` leaves open. `growth` multiplies those that
    count ratings. For a `ranking`, a default space that needs ratings gives way to its stand-in.
    """

    def __init__(
        self,
        registry: Components,
        settings: Mapping[str, Any],
        choose: Chooser = keep_default,
        growth: float = 1.0,
        ranking: bool = False,
    ) -> None:
        self._ranking = ranking
        self.params: dict[str, Any] = {}
        self._registry = registry
        self._settings = settings
        self._choose = choose
        self._growth = growth

    def build(self, owner: type[Built], within: tuple[type, ...] = ()) -> Built:
        if owner in within:
            raise LtlabError(f"{owner.name!r} cannot be built from itself.")
        values: dict[str, Any] = {}
        for parameter, field in owner.model_fields.items():
            declaration = owner.declaration(parameter)
            matters = declaration.when is None or declaration.when(values)
            value = self.value(owner, parameter) if matters else field.default
            if kind := referenced_kind(owner, parameter):
                builder = self if matters else Builder(self._registry, {})
                value = builder._build_named(kind, value, (*within, owner))
            values[parameter] = value
        try:
            return owner(**values)
        except ValidationError as error:
            raise LtlabError(f"{owner.name}: {first_problem(error)}.") from None

    def value(self, owner: type[Parameters], parameter: str) -> Any:
        key = f"{owner.name}.{parameter}"
        if key not in self.params:
            default = owner.model_fields[parameter].default
            if self._ranking and referenced_kind(owner, parameter) is ItemSpace:
                default = _for_each(self._ranking_space, default)
            given = (
                self._settings[key]
                if key in self._settings
                else self._choose(key, owner.declaration(parameter), default)
            )
            value = validate(owner, parameter, given)
            if owner.declaration(parameter).counts_ratings:
                value = _for_each(lambda count: round(count * self._growth), value)
            self.params[key] = value
        return self.params[key]

    def _ranking_space(self, space: str) -> str:
        return self._registry.find(ItemSpace, space).for_ranking or space

    def _build_named(self, kind: type[Component], names: Any, within: tuple[type, ...]) -> Any:
        return _for_each(lambda name: self.build(self._registry.find(kind, name), within), names)


def referenced_kind(owner: type[Parameters], parameter: str) -> type[Component] | None:
    """The kind of component that a parameter names, if it names any."""
    annotation: Any = owner.model_fields[parameter].annotation
    element = get_args(annotation)[0] if get_origin(annotation) is tuple else annotation
    return element if isinstance(element, type) and issubclass(element, Component) else None


def takes_tuple(owner: type[Parameters], parameter: str) -> bool:
    return get_origin(owner.model_fields[parameter].annotation) is tuple


def validate(owner: type[Parameters], parameter: str, given: Any) -> Any:
    """Convert a value, or command-line text, to the parameter's type, and check its limits."""
    value = given
    if isinstance(given, str) and takes_tuple(owner, parameter):
        value = [part.strip(" \"'") for part in given.strip("[]()").split(",") if part.strip()]
    try:
        return _adapter(owner, parameter).validate_python(value)
    except ValidationError as error:
        shown = given if isinstance(given, str) else json.dumps(given, default=str)
        raise LtlabError(f"{owner.name}.{parameter}={shown}: {first_problem(error)}.") from None


@cache
def _adapter(owner: type[Parameters], parameter: str) -> TypeAdapter[Any]:
    field = owner.model_fields[parameter]
    annotation: Any = field.annotation
    if referenced_kind(owner, parameter):
        annotation = tuple[str, ...] if takes_tuple(owner, parameter) else str
    limited: Any = Annotated[annotation, None, *field.metadata]
    return TypeAdapter(limited, config={"allow_inf_nan": False})


def _for_each(function: Callable[[Any], Any], value: Any) -> Any:
    return tuple(map(function, value)) if isinstance(value, tuple) else function(value)
