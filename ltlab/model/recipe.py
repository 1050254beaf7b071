"""All that it takes, apart from the data, to fit a model again exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ltlab.contract.component import Component
from ltlab.contract.learner import Learner
from ltlab.contract.ranker import Ranker
from ltlab.engine.building import Builder
from ltlab.engine.candidate import Candidate
from ltlab.engine.registry import Kind, Registry

PREDICTIONS, LISTS = "predictions", "lists"
"""The two parts of a model. One that was made for ranking has only the second."""


@dataclass(frozen=True)
class Recipe:
    candidates: dict[str, Candidate]
    """What fits each part."""
    seed: int
    growth: float
    """How many times a searched fold's rows the data has. Alpha and tier bounds grow by it."""
    tail_limit: int
    keeps_seen: bool = False
    time_unit: str | None = None
    """What a time that is a number counts, as in the training data."""
    time_column: str | None = None
    """The training data's name for the time, which pairs and histories may use too."""

    @property
    def times(self) -> dict[str, Any]:
        """The options with which `read_pairs` reads times as in training."""
        return {"time_unit": self.time_unit, "time_column": self.time_column}

    def learner(self, registry: Registry) -> Learner:
        return self._build(PREDICTIONS, Learner, registry)

    def ranker(self, registry: Registry) -> Ranker:
        return self._build(LISTS, Ranker, registry)

    def component_names(self, registry: Registry) -> set[str]:
        """The name of every component that fitting builds, those inside others included."""
        built = [one for made in self.candidates.values() for one in made.components(registry)]
        return {one.name for component in built for one in _with_members(component)}

    def _build(self, part: str, kind: type[Kind], registry: Registry) -> Kind:
        """A part's learner or ranker alone: a fitted model no longer needs its strategy."""
        candidate = self.candidates[part]
        found = registry.find(kind, candidate.learner)
        return Builder(registry, candidate.params, growth=self.growth, ranking=part == LISTS).build(
            found
        )


def _with_members(component: Component) -> Iterator[Component]:
    yield component
    for _, value in component:
        for member in value if isinstance(value, tuple) else (value,):
            if isinstance(member, Component):
                yield from _with_members(member)
