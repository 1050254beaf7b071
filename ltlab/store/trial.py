"""What the store keeps of a trial. It is complete without the plugins that made it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Origin(StrEnum):
    """Why a candidate was tried."""

    PLANNED = "planned"
    SAMPLED = "sampled"
    CLOSING = "closing"
    SELECTION = "selection"
    """A rule needed it to choose the practical best. It does not count against the budget."""


class Status(StrEnum):
    RUNNING = "running"
    """Never stored: a trial enters the record when it ends."""
    FINISHED = "finished"
    FAILED = "failed"


@dataclass(frozen=True)
class Trial:
    number: int
    origin: Origin
    label: str
    strategy: str
    learner: str
    params: dict[str, Any]
    key: str
    """Equal for trials that are the same candidate."""
    model_key: str
    """Equal for trials with the same learner, learner parameters and features."""
    twin_key: str
    """The `key` of the same model with every item alone."""
    strategy_role: str | None
    """None if the strategy has no role, or the learner ignores the grouping."""
    learner_role: str | None
    uses_grouping: bool
    maximise: bool = False
    """Whether a higher score is the better."""
    status: Status = Status.RUNNING
    score: float | None = None
    """The study's objective, if the trial finished."""
    metrics: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    reused: int | None = None
    """The earlier trial whose result this one shares."""
    started: float = 0.0
    ended: float = 0.0
    run_id: str | None = None
    """Its run in MLflow. This comes from the round's links, and is no part of the record."""

    @property
    def loss(self) -> float:
        """The score of a finished trial, with the sign that makes lower the better."""
        assert self.score is not None
        return -self.score if self.maximise else self.score

    @property
    def groups_items(self) -> bool:
        return self.key != self.twin_key

    @property
    def family(self) -> str:
        """The name under which the trial competes: usually its strategy's.

        It is the learner's if that ignores the grouping or has a role, as the baseline has.
        """
        return self.strategy if self.uses_grouping and not self.learner_role else self.learner

    def strategy_setting(self, name: str) -> Any:
        """A parameter such as `alpha` of the trial's own strategy, if it has one in use."""
        return self.params.get(f"{self.strategy}.{name}") if self.uses_grouping else None

    def summary(self) -> dict[str, Any]:
        shown = ("number", "label", "strategy", "learner", "params", "score", "run_id")
        metrics = {key: value for key, value in self.metrics.items() if "bucket." not in key}
        more = {
            "status": str(self.status),
            "origin": str(self.origin),
            "error": self.error,
            "reused": self.reused,
        }
        return {name: getattr(self, name) for name in shown} | more | {"metrics": metrics}


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """The finished trials, best first; the earlier trial wins a tie."""
    finished = (trial for trial in trials if trial.status == Status.FINISHED)
    return sorted(finished, key=lambda trial: (trial.loss, trial.number))


def without_closing(trials: Sequence[Trial]) -> list[Trial]:
    """The finished trials, best first, without those of the closing learners."""
    closing = {trial.learner for trial in trials if trial.origin == Origin.CLOSING}
    closing -= {one.learner for one in trials if one.origin in (Origin.PLANNED, Origin.SAMPLED)}
    return [t for t in ranked(trials) if t.origin != Origin.CLOSING and t.learner not in closing]


def contests(trials: Sequence[Trial]) -> list[list[Trial]]:
    """The lists of trials within which a choice is made, each best first.

    The first has all finished trials. If closing learners ran, a second has the others.
    """
    finished, own = ranked(trials), without_closing(trials)
    return [finished, own] if 0 < len(own) < len(finished) else [finished]


def twin_of(trial: Trial, trials: Iterable[Trial]) -> Trial | None:
    """The same model with every item alone, if the search tried it."""
    return next((one for one in ranked(trials) if one.key == trial.twin_key), None)


def baseline_of(trials: Iterable[Trial]) -> Trial | None:
    """The best trial of the baseline, which any model should beat."""
    return next((one for one in ranked(trials) if one.learner_role == "baseline"), None)


def leaderboard(trials: Iterable[Trial]) -> list[Trial]:
    """The finished trials, best first. One that ignores grouping is not repeated per strategy."""
    return [one for one in ranked(trials) if one.uses_grouping or one.reused is None]


def leaders(trials: Iterable[Trial]) -> list[Trial]:
    """The best trial of each family, best first."""
    return ranked({trial.family: trial for trial in reversed(ranked(trials))}.values())
