"""Running a study from wherever it stands to its outcome."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from typing import Any

from ltlab.evaluation import Buckets, Candidate, Evaluation, Experiment
from ltlab.plugin import Role, Strategy
from ltlab.search.plan import Plan, first_settings
from ltlab.search.proposals import Proposer, candidate_of, describe
from ltlab.search.sampling import OptunaLog
from ltlab.search.space import within
from ltlab.store import Ledger, Origin, Trial
from ltlab.store.trial import ranked
from ltlab.study import holdout, selection
from ltlab.study.config import StudyConfig
from ltlab.study.update import what_moved
from ltlab.tracking.runs import Tracker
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
    """How the data was read, and any plugin that did not load."""


@dataclass(frozen=True)
class _Running:
    trial: Trial
    folds: list[Future[Any]]


class Runner:
    """Trials end in the order of their numbers: first in the ledger, then MLflow, then Optuna."""

    def __init__(
        self,
        ledger: Ledger,
        experiment: Experiment,
        workers: Workers,
        tracker: Tracker,
        optuna_log: OptunaLog,
        progress: Callable[[Progress], None],
    ) -> None:
        self.ledger, self.experiment, self.workers = ledger, experiment, workers
        self.tracker, self.optuna_log, self.progress = tracker, optuna_log, progress
        self.registry = experiment.registry
        self.config = StudyConfig(**ledger.config)
        self.plan = Plan.from_json(ledger.setup["plan"])
        self.buckets = Buckets(experiment.data.item_counts, ledger.setup["tail_limit"])
        self.budget = ledger.state["budget"]
        self.ended = tracker.catch_up(ledger.trials())
        optuna_log.catch_up(self.ended)
        self.best = next(iter(ranked(self.ended)), None)
        self.first_with_key = {trial.key: trial.number for trial in reversed(self.ended)}

    def search(self, deadline: float | None) -> bool:
        """Spend the budget. Returns False if the deadline came first."""
        proposer = Proposer(self.plan, self.config, self.registry, self.budget)
        running: deque[_Running] = deque()
        while True:
            self.announce("Searching")
            while len(running) < max(self.config.batch, FEWEST_IN_FLIGHT):
                proposal = proposer.propose(self.ended, [entry.trial for entry in running])
                if not isinstance(proposal, Trial):
                    break
                running.append(self._start(proposal))
            if not running:
                return True
            # A study needs one finished trial to have a result at all.
            if deadline is not None and self.best:
                left = deadline - time.monotonic()
                if left <= 0 or wait(running[0].folds, left).not_done:
                    self.workers.abandon()
                    for entry in running:
                        if entry.trial.reused is None:
                            del self.first_with_key[entry.trial.key]
                    return False
            self._end(running.popleft())

    def conclude(self) -> dict[str, Any] | None:
        """Choose, and score the choices on the holdout. None if every trial failed."""
        if self.best is None:
            return None
        self.announce("Choosing")
        while rival := self._missing_rival():
            self._end(
                self._start(describe(rival, self.registry, len(self.ended), Origin.SELECTION))
            )
        outcome = selection.select(self.ledger, self.ended)

        self.announce("Scoring the holdout")
        entrants = holdout.finalists(self.ended, outcome, self.registry, self.plan.fixed)
        context = (entrants, self.experiment, self.buckets, self.workers)
        return outcome | {
            "holdout": holdout.holdout_scores(*context),
            "top_n": self.config.top_n and holdout.top_n_scores(*context, self.config.top_n),
            "moved": what_moved(self.ledger, self.ended),
        }

    def announce(self, stage: str) -> None:
        done, notes = len(self.ended), self.ledger.setup["data"]["notes"] + self.registry.problems
        self.progress(Progress(stage, done, max(self.budget, done), self.best, notes))

    def _start(self, trial: Trial) -> _Running:
        trial = replace(trial, started=time.time())
        first = self.first_with_key.setdefault(trial.key, trial.number)
        if first != trial.number:
            return _Running(replace(trial, reused=first), [])
        candidate = candidate_of(trial)
        folds = [
            # With one fold to each trial, it is the trials that spread over the workers.
            self.workers.submit(
                number if len(self.experiment.fold_numbers) > 1 else trial.number,
                Experiment.run,
                candidate,
                number,
            )
            for number in self.experiment.fold_numbers
        ]
        return _Running(trial, folds)

    def _end(self, entry: _Running) -> None:
        trial, item_errors = entry.trial, None
        if trial.reused is not None:
            first = self.ended[trial.reused]
            trial = replace(trial, score=first.score, metrics=first.metrics, error=first.error)
        else:
            try:
                evaluation = self._collect(entry)
            except TaskFailed as failure:
                trial = replace(trial, error=str(failure))
            else:
                metrics, item_errors = evaluation.metrics, evaluation.item_errors
                trial = replace(trial, score=metrics[self.config.objective], metrics=metrics)
        trial = replace(trial, ended=time.time())
        self.ledger.save_trial(trial, item_errors)
        trial = self.tracker.log_trial(trial)
        self.optuna_log.add(trial)
        self.ended.append(trial)
        self.best = next(iter(ranked([trial, self.best or trial])), None)

    def _collect(self, entry: _Running) -> Evaluation:
        results = []
        for future in entry.folds:
            if isinstance(reply := future.result(), Exception):
                for other in entry.folds:
                    other.cancel()
                raise reply
            results.append(reply)
        seconds = sum(result.seconds for result in results)
        return Evaluation(
            self.experiment, candidate_of(entry.trial), results, self.buckets, seconds
        )

    def _missing_rival(self) -> Candidate | None:
        """The clustered tail that the paper's rule needs, if the study has not tried one."""
        for best, *_ in selection.contests(self.ended):
            if not selection.clusters_everything(best) or selection.paper_rival(best, self.ended):
                continue
            groupings = [
                (tail.strategy, candidate_of(tail).grouping_params(self.registry))
                for tail in selection.clustered_tails(self.ended)[:1]
            ] + [
                (strategy.name, settings)
                for strategy in self.registry.with_role(Strategy, Role.CLUSTERED_TAIL)[:1]
                for settings in first_settings(strategy, self.experiment.profile)[:1]
            ]
            for strategy_name, settings in groupings[:1]:
                asked = {
                    key: within(self.plan.space.get(key), one) for key, one in settings.items()
                }
                params = best.params | asked | self.plan.fixed
                rival = Candidate.resolve(self.registry, strategy_name, best.learner, params)
                if rival.key(self.registry) not in self.first_with_key:
                    return rival
        return None
