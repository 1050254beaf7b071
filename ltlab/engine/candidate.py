"""A candidate: one strategy, one learner or ranker, and all their parameters."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from ltlab.contract.component import Component, Role
from ltlab.contract.fold import Components, Fold
from ltlab.contract.grouping import Strategy
from ltlab.contract.learner import Learner
from ltlab.contract.params import Parameters, Profile
from ltlab.contract.ranker import Ranker
from ltlab.contract.variables import Features
from ltlab.engine.building import Builder, Chooser, keep_default
from ltlab.engine.lists import Lists, Recommender, as_ranked, fit_recommender
from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError
from ltlab.splits import Training


class Parts(NamedTuple):
    strategy: Strategy
    learner: Learner
    features: Features


class RankingParts(NamedTuple):
    strategy: Strategy
    ranker: Ranker
    lists: Lists
    features: Features


class StoredTrial(Protocol):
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
    """In a ranking, the ranker."""
    params: Mapping[str, Any]
    """Every parameter that the components read, by keys such as `ct.alpha`."""

    @classmethod
    def of(cls, trial: StoredTrial) -> "Candidate":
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
        ranking = is_ranker(registry, learner)
        builder = Builder(registry, settings or {}, choose, ranking=ranking)
        (_build_ranking if ranking else _build)(builder, registry, strategy, learner)
        return cls(strategy, learner, json.loads(json.dumps(builder.params)))

    def build(self, registry: Registry, growth: float = 1.0) -> Parts:
        """The components, for a training set `growth` times the size of a fold's."""
        builder = Builder(registry, self.params, growth=growth)
        return _build(builder, registry, self.strategy, self.learner)

    def prepare(self, training: Training, registry: Registry) -> tuple[Fold, Parts]:
        """Build a rating candidate's components, and the fold that they are fitted to."""
        parts = self.build(registry, training.growth)
        return replace(training.fold(registry), features=parts.features), parts

    def ranking_parts(self, registry: Components, growth: float = 1.0) -> RankingParts:
        builder = Builder(registry, self.params, growth=growth, ranking=True)
        return _build_ranking(builder, registry, self.strategy, self.learner)

    def ranking_fold(self, training: Training, registry: Registry) -> Fold:
        """The training rows as this candidate's ranker and strategy see them."""
        parts = self.ranking_parts(registry)
        return as_ranked(replace(training.fold(registry), features=parts.features), parts.lists)

    def recommender(
        self, training: Training, registry: Registry, keeps_seen: bool = False
    ) -> Recommender:
        """Fit a ranking candidate. The search, the holdout and the model all do it this way."""
        strategy, ranker, lists, _ = self.ranking_parts(registry, training.growth)
        fold = self.ranking_fold(training, registry)
        return fit_recommender(fold, strategy, ranker, lists, keeps_seen)

    def for_grouping(self, training: Training, registry: Registry) -> tuple[Fold, Strategy]:
        """The fold and the strategy that group the items, in either task."""
        if is_ranker(registry, self.learner):
            strategy = self.ranking_parts(registry, training.growth).strategy
            return self.ranking_fold(training, registry), strategy
        fold, parts = self.prepare(training, registry)
        return fold, parts.strategy

    def components(self, registry: Registry) -> tuple[Strategy, Learner | Ranker]:
        ranking = is_ranker(registry, self.learner)
        return self.ranking_parts(registry)[:2] if ranking else self.build(registry)[:2]

    def twin(self, registry: Registry) -> "Candidate":
        """The same model with every item alone, against which the grouping's gain is measured."""
        return Candidate.resolve(registry, ungrouped(registry), self.learner, self.params)

    def relevant_params(self, registry: Registry) -> dict[str, Any]:
        """`learner`, `strategy` and the parameters, without whatever the learner ignores."""
        if is_ranker(registry, self.learner):
            if not self.components(registry)[1].ignores_grouping:
                return {"learner": self.learner, "strategy": self.strategy} | dict(self.params)
            return {"learner": self.learner} | dict(self.twin(registry).params)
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
        """A text that is equal for candidates that differ only in what their learner ignores."""
        return json.dumps(self.relevant_params(registry), sort_keys=True)

    def grouping_params(self, registry: Registry, growth: float = 1.0) -> dict[str, Any]:
        """The parameters of the strategy, and of the components that it names."""
        builder = Builder(registry, self.params, growth=growth)
        builder.build(registry.find(Strategy, self.strategy))
        return builder.params

    def model_key(self, registry: Registry) -> str:
        """A text that is equal for candidates that differ only in their grouping."""
        others = {"strategy", "lists.borrow", *self.grouping_params(registry)}
        model = {
            key: value for key, value in self.relevant_params(registry).items() if key not in others
        }
        return json.dumps(model, sort_keys=True)

    def label(self, registry: Registry) -> str:
        """A short name, such as `ct alpha=110 clusters=1 + linear crossfit`."""
        strategy, model = self.components(registry)
        learner = [self.learner, *_label_words(model)]
        if isinstance(model, Ranker):
            *_, lists, features = self.ranking_parts(registry)
            learner += _label_words(lists.model_copy(update={"times": True})) + _label_words(
                features
            )
        elif not model.ignores_variables:
            learner += _label_words(self.build(registry).features)
        if model.ignores_grouping:
            return " ".join(learner)
        return " ".join([self.strategy, *_label_words(strategy), "+", *learner])


def is_ranker(registry: Registry, name: str) -> bool:
    return any(ranker.name == name for ranker in registry.all(Ranker))


def ungrouped(registry: Registry) -> str:
    """The name of the strategy that leaves every item alone."""
    return registry.in_role(Strategy, Role.EACH_ITEM).name


def first_settings(component: type[Component], profile: Profile) -> list[dict[str, Any]]:
    """A component's first tries, by their full keys."""
    try:
        return [
            {key if "." in key else f"{component.name}.{key}": one for key, one in settings.items()}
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


def _build_ranking(
    builder: Builder, registry: Components, strategy: str, ranker: str
) -> RankingParts:
    """Build a ranking candidate's components. Of `Features`, it reads only `side`."""
    grouping = builder.build(registry.find(Strategy, strategy))
    model = builder.build(registry.find(Ranker, ranker))
    lists, features = builder.build(Lists), Features(side=builder.value(Features, "side"))
    if grouping.role == Role.EACH_ITEM or model.ignores_grouping:
        del builder.params["lists.borrow"]
    return RankingParts(grouping, model, lists, features)


def _label_words(owner: Parameters) -> list[str]:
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
        words += [
            word for part in values if isinstance(part, Component) for word in _label_words(part)
        ]
    return words
