"""A candidate: one strategy, one learner, one feature recipe, and their parameters."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ltlab.errors import LtlabError, unknown
from ltlab.plugin import Component, Features, Learner, Registry, Strategy
from ltlab.plugin.building import Builder, Chooser, keep_default, referenced_kind, validate
from ltlab.plugin.params import Parameters


class Parts(NamedTuple):
    strategy: Strategy
    learner: Learner
    features: Features


@dataclass(frozen=True)
class Candidate:
    strategy: str
    learner: str
    params: Mapping[str, Any]
    """Every parameter that the components read, by keys such as `ct.alpha`."""

    @classmethod
    def resolve(
        cls,
        registry: Registry,
        strategy: str,
        learner: str,
        settings: Mapping[str, Any] | None = None,
        choose: Chooser = keep_default,
    ) -> "Candidate":
        """Check the values in `settings`, and let `choose` fill in the other parameters."""
        builder = Builder(registry, settings or {}, choose)
        _build(builder, registry, strategy, learner)
        return cls(strategy, learner, json.loads(json.dumps(builder.params)))

    def build(self, registry: Registry, growth: float = 1.0) -> Parts:
        """The components, for a training set `growth` times the size of a fold's."""
        builder = Builder(registry, self.params, growth=growth)
        return _build(builder, registry, self.strategy, self.learner)

    def key(self, registry: Registry) -> str:
        """Equal for candidates that differ only in what their learner ignores."""
        builder = Builder(registry, self.params)
        learner = builder.build(registry.find(Learner, self.learner))
        if not learner.ignores_grouping:
            builder.build(registry.find(Strategy, self.strategy))
        builder.build(Features)
        if learner.ignores_variables:
            del builder.params["features.set"], builder.params["features.recipe"]
        strategy = None if learner.ignores_grouping else self.strategy
        return json.dumps([strategy, self.learner, builder.params], sort_keys=True)

    def label(self, registry: Registry) -> str:
        """A short name, such as `ct alpha=110 clusters=1 + linear crossfit`."""
        parts = self.build(registry)
        learner = [self.learner, *_words(parts.learner)]
        if not parts.learner.ignores_variables:
            learner += _words(parts.features)
        if parts.learner.ignores_grouping:
            return " ".join(learner)
        return " ".join([self.strategy, *_words(parts.strategy), "+", *learner])

    def params_of(self, *owners: str) -> dict[str, Any]:
        return {key: value for key, value in self.params.items() if key.split(".")[0] in owners}


def check_settings(
    registry: Registry, settings: Mapping[str, Any], used: Iterable[type[Component]]
) -> dict[str, Any]:
    """Typed values for `settings`, whose keys must belong to components that `used` can reach."""
    checked = {key: check_value(registry, key, value) for key, value in settings.items()}
    check_reachable(registry, checked, used, {key: [value] for key, value in checked.items()})
    return checked


def check_value(registry: Registry, key: str, value: Any) -> Any:
    return validate(*find_parameter(registry, key), value)


def find_parameter(registry: Registry, key: str) -> tuple[type[Parameters], str]:
    owners: list[type[Parameters]] = [Features, *registry.all(Component)]
    known = {f"{one.name}.{name}": (one, name) for one in owners for name in one.model_fields}
    if key not in known:
        if owned := [other for other in known if other.endswith(f".{key}")]:
            raise LtlabError(f"Unknown parameter {key!r}. Did you mean {' or '.join(owned)}?")
        raise unknown("parameter", key, known)
    return known[key]


def check_reachable(
    registry: Registry,
    keys: Iterable[str],
    used: Iterable[type[Component]],
    values: Mapping[str, Iterable[Any]],
) -> None:
    """Refuse a key whose component is neither in `used` nor named by one of their parameters."""
    reached, waiting = {Features.name}, list(used)
    while waiting:
        owner = waiting.pop()
        if owner.name in reached:
            continue
        reached.add(owner.name)
        for parameter, field in owner.model_fields.items():
            if kind := referenced_kind(owner, parameter):
                for value in values.get(f"{owner.name}.{parameter}", [field.default]):
                    names = [value] if isinstance(value, str) else value
                    waiting += [registry.find(kind, name) for name in names]
    for key in keys:
        if (name := key.split(".")[0]) not in reached:
            raise LtlabError(f"{key} would have no effect, because {name!r} is not in use here.")


def _build(builder: Builder, registry: Registry, strategy: str, learner: str) -> Parts:
    return Parts(
        builder.build(registry.find(Strategy, strategy)),
        builder.build(registry.find(Learner, learner)),
        builder.build(Features),
    )


def _words(owner: Parameters) -> list[str]:
    """The parameters worth naming: a strategy's numbers, and whatever is not the default."""
    words = []
    for name, field in type(owner).model_fields.items():
        value = getattr(owner, name)
        values = value if isinstance(value, tuple) else (value,)
        shown = tuple(part.name if isinstance(part, Component) else part for part in values)
        is_default = field.default == (shown if isinstance(value, tuple) else shown[0])
        if not is_default or (isinstance(owner, Strategy) and type(value) is int):
            text = "/".join(f"{part:.3g}" if type(part) is float else str(part) for part in shown)
            if isinstance(value, bool):
                words.append(name if value else f"no-{name}")
            else:
                words.append(text if isinstance(value, str | Component) else f"{name}={text}")
        words += [word for part in values if isinstance(part, Component) for word in _words(part)]
    return words
