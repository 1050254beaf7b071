"""A task, the splits of a data set and the components: all that it takes to score a candidate."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ltlab.data import Ratings
from ltlab.engine.candidate import Candidate
from ltlab.engine.registry import Registry
from ltlab.errors import refusing_exit
from ltlab.machine import one_thread
from ltlab.settings.scoring import Protocol, Scoring
from ltlab.splits import Split, Splits, choose_protocol
from ltlab.tasks.lookup import task_of
from ltlab.tasks.task import Evaluation, Task
from ltlab.tasks.tested import Tested
from ltlab.threads import map_on_threads


class Timed(NamedTuple):
    result: Any
    seconds: float


@dataclass(frozen=True, eq=False)
class Evaluator:
    """Every candidate that goes through one sees the same splits, and shares their cache."""

    task: Task
    splits: Splits
    registry: Registry
    _tested: dict[tuple[str, ...], Tested] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        data: Ratings,
        scoring: Scoring,
        registry: Registry,
        protocol: Protocol | None = None,
        searching: bool = True,
    ) -> "Evaluator":
        """Without a `protocol`, the settings, the task and the data's times decide it.

        Unless `searching`, there are no folds or windows, and the data's test file is all there is.
        """
        task = task_of(scoring, data)
        protocol = protocol or choose_protocol(
            data,
            scoring,
            task.searches_by_time,
            task.counts_all_rows,
            searching,
            task.default_folds,
        )
        return cls(task, Splits(data, protocol), registry)

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self.task, self.splits, self.registry)

    def test(self, candidate: Candidate, split: str) -> Timed:
        """One candidate on the split of that name. This is a worker's unit of work."""
        started = time.perf_counter()
        result = self.task.test(candidate, self.splits[split], self.registry)
        return Timed(result, time.perf_counter() - started)

    def test_together(self, candidates: Sequence[Candidate], split: str) -> list[Timed]:
        """As `test`, for candidates that share work. Each is charged an equal part of the time."""
        started = time.perf_counter()
        results = self.task.test_together(candidates, self.splits[split], self.registry)
        seconds = (time.perf_counter() - started) / len(results)
        return [Timed(result, seconds) for result in results]

    def joined(
        self, candidate: Candidate, splits: Sequence[Split], timed: Sequence[Timed]
    ) -> Evaluation:
        """What `test` gave for each of the splits, as one evaluation."""
        if (names := tuple(split.name for split in splits)) not in self._tested:
            self._tested[names] = Tested(splits)
        results, seconds = [one.result for one in timed], sum(one.seconds for one in timed)
        return self.task.evaluation(
            self.task, self.splits, self.registry, candidate, self._tested[names], results, seconds
        )

    def evaluate(
        self, candidate: Candidate, splits: Sequence[Split] | None = None, jobs: int = 1
    ) -> Evaluation:
        """Score in this process, by default on the search's splits.

        Splits run on threads: kernels release the interpreter lock, and processes take longer to
        start than most candidates take to run.
        """
        splits = splits or self.splits.search
        started = time.perf_counter()
        with one_thread(), refusing_exit():
            timed = map_on_threads(lambda split: self.test(candidate, split.name), splits, jobs)
        evaluation = self.joined(candidate, splits, timed)
        evaluation.seconds = time.perf_counter() - started
        return evaluation
