"""A candidate: one strategy, one learner, and the parameters of both and of the features."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from ltlab.contract.component import Component, Role
from ltlab.contract.fold import Fold
from ltlab.contract.grouping import Strategy
from ltlab.contract.learner import Learner
from ltlab.contract.params import Parameters, Profile
from ltlab.contract.variables import Features
from ltlab.engine.building import Builder, Chooser, keep_default
from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError
from ltlab.splits import Training


class Parts(NamedTuple):
    strategy: Strategy
    learner: Learner
    features: Features


class Tried(Protocol):
    """A stored trial, which names its candidate."""

    @property
    def strategy(self) -> str: ...
    @property
    def learner(self) -> str: ...
    @property
    def params(self) -> Mapping[str, Any]: ...


@dataclass(frozen=True)
class Candidate:
    strategy: str
    learner: str
    params: Mapping[str, Any]
    """Every parameter that the components read, by keys such as `ct.alpha`."""

    @classmethod
    def of(cls, trial: Tried) -> "Candidate":
        return cls(trial.strategy, trial.learner, trial.params)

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

    def prepare(self, training: Training, registry: Registry) -> tuple[Fold, Parts]:
        """The fold and the components to fit: for a search, for the holdout and for the model."""
        parts = self.build(registry, training.growth)
        return replace(training.fold(registry), features=parts.features), parts

    def twin(self, registry: Registry) -> "Candidate":
        """The same model with every item alone, against which the grouping's gain is measured."""
        return Candidate.resolve(registry, ungrouped(registry), self.learner, self.params)

    def relevant_params(self, registry: Registry) -> dict[str, Any]:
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
        return json.dumps(self.relevant_params(registry), sort_keys=True)

    def grouping_params(self, registry: Registry, growth: float = 1.0) -> dict[str, Any]:
        """The parameters of the strategy, and of the components that it names."""
        builder = Builder(registry, self.params, growth=growth)
        builder.build(registry.find(Strategy, self.strategy))
        return builder.params

    def model_key(self, registry: Registry) -> str:
        """Equal for candidates with the same learner, learner parameters and features."""
        others = {"strategy", *self.grouping_params(registry)}
        model = {
            key: value for key, value in self.relevant_params(registry).items() if key not in others
        }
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


def ungrouped(registry: Registry) -> str:
    """The name of the strategy that leaves every item alone."""
    return registry.in_role(Strategy, Role.EACH_ITEM).name


def first_settings(component: type[Component], profile: Profile) -> list[dict[str, Any]]:
    """A component's first tries, by their full keys."""
    try:
        return [
            {f"{component.name}.{parameter}": value for parameter, value in settings.items()}
            for settings in component.first_tries(profile) or [{}]
        ]
    except Exception as error:  # A stranger's code can fail in any way.
        raise LtlabError(
            f"The first_tries of {component.name!r} failed: {type(error).__name__}: {error}"
        ) from None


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
