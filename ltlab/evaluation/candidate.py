"""A candidate: one strategy, one learner, one feature recipe, and their parameters."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ltlab.contract.params import Parameters
from ltlab.engine.building import Builder, Chooser, keep_default
from ltlab.plugin import Component, Features, Learner, Registry, Strategy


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

    def essence(self, registry: Registry) -> dict[str, Any]:
        """`learner`, `strategy` and the parameters, without whatever the learner ignores."""
        builder = Builder(registry, self.params)
        learner = builder.build(registry.find(Learner, self.learner))
        names = {"learner": self.learner}
        if not learner.ignores_grouping:
            builder.build(registry.find(Strategy, self.strategy))
            names["strategy"] = self.strategy
        builder.build(Features)
        if learner.ignores_variables:
            del builder.params["features.set"], builder.params["features.recipe"]
        return names | builder.params

    def key(self, registry: Registry) -> str:
        """Equal for candidates that differ only in what their learner ignores."""
        return json.dumps(self.essence(registry), sort_keys=True)

    def grouping_params(self, registry: Registry, growth: float = 1.0) -> dict[str, Any]:
        """The parameters of the strategy, and of the components that it names."""
        builder = Builder(registry, self.params, growth=growth)
        builder.build(registry.find(Strategy, self.strategy))
        return builder.params

    def model_key(self, registry: Registry) -> str:
        """Equal for candidates with the same learner, learner parameters and features."""
        others = {"strategy", *self.grouping_params(registry)}
        model = {key: value for key, value in self.essence(registry).items() if key not in others}
        return json.dumps(model, sort_keys=True)

    def label(self, registry: Registry) -> str:
        """A short name, such as `ct alpha=110 clusters=1 + linear crossfit`."""
        parts = self.build(registry)
        learner = [self.learner, *_words(parts.learner)]
        if not parts.learner.ignores_variables:
            learner += _words(parts.features)
        if parts.learner.ignores_grouping:
            return " ".join(learner)
        return " ".join([self.strategy, *_words(parts.strategy), "+", *learner])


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
