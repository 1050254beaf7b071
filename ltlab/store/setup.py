"""What a round fixes at its start, and the little that changes as it runs."""

from dataclasses import dataclass, field, replace
from typing import Any

from ltlab.secrets import redact
from ltlab.settings.scoring import Protocol
from ltlab.settings.study import StudyConfig
from ltlab.store.outcome import Outcome


@dataclass(frozen=True)
class Servers:
    """Where a study is logged. None is the store's own database."""

    tracking: str | None = None
    optuna: str | None = None
    upload_model: bool = False
    """Whether a tracking server may have the model, and all else about individual users."""

    def redacted(self) -> "Servers":
        tracking, optuna = (url and redact(url) for url in (self.tracking, self.optuna))
        return replace(self, tracking=tracking, optuna=optuna)


@dataclass(frozen=True)
class DataFacts:
    fingerprint: str
    ratings: int
    users: int
    items: int
    origin: dict[str, Any]
    notes: list[str]
    """How the data was read, in words."""


@dataclass(frozen=True)
class Setup:
    name: str
    id: str
    """The same in every round of a study."""
    created: str
    config: StudyConfig
    """The user's settings, with `task`, `objective` and `rule` filled in."""
    protocol: Protocol
    servers: Servers
    """The addresses, with their passwords masked."""
    data: DataFacts
    fold_ratings: float
    """The mean number of training rows in the search's splits."""
    tail_limit: int
    versions: dict[str, str]
    first_budget: int | None = None
    """The budget before any `resume` extended it."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """Each component's own line about itself, to explain its name without its plugin."""

    @property
    def notes(self) -> list[str]:
        """How the data was read and split."""
        return [*self.data.notes, self.protocol.in_words()]


@dataclass(frozen=True)
class State:
    budget: int
    finished: bool = False
    timed_out: bool = False
    trials: int = 0
    """How many trials the outcome rests on, so that losing the last one's file is noticed."""
    outcome: Outcome | None = None
    """None until the search ends, and also then if every trial failed."""
