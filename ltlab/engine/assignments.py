"""Checking `KEY=VALUE` parameters against what components declare."""

from collections.abc import Iterable, Mapping
from typing import Any

from ltlab.contract.component import Component
from ltlab.contract.params import Parameters
from ltlab.contract.ranker import Ranker
from ltlab.contract.variables import Features
from ltlab.engine.building import referenced_kind, validate
from ltlab.engine.lists import Lists
from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError, unknown


def check_settings(
    registry: Registry, settings: Mapping[str, Any], used: Iterable[type[Component]]
) -> dict[str, Any]:
    """Validate `settings`, and refuse a key that no component in use would read."""
    if not isinstance(settings, Mapping):
        raise LtlabError("`set` takes a dict, such as {'ct.alpha': 110}.")
    typed = {key: check_value(registry, key, value) for key, value in settings.items()}
    values = {key: [value] for key, value in typed.items()}
    require_in_use(typed, reachable(registry, used, values))
    return typed | implied_switches(registry, typed)


def implied_switches(registry: Registry, fixed: Mapping[str, Any]) -> dict[str, bool]:
    """The values that boolean parameters must have for the `fixed` parameters to matter.

    For example, fixing a count for each tier implies that tiers are switched on.
    """
    needed: dict[str, set[bool]] = {}
    for owner, parameter in (find_parameter(registry, key) for key in fixed):
        values = {
            name: fixed.get(f"{owner.name}.{name}", field.default)
            for name, field in owner.model_fields.items()
        }
        when = owner.declaration(parameter).when or (lambda values: True)
        for name in (name for name, value in values.items() if isinstance(value, bool)):
            if len(ways := {way for way in (False, True) if when(values | {name: way})}) == 1:
                needed.setdefault(f"{owner.name}.{name}", set()).update(ways)
    return {key: ways.pop() for key, ways in needed.items() if len(ways) == 1 and key not in fixed}


def check_value(registry: Registry, key: str, value: Any) -> Any:
    return validate(*find_parameter(registry, key), value)


def find_parameter(registry: Registry, key: str) -> tuple[type[Parameters], str]:
    owners: list[type[Parameters]] = [Features, Lists, *registry.all(Component)]
    known = {f"{one.name}.{name}": (one, name) for one in owners for name in one.model_fields}
    if key not in known:
        if owned := [other for other in known if other.endswith(f".{key}")]:
            raise LtlabError(f"Unknown parameter {key!r}. Did you mean {' or '.join(owned)}?")
        raise unknown("parameter", key, known)
    return known[key]


def reachable(
    registry: Registry, used: Iterable[type[Component]], values: Mapping[str, Iterable[Any]]
) -> list[type[Parameters]]:
    """The features, `used`, and every component that their parameters may name, given `values`."""
    waiting = list(used)
    ranking = any(issubclass(owner, Ranker) for owner in waiting)
    reached: list[type[Parameters]] = [Features, Lists] if ranking else [Features]
    while waiting:
        owner = waiting.pop(0)
        if owner in reached:
            continue
        reached.append(owner)
        for parameter, field in owner.model_fields.items():
            if kind := referenced_kind(owner, parameter):
                declared = getattr(owner.declaration(parameter).search, "values", ())
                for value in values.get(f"{owner.name}.{parameter}", [field.default, *declared]):
                    names = [value] if isinstance(value, str) else value
                    found = [registry.find(kind, name) for name in names]
                    stand_ins = [getattr(one, "for_ranking", None) for one in found if ranking]
                    waiting += found + [registry.find(kind, name) for name in stand_ins if name]
    return reached


def require_in_use(keys: Iterable[str], owners: Iterable[type[Parameters]]) -> None:
    names = {owner.name for owner in owners}
    for key in keys:
        if (name := key.split(".")[0]) not in names:
            raise LtlabError(f"{key} would have no effect, because {name!r} is not in use here.")
