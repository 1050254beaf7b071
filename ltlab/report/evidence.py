"""What a stored study knows, read once for all the sections."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ltlab.arrays import Floats
from ltlab.contract.cache import Cache
from ltlab.data import Ratings
from ltlab.evaluation.paired import LEVEL
from ltlab.plugin import Registry, Role
from ltlab.store import Ledger, Trial
from ltlab.store.trial import leaders, ranked
from ltlab.study.selection import Judge, select

KEPT_BYTES = 384 << 20


@dataclass(frozen=True)
class _RecallingLedger(Ledger):
    """A grid's thousands of tests read the same few columns again and again."""

    cache: Cache = field(default_factory=lambda: Cache(KEPT_BYTES))

    def item_errors(self, trial: Trial, columns: list[str] | None = None) -> Any:
        """Series by name, which index like the DataFrame that they stand for."""

        def read() -> dict[str, np.ndarray]:
            table = Ledger.item_errors(self, trial, ["rmse", "mae", "in_tail"])
            return {name: table[name].to_numpy() for name in table}

        arrays = self.cache.get(self.item_errors_path(trial), read)
        return {name: pd.Series(arrays[name], copy=False) for name in columns or arrays}


class Evidence:
    def __init__(self, ledger: Ledger, registry: Registry | None = None) -> None:
        self.ledger = ledger
        self.registry = registry or Registry()
        self._recalling = _RecallingLedger(ledger.store, ledger.study_folder, ledger.round)
        self.judge = Judge(self._recalling)
        self.objective: str = ledger.config["objective"]
        self.tail_limit: int = ledger.setup["tail_limit"]
        self.trials = ledger.trials()
        self.ranked = ranked(self.trials)
        self.leaders = leaders(self.trials)
        stored = ledger.state["outcome"]
        self.provisional = stored is None
        """Whether the choices are the report's own, from the trials that have ended so far."""
        self.outcome: dict[str, Any] = stored or (
            select(self._recalling, self.trials) if self.ranked else {}
        )

    @property
    def best(self) -> Trial:
        return self.trials[self.outcome["best"]]

    @property
    def practical(self) -> Trial:
        return self.trials[self.outcome["practical_best"]]

    @cached_property
    def searched_choice(self) -> Trial:
        """The practical best apart from the closing learners, whose gain is not the grouping's."""
        return self.trials[(self.outcome["grouped"] or self.outcome)["practical_best"]]

    @cached_property
    def grouped(self) -> Trial | None:
        """The chosen trial if it groups items, or else the best that does."""
        return first(filter(groups_items, [self.searched_choice, *self.ranked]))

    @cached_property
    def yardstick(self) -> Trial | None:
        """The EI trial that the choice is measured against."""
        chosen = self.searched_choice
        is_ordinary = chosen.uses_grouping and not chosen.learner_role
        return self.each_item_like(chosen if is_ordinary else self.grouped or chosen)

    def each_item_like(self, like: Trial) -> Trial | None:
        """The best EI trial with the same model, or else the same learner, or else any."""
        return min(
            self.with_role(Role.EACH_ITEM),
            key=lambda one: (one.model_key != like.model_key, one.learner != like.learner),
            default=None,
        )

    @cached_property
    def baseline(self) -> Trial | None:
        return first(one for one in self.ranked if one.learner_role == Role.BASELINE)

    @cached_property
    def holdout_rows(self) -> dict[str, dict[str, Any]]:
        """Each finalist's holdout scores, by role."""
        rows = (self.outcome.get("holdout") or {}).get("rows", [])
        return {role: row for row in rows for role in row["roles"]}

    @cached_property
    def marks(self) -> dict[int, list[str]]:
        """The choices that each chosen trial is."""
        marks: dict[int, list[str]] = {}
        for prefix, choices in (("", self.outcome), ("grouped ", self.outcome["grouped"])):
            for role in ("best", "practical_best") if choices else ():
                marks.setdefault(choices[role], []).append(prefix + role.replace("_", " "))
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
        """Per-item `rmse`, `mae` or `in_tail`, of any number of trials."""
        return self._recalling.item_errors(trial, [measure])[measure].to_numpy()

    def group_ratings(self, trial: Trial) -> Floats:
        """Effective popularity: the training ratings behind each item's model."""
        return self.ledger.item_errors(trial, ["group_ratings"])["group_ratings"].to_numpy()

    @cached_property
    def items(self) -> pd.DataFrame:
        """`item`, `ratings` and `tested`, which are alike in every trial."""
        return self.ledger.item_errors(self.best, ["item", "ratings", "tested"])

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
        """The share of all the ratings that a fold trains on."""
        return self.ledger.setup["fold_ratings"] / self.ledger.setup["data"]["ratings"]

    @cached_property
    def data(self) -> Ratings:
        return self.ledger.data()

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
