"""What each study of a benchmark scored on its holdout."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ltlab.benchmark.runs import Run
from ltlab.store import Record
from ltlab.store.outcome import Finalist
from ltlab.study.holdout import TERMS
from ltlab.tasks.measures import measures_of


@dataclass(frozen=True)
class Result:
    run: Run
    record: Record

    @property
    def measures(self) -> tuple[str, str]:
        """The measure that the method was tuned for, and its counterpart in the tail."""
        config = self.record.config
        return measures_of(config.task).with_tail(str(config.objective))

    @cached_property
    def finalist(self) -> Finalist | None:
        """The best trial, or under a stated rule the practical best. None if all failed."""
        outcome = self.record.outcome
        role = "practical_best" if self.run.config.rule else "best"
        return outcome.holdout.finalist(role) if outcome and outcome.holdout else None

    def score(self, measure: str) -> float | None:
        return self.finalist.metrics.get(measure) if self.finalist else None

    def terms(self, measure: str) -> pd.DataFrame:
        """The holdout's rows, users or items, with the values that the measure is the mean of."""
        assert self.finalist
        return self.record.results(self.finalist, unit=TERMS[self.measures.index(measure)])

    @cached_property
    def row(self) -> dict[str, Any]:
        """The study's row in `Benchmark.results`."""
        run, finalist, trials = self.run, self.finalist, self.record.trials()
        errors = [trial.error for trial in trials if trial.error]
        failures = (f"{trial.label}: {trial.error}" for trial in trials if trial.error)
        chosen = trials[finalist.trial] if finalist and finalist.trial is not None else None
        metrics = finalist.metrics if finalist else {}
        return {
            "data": run.data,
            "seed": run.seed,
            "method": run.method,
            "trials": len(trials),
            "budget": self.record.state.budget,
            "failed": len(errors),
            "first_failure": next(failures, None),
            "timed_out": self.record.state.timed_out,
            "seconds": sum(one.metrics.get("seconds", 0.0) for one in trials if one.reused is None),
            "split": self.record.setup.protocol.holdout,
            "study": run.study,
            "chosen": chosen and chosen.label,
            "params": chosen and chosen.params,
            "error": finalist.error if finalist else next(iter(errors), "It has no holdout."),
        } | {key: value for key, value in metrics.items() if not key.startswith("bucket.")}
