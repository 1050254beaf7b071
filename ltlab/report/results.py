"""A stored study's results, read once for all the sections of its report."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from ltlab.arrays import Bools, Floats
from ltlab.data import Ratings
from ltlab.plugin import Registry, Role
from ltlab.report.estimates import pooled
from ltlab.store import Record, Trial
from ltlab.store.outcome import Outcome
from ltlab.store.trial import baseline_of, leaders, ranked, twin_of
from ltlab.study.answer import Answer
from ltlab.study.choosing import choose
from ltlab.tasks.glossary import WORDS
from ltlab.tasks.lookup import TASKS


class ChosenAndRival(NamedTuple):
    """Per-item results of the chosen model (`ours`) and of its rival, on the same rows."""

    ours: pd.DataFrame
    theirs: pd.DataFrame | None
    rival: str
    """The rival's name: the baseline, or else the ungrouped model."""
    where: str
    """The rows, in words, such as "the holdout"."""


class StudyResults:
    def __init__(self, record: Record, registry: Registry | None = None) -> None:
        self.record = record
        self.registry = registry or Registry()
        self.task = TASKS[str(record.config.task)]
        self.judge = self.task.judge(record)
        self.measures = self.judge.measures
        self.measure = self.measures.by_popularity[0]
        """The per-item measure that figures show."""
        self.words = WORDS[str(record.config.task)]
        self.objective = str(record.config.objective)
        self.tail_limit: int = record.setup.tail_limit
        self.trials = record.trials()
        self.ranked = ranked(self.trials)
        self.leaders = leaders(self.trials)
        self.provisional = record.outcome is None
        """Whether the choices are the report's own, from the trials that have ended so far."""

    @cached_property
    def outcome(self) -> Outcome:
        return self.record.outcome or choose(self.judge, self.trials)

    @property
    def best(self) -> Trial:
        return self.trials[self.outcome.best]

    @property
    def chosen(self) -> Trial:
        return self.trials[self.outcome.practical_best]

    @cached_property
    def best_grouped(self) -> Trial | None:
        """The trial whose groups the report shows: the choice, or else the best that has groups.

        The choice is that without the closing learners, whose gain is not the grouping's.
        """
        choice = self.trials[(self.outcome.grouped or self.outcome).practical_best]
        return first(trial for trial in [choice, *self.ranked] if trial.groups_items)

    @cached_property
    def baseline(self) -> Trial | None:
        return baseline_of(self.trials)

    @cached_property
    def answer(self) -> Answer:
        return Answer(self.record, self.trials, self.outcome)

    @cached_property
    def chosen_and_rival(self) -> ChosenAndRival:
        """Their results on the holdout if the record has those by item, or else in the search."""
        holdout, results = self.outcome.holdout, self.record.results
        ours = holdout and holdout.scored("practical_best")
        if holdout and ours and self.record.results_path(ours).exists():
            theirs = holdout.scored("baseline")
            other = results(theirs) if theirs and theirs is not ours else None
            return ChosenAndRival(results(ours), other, "baseline", "the holdout")
        rival = self.baseline or twin_of(self.chosen, self.trials)
        return ChosenAndRival(
            results(self.chosen),
            results(rival) if rival and rival.key != self.chosen.key else None,
            "baseline" if self.baseline else "ungrouped model",
            self.record.setup.protocol.search_in_words,
        )

    def with_role(self, *roles: Role) -> list[Trial]:
        """The finished trials of these strategies under ordinary learners, best first."""
        return [one for one in self.ranked if one.strategy_role in roles and not one.learner_role]

    def row(self, trial: Trial, *metrics: str) -> dict[str, Any]:
        """A table's row for a trial: its number, its label, the objective and these metrics."""
        return {"trial": trial.number, "candidate": trial.label} | {
            name.replace(".", "_"): trial.metrics.get(name) for name in (self.objective, *metrics)
        }

    def item_column(self, trial: Trial, name: str) -> Floats:
        """A column of a trial's results by item, such as `rmse` or `grouped`. It is cached."""
        return self.judge.column(trial, name, "items")

    def group_ratings(self, trial: Trial) -> Floats:
        """Effective popularity: the training ratings behind each item's model."""
        return self.item_column(trial, "group_ratings")

    @cached_property
    def items(self) -> pd.DataFrame:
        """`item`, `ratings`, `tested` and `in_tail`, which are alike in every trial."""
        return self.record.results(self.best, ["item", "ratings", "tested", "in_tail"])

    @cached_property
    def ratings(self) -> Floats:
        """Each tested item's popularity."""
        return self.items["ratings"].to_numpy(float)

    @cached_property
    def own_ratings(self) -> Floats:
        """Each item's ratings in a fold's training set: its effective popularity when alone."""
        alone = first(one for one in self.ranked if not one.groups_items)
        if alone and self.task.pools_ratings:
            return self.group_ratings(alone)
        return self.ratings * self.training_share

    @property
    def training_share(self) -> float:
        """The share of the ratings behind `ratings` that a fold trains on."""
        setup = self.record.setup
        if setup.protocol.counts_all_rows:
            return setup.fold_ratings / setup.data.ratings
        return 1 - 1 / setup.protocol.folds if setup.protocol.folds else 1.0

    @cached_property
    def data(self) -> Ratings:
        return self.record.data()

    def titles(self, ids: Iterable[str]) -> list[str]:
        """Each item's title, or its id where it has none."""
        ids, table = list(ids), self.data.item_catalogue.table
        if table is None or "title" not in table:
            return ids
        titles = table["title"].reindex(ids)
        return [id if pd.isna(title) else str(title) for id, title in zip(ids, titles, strict=True)]

    def pooled(self, trial: Trial, items: Bools) -> tuple[float, float]:
        """`measure` over these items' test rows, and the half-width of its 95% interval."""
        values, tested = self.item_column(trial, self.measure), self.items["tested"].to_numpy()
        return pooled(self.measure, values[items], tested[items])


def first(trials: Iterable[Trial]) -> Trial | None:
    return next(iter(trials), None)
