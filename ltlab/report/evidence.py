"""What a stored study knows, read once for all the sections."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ltlab.arrays import Floats
from ltlab.data import Ratings
from ltlab.plugin import Registry, Role
from ltlab.store import Record, Trial
from ltlab.store.outcome import LEVEL, Outcome
from ltlab.store.trial import leaders, ranked
from ltlab.study.choosing import choose
from ltlab.tasks.known import judge_of


class Evidence:
    def __init__(self, record: Record, registry: Registry | None = None) -> None:
        self.record = record
        self.registry = registry or Registry()
        self.judge = judge_of(record)
        self.measures = self.judge.measures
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
    def practical(self) -> Trial:
        return self.trials[self.outcome.practical_best]

    @cached_property
    def searched_choice(self) -> Trial:
        """The practical best apart from the closing learners, whose gain is not the grouping's."""
        return self.trials[(self.outcome.grouped or self.outcome).practical_best]

    @cached_property
    def grouped(self) -> Trial | None:
        """The chosen trial if it groups items, or else the best that does."""
        return first(filter(groups_items, [self.searched_choice, *self.ranked]))

    @cached_property
    def each_item(self) -> Trial | None:
        """The best trial with a model for each item, which shows the long-tail problem."""
        return first(self.with_role(Role.EACH_ITEM))

    def twin(self, trial: Trial) -> Trial | None:
        """The same model without grouping, if the search tried it."""
        return first(one for one in self.ranked if one.key == trial.twin_key)

    @cached_property
    def baseline(self) -> Trial | None:
        return first(one for one in self.ranked if one.learner_role == Role.BASELINE)

    @cached_property
    def marks(self) -> dict[int, list[str]]:
        """The choices that each chosen trial is."""
        marks: dict[int, list[str]] = {}
        for prefix, choices in (("", self.outcome), ("grouped ", self.outcome.grouped)):
            if choices:
                marks.setdefault(choices.best, []).append(f"{prefix}best")
                marks.setdefault(choices.practical_best, []).append(f"{prefix}practical best")
        return marks

    def with_role(self, *roles: Role) -> list[Trial]:
        """The finished trials of these strategies under ordinary learners, best first."""
        return [one for one in self.ranked if one.strategy_role in roles and not one.learner_role]

    def row(self, trial: Trial, *metrics: str) -> dict[str, Any]:
        """A trial in a table, with the objective and the other metrics."""
        return {"trial": trial.number, "candidate": trial.label} | {
            name.replace(".", "_"): trial.metrics.get(name) for name in (self.objective, *metrics)
        }

    def errors(self, trial: Trial, measure: str) -> Floats:
        """Per-item `rmse`, `mae` or `grouped`, of any number of trials."""
        return self.judge.column(trial, measure, "items")

    def group_ratings(self, trial: Trial) -> Floats:
        """Effective popularity: the training ratings behind each item's model."""
        return self.record.results(trial, ["group_ratings"])["group_ratings"].to_numpy()

    @cached_property
    def items(self) -> pd.DataFrame:
        """`item`, `ratings`, `tested` and `in_tail`, which are alike in every trial."""
        return self.record.results(self.best, ["item", "ratings", "tested", "in_tail"])

    @cached_property
    def ratings(self) -> Floats:
        return self.items["ratings"].to_numpy(float)

    @cached_property
    def own_ratings(self) -> Floats:
        """Each item's ratings in a fold's training set: its effective popularity when alone."""
        if alone := first(one for one in self.ranked if not groups_items(one)):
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

    def pooled(self, trial: Trial, chosen: Any) -> tuple[float, float]:
        """The RMSE over the chosen items' ratings, and the half-width of its 95% interval.

        An item's errors are correlated, so the items are the sample: MSE is a ratio of two sums
        over them, and the delta method carries its standard error to the root.
        """
        tested = self.items["tested"].to_numpy()[chosen]
        squares = self.errors(trial, "rmse")[chosen] ** 2
        mse, count = float(np.average(squares, weights=tested)), len(tested)
        if count < 2 or mse == 0:
            return mse**0.5, np.nan
        error = np.std(tested * (squares - mse), ddof=1) * count**0.5 / tested.sum()
        return mse**0.5, float(stdtrit(count - 1, 1 - LEVEL / 2) * error / (2 * mse**0.5))


def first(trials: Iterable[Trial]) -> Trial | None:
    return next(iter(trials), None)


def groups_items(trial: Trial) -> bool:
    return trial.uses_grouping and trial.strategy_role != Role.EACH_ITEM


def strategy_setting(trial: Trial, name: str) -> Any:
    """A parameter such as `alpha` of the trial's own strategy, if it has one in use."""
    return trial.params.get(f"{trial.strategy}.{name}") if trial.uses_grouping else None


def family(trial: Trial) -> str:
    """The strategy's name, or the learner's where that stands apart from the strategies."""
    return trial.strategy if trial.uses_grouping and not trial.learner_role else trial.learner
