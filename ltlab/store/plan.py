"""What a round decides before its first trial. It is stored, so a resumed study keeps it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ltlab.contract.params import Choice, Range, Search, Several
from ltlab.engine.candidate import Candidate

DEFAULT_TRIALS = 100
Space = dict[str, Search]


@dataclass(frozen=True)
class Plan:
    fixed: dict[str, Any]
    space: Space
    """Each searched parameter, and `strategy` and `learner`."""
    planned: list[Candidate]
    """Tried first and in order: the starting candidates, or the whole grid."""
    closing: list[str]
    """The learners that run once at the end, on the best grouping."""
    sampler: str

    @property
    def default_budget(self) -> int:
        return len(self.planned) + len(self.closing) if self.sampler == "grid" else DEFAULT_TRIALS

    def capped(self, budget: int) -> int:
        """The part of a budget that can be spent: a grid has only so many cells."""
        return min(budget, self.default_budget) if self.sampler == "grid" else budget

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Plan":
        space = {key: _search(fields) for key, fields in stored["space"].items()}
        planned = [Candidate(**candidate) for candidate in stored["planned"]]
        return cls(**{**stored, "space": space, "planned": planned})


def _search(fields: Mapping[str, Any]) -> Search:
    if "values" in fields:
        return Choice(tuple(fields["values"]))
    if "each" in fields:
        return Several(Range(**fields["each"]), fields["count"], fields["ordered"])
    return Range(**fields)
