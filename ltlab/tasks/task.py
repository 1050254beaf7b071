"""The three things that a task provides. Searching, storing and logging are alike for every task.

A `Task` tests a candidate on a split, an `Evaluation` sums up those tests, and a `Judge` chooses
among the stored trials.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ltlab.contract.cache import Cache
from ltlab.contract.component import Component, Role
from ltlab.contract.params import Profile
from ltlab.data import Ratings
from ltlab.engine.candidate import Candidate, ungrouped
from ltlab.engine.registry import Registry
from ltlab.settings.scoring import Scoring
from ltlab.splits import Split, Splits
from ltlab.store import Record, Trial
from ltlab.store.outcome import Comparison, Verdict
from ltlab.tasks.measures import Measures, measures_of
from ltlab.tasks.scope import Scope
from ltlab.tasks.tested import Tested

LIST_LENGTH = 10
COLUMN_CACHE_BYTES = 384 << 20
"""A judge caches results, because a grid's thousands of tests read the same few columns."""


@dataclass(eq=False, repr=False)
class Evaluation(ABC):
    """A candidate's results on the test rows of one or more splits."""

    task: "Task"
    splits: Splits
    registry: Registry
    candidate: Candidate
    tested: Tested
    results: Sequence[Any]
    """What `Task.test` gave for each split."""
    seconds: float
    baseline: "Evaluation | None" = field(default=None, init=False)
    """The baseline's evaluation on the same rows. Only `ltlab.evaluate` fills it in."""

    def __post_init__(self) -> None:  # noqa: B027
        """A task may refuse results that leave nothing to measure."""

    def __repr__(self) -> str:
        headline = self.task.measures.headline
        score = f"{headline} {self.metrics[headline]:.4f}"
        return f"<Evaluation of {self.label}: {score}, {self.split} split>"

    @property
    def label(self) -> str:
        return self.candidate.label(self.registry)

    @property
    def split(self) -> str:
        """How the rows were split: `random`, `time`, `last` or `given`."""
        return self.splits.protocol.split

    @property
    @abstractmethod
    def metrics(self) -> dict[str, float]:
        """The task's measures, with `cost`, `groups`, `head_items` and `seconds`."""

    @property
    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """What the record keeps: results for the `items`, and for the `users` if tests pair those.

        The items' table has the columns of `Tested.items`, and `grouped`: whether the strategy had
        the item outside its head in any split.
        """

    @property
    @abstractmethod
    def predictions(self) -> pd.DataFrame:
        """What the candidate answered, in the user's own ids."""

    @abstractmethod
    def terms(self, measure: str) -> pd.DataFrame:
        """The values that a measure is the mean of, as the columns `user`, `item` and `value`.

        `measure` is an objective, or its counterpart in the tail. A value that belongs to a whole
        user, or a whole item, has that id in both columns.
        """

    @abstractmethod
    def minus(self, other: Any) -> dict[str, Comparison]:
        """Paired tests against another evaluation of the same rows, overall and in the tail."""


class Judge(ABC):
    """Tests and chooses among the trials of one round. It needs only the record."""

    guides_search: ClassVar[bool] = False
    """Whether the search's last trials start from the practical best so far."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.measures = measures_of(record.config.task)
        self.measure = self.measures.tested(str(record.config.objective))
        self._columns = Cache(COLUMN_CACHE_BYTES)

    def column(self, trial: Trial, name: str, unit: str | None = None) -> np.ndarray:
        """One column of a trial's results by `items` or by `users`; by default, the task's unit."""
        unit = unit or self.measures.unit
        return self._columns.get(
            (self.record.results_path(trial, unit), name),
            lambda: self.record.results(trial, [name], unit)[name].to_numpy(),
        )

    @abstractmethod
    def compare(self, first: Trial, second: Trial, measure: str | None = None) -> Comparison:
        """A paired test of the first trial minus the second, over the task's unit."""

    def minus(self, first: Trial, second: Trial) -> dict[str, Comparison]:
        """Paired tests of the first trial minus the second, keyed by the measure."""
        name = self.measures.mean_tested(str(self.record.config.objective))
        return {name: self.compare(first, second)}

    @abstractmethod
    def verdicts(self, entrants: Sequence[Trial]) -> dict[str, Verdict]:
        """Each rule's practical best. `entrants` are finished trials, best first."""

    def missing(
        self, trials: Sequence[Trial], registry: Registry, profile: Profile
    ) -> Candidate | None:
        """A candidate that the search did not try, and that a rule needs for its comparison."""
        return None

    def frontier(self, entrants: Sequence[Trial]) -> list[Trial]:
        """Further trials to score on the holdout, to show what more tail costs in accuracy."""
        return []


class Task(ABC):
    """How a candidate is fitted, tested and judged. Workers get a copy."""

    name: ClassVar[str]
    kind: ClassVar[type[Component]]
    """The kind of component that a candidate's `learner` names."""
    default_learner: ClassVar[str]
    """The learner or ranker of an evaluation, or a benchmark, that names none."""
    default_folds: ClassVar[int] = 10
    searches_by_time: ClassVar[bool]
    """Whether data with times is searched on rolling windows by default."""
    counts_all_rows: ClassVar[bool]
    """Whether the tail of a random split counts the held-out rows too."""
    makes_lists: ClassVar[bool] = False
    """Whether it tests top-N lists. If not, a study with `top_n` scores lists separately."""
    pools_ratings: ClassVar[bool] = False
    """Whether a group's ratings train one model, so that item results have `group_ratings`."""
    times_each_fit: ClassVar[bool] = False
    """Whether a trial's seconds are those of its own fits, and not mostly of cached ones."""
    ignores: ClassVar[tuple[str, ...]] = ()
    """Parameters that have no effect in this task, and so are not searched."""
    judge: ClassVar[type[Judge]]
    evaluation: ClassVar[type[Evaluation]]

    def __init__(self, scoring: Scoring) -> None:
        self.scoring = scoring

    @property
    def measures(self) -> Measures:
        return measures_of(self.name)

    @property
    def list_length(self) -> int:
        return self.scoring.top_n or LIST_LENGTH

    def check(self, data: Ratings) -> None:  # noqa: B027
        """Refuse data or settings that do not suit the task."""

    def fixed(self, splits: Splits) -> dict[str, Any]:
        """Parameters that follow from how the data is split, unless the user sets them."""
        return {}

    def study_defaults(self, splits: Splits) -> dict[str, Any]:
        """Values for the settings that a study leaves as None."""
        return {}

    def default_trials(self, splits: Splits) -> int | None:
        """A sampled study's budget for this data. None means the usual one."""
        return None

    def shared_work(self, candidate: Candidate, registry: Registry) -> object:
        """A key that is equal for candidates that are quicker to test together."""
        return candidate.key(registry)

    def test_together(
        self, candidates: Sequence[Candidate], split: Split, registry: Registry
    ) -> list[Any]:
        return [self.test(candidate, split, registry) for candidate in candidates]

    def baseline(self, registry: Registry, fixed: Mapping[str, Any]) -> Candidate:
        """The baseline: the simplest alternative, which every result is compared with."""
        simplest = registry.in_role(self.kind, Role.BASELINE)
        return Candidate.resolve(registry, ungrouped(registry), simplest.name, fixed)

    @abstractmethod
    def starting_candidates(self, scope: Scope) -> list[Candidate]:
        """The candidates that a study tries before it samples any, the most important first."""

    @abstractmethod
    def test(self, candidate: Candidate, split: Split, registry: Registry) -> Any:
        """Fit on the split's training rows and answer for its test rows."""
