"""What a study searches. The study's task makes its starting candidates from this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ltlab.contract.params import Declaration, Profile, within
from ltlab.engine.candidate import Candidate
from ltlab.engine.registry import Registry
from ltlab.store.plan import Space

Settings = dict[str, Any]


@dataclass(frozen=True)
class Scope:
    registry: Registry
    profile: Profile
    strategies: dict[str, list[Settings]]
    """The settings to start each strategy with, the most promising first."""
    learners: list[type[Any]]
    """The classes of the learners, or of the rankers."""
    fixed: Settings
    space: Space
    """The choices or the range of every parameter that could be searched."""
    narrowed: Space
    """The part of `space` that the user stated."""
    is_benchmark: bool
    """A benchmark's study tunes one method, and spends no trial on any other."""

    def candidate(self, strategy: str, learner: str, settings: Mapping[str, Any]) -> Candidate:
        """A candidate with these settings, moved into the ranges that the user stated.

        The study's fixed parameters override them.
        """

        def choose(key: str, declaration: Declaration, default: Any) -> Any:
            return within(self.narrowed.get(key), settings.get(key, default))

        return Candidate.resolve(self.registry, strategy, learner, self.fixed, choose)
