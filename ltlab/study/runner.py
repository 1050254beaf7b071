"""Running a study from wherever it stands to its outcome."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ltlab.data import summary_lines
from ltlab.engine.candidate import Candidate
from ltlab.errors import LtlabError
from ltlab.search.proposals import Proposer, describe
from ltlab.search.warm_start import what_moved
from ltlab.store import Origin, Record, Status, Trial
from ltlab.store.outcome import Outcome
from ltlab.store.trial import ranked
from ltlab.study import holdout
from ltlab.study.choosing import choose
from ltlab.tasks.evaluator import Evaluator
from ltlab.tasks.task import Evaluation
from ltlab.workers.pool import Workers
from ltlab.workers.worker import TaskFailed

FEWEST_IN_FLIGHT = 12
"""Planned trials do not wait for results, so this many are queued to keep the workers busy."""


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    best: Trial | None
    notes: list[str]
    """How the data was read and split, and any plugin that did not load."""
    detail: str = ""
    """How far a stage after the search has come."""


@dataclass(frozen=True)
class _Running:
    trial: Trial
    splits: list[Future[Any]]


class Runner:
    """Trials end in the order of their numbers. Each is recorded, and then given to `mirror`."""

    def __init__(
        self,
        record: Record,
        evaluator: Evaluator,
        workers: Workers,
        mirror: Callable[[Trial], None],
        progress: Callable[[Progress], None],
    ) -> None:
        self.record, self.evaluator, self.workers = record, evaluator, workers
        self.mirror, self.progress = mirror, progress
        self.registry, self.config = evaluator.registry, record.config
        read, split = summary_lines(evaluator.splits.data), record.setup.protocol.in_words()
        self.notes = [*read, split, *self.registry.problems]
        self.budget = record.state.budget
        self.ended = record.trials()
        self.best = next(iter(ranked(self.ended)), None)
        self.first_with_key = {trial.key: trial.number for trial in reversed(self.ended)}
        self._judge = evaluator.task.judge(record)
        self._proposer = Proposer(record.plan, self.config, self.registry, self.budget, self._judge)
        self._running: deque[_Running] = deque()

    def start_trials(self) -> None:
        """Hand the workers as many trials as can be proposed from the results so far."""
        running = self._running
        while len(running) < max(self.config.batch, FEWEST_IN_FLIGHT):
            proposal = self._proposer.propose(self.ended, [entry.trial for entry in running])
            if not isinstance(proposal, Trial):
                break
            running.append(self._start(proposal))

    def search(self, deadline: float | None) -> bool:
        """Spend the budget. Returns False if the deadline came first."""
        running = self._running
        while True:
            self.announce("Searching")
            self.start_trials()
            if not running:
                return True
            # A study needs one finished trial to have a result at all.
            if deadline is not None and self.best:
                left = deadline - time.monotonic()
                if left <= 0 or wait(running[0].splits, left).not_done:
                    self.workers.abandon()
                    for entry in running:
                        if entry.trial.reused is None:
                            del self.first_with_key[entry.trial.key]
                    return False
            self._end(running.popleft())

    def conclude(self) -> Outcome | None:
        """Choose, and score the choices on the holdout. None if every trial failed."""
        if self.best is None:
            return None
        self.announce("Choosing")
        evaluator, judge = self.evaluator, self._judge
        alone, profile = bool(self.config.benchmark), evaluator.splits.profile
        while not alone and (rival := judge.missing(self.ended, self.registry, profile)):
            trial = describe(rival, self.registry, len(self.ended), Origin.SELECTION)
            self._end(self._start(trial))
        outcome = choose(judge, self.ended)

        contests = {"": outcome, "grouped_": outcome.grouped}
        entrants = holdout.finalists(self.ended, contests, evaluator, self.record.plan.fixed)
        frontier = holdout.frontier_entrants([] if alone else judge.frontier(ranked(self.ended)))
        return replace(
            outcome,
            holdout=holdout.score_holdout(
                entrants,
                frontier,
                evaluator,
                self.workers,
                self.record,
                partial(self.announce, "Scoring the holdout"),
            ),
            top_n=holdout.score_lists(
                evaluator, self.workers, partial(self.announce, "Scoring the lists")
            ),
            moved=what_moved(self.record, self.ended),
        )

    def announce(self, stage: str, detail: str = "") -> None:
        done = len(self.ended)
        self.progress(Progress(stage, done, max(self.budget, done), self.best, self.notes, detail))

    def _start(self, trial: Trial) -> _Running:
        trial = replace(trial, started=time.time(), maximise=self.evaluator.task.measures.maximise)
        first = self.first_with_key.setdefault(trial.key, trial.number)
        if first != trial.number:
            return _Running(replace(trial, reused=first), [])
        splits = self.evaluator.splits.search
        futures = [
            # With one split to each trial, it is the trials that spread over the workers.
            self.workers.submit(
                split.number if len(splits) > 1 else trial.number,
                Evaluator.test,
                Candidate.of(trial),
                split.name,
            )
            for split in splits
        ]
        return _Running(trial, futures)

    def _end(self, entry: _Running) -> None:
        trial, tables = entry.trial, None
        if trial.reused is not None:
            first = self.ended[trial.reused]
            result = {key: getattr(first, key) for key in ("status", "score", "metrics", "error")}
            trial = replace(trial, **result)
        else:
            try:
                evaluation = self._collect(entry)
            except TaskFailed as failure:
                trial = replace(trial, status=Status.FAILED, error=str(failure))
            else:
                metrics, tables = evaluation.metrics, evaluation.tables
                score = metrics[str(self.config.objective)]
                trial = replace(trial, status=Status.FINISHED, score=score, metrics=metrics)
        trial = replace(trial, ended=time.time())
        self.record.save_trial(trial, tables)
        self.mirror(trial)
        self.ended.append(trial)
        self.best = next(iter(ranked([trial, self.best or trial])), None)

    def _collect(self, entry: _Running) -> Evaluation:
        replies = []
        for future in entry.splits:
            if isinstance(reply := future.result(), Exception):
                for other in entry.splits:
                    other.cancel()
                raise reply
            replies.append(reply)
        splits = self.evaluator.splits.search
        try:
            return self.evaluator.joined(Candidate.of(entry.trial), splits, replies)
        except LtlabError as error:
            raise TaskFailed(str(error)) from None
