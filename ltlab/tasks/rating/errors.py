"""A candidate's errors: by row, by item, and summed up by popularity and by segment."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Floats, Ints
from ltlab.store.outcome import Comparison
from ltlab.tasks.measures import ERRORS, SEGMENTS
from ltlab.tasks.paired import compare, compare_roots
from ltlab.tasks.task import Evaluation


@dataclass(frozen=True)
class Predicted:
    """For each test row of a split, in order, what was predicted and how."""

    predictions: Floats
    fallback: Bools
    segments: Ints
    group_ratings: Ints
    head: Bools
    """For each item of the test catalogue, whether it was in the strategy's head."""
    head_items: int
    groups: int
    cost: float


class RatingEvaluation(Evaluation):
    @cached_property
    def errors(self) -> Floats:
        """Prediction minus rating, for each test row, split after split."""
        return self._joined("predictions") - self.tested.column("values")

    @cached_property
    def item_errors(self) -> pd.DataFrame:
        """A row per tested item.

        `ratings` is its popularity, and `tested` counts its scored ratings. `group_ratings` is the
        mean size of the group that served it, and `grouped` says if any split had it outside the
        strategy's head.
        """
        count, squared, absolute = self._sums.sum(axis=1)
        table = self.tested.items.assign(
            group_ratings=np.bincount(self.tested.lines, self._joined("group_ratings")) / count,
            rmse=np.sqrt(squared / count),
            mae=absolute / count,
            tested=count.astype(np.int64),
            grouped=~self.tested.in_every_split([one.head for one in self.results]),
        )
        first = ["item", "ratings", "group_ratings", "rmse", "mae", "tested"]
        return table[[*first, *table.columns.drop(first)]]

    @cached_property
    def metrics(self) -> dict[str, float]:
        """`cost`, `groups` and `head_items` are means over the splits."""
        metrics: dict[str, float] = {}
        terms = _terms(*self._sums.sum(axis=1))
        for classes, prefixes in self.tested.classes:
            totals = np.column_stack([np.bincount(classes, term) for term in terms])
            for number in np.flatnonzero(totals[:, 0]).tolist():
                metrics |= _errors(prefixes[number], *totals[number])
        for number, segment in enumerate(SEGMENTS):
            sums = self._sums[:, number]
            metrics[f"{segment}.count"] = int(sums[0].sum())
            if sums[0].any():
                terms = _terms(*sums[:, sums[0] > 0])
                metrics |= _errors(f"{segment}.", *(term.sum() for term in terms))
        metrics["fallback_share"] = float(self._joined("fallback").mean())
        for name in ("cost", "groups", "head_items"):
            metrics[name] = float(np.mean([getattr(one, name) for one in self.results]))
        return metrics | {"seconds": self.seconds}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"items": self.item_errors}

    @property
    def predictions(self) -> pd.DataFrame:
        """Every tested rating with its prediction, in the order of the input."""
        tested = self.tested
        table = pd.DataFrame(
            {
                "user": tested.ids("user"),
                "item": tested.ids("item"),
                "rating": tested.column("values"),
                "fold": np.concatenate(
                    [np.full(len(one.test), one.number) for one in tested.splits]
                ),
                "prediction": self._joined("predictions"),
                "fallback": self._joined("fallback"),
            }
        )
        return table.take(np.argsort(tested.column("positions"))).reset_index(drop=True)

    def terms(self, measure: str) -> pd.DataFrame:
        """The terms of a pooled RMSE are squared errors, whose mean is its square."""
        part, _, name = measure.rpartition(".")
        if name.startswith("item_"):
            items = self.item_errors[self.item_errors["in_tail"] | (not part)]
            values = items[name.removeprefix("item_")]
            return pd.DataFrame({"user": items["item"], "item": items["item"], "value": values})
        values = self.errors**2 if name == "rmse" else np.abs(self.errors)
        ids = {side: self.tested.ids(side) for side in ("user", "item")}
        return pd.DataFrame(ids | {"value": values})[self.tested.tail | (not part)]

    def minus(self, other: "RatingEvaluation") -> dict[str, Comparison]:
        """The differences in pooled RMSE and MAE, allowing for shared users and items."""
        tests = {}
        parts = {"": np.ones(len(self.tested), bool), "tail.": self.tested.tail}
        parts |= {f"{one}.": self._joined("segments") == n for n, one in enumerate(SEGMENTS)}
        for prefix, rows in parts.items():
            if rows.any():
                clusters = [codes[rows] for codes in self.tested.clusters]
                for measure in ("rmse", "mae"):
                    errors = self.errors[rows], other.errors[rows]
                    tests[prefix + measure] = compare_pooled(*errors, measure, *clusters)
        return tests

    @cached_property
    def _sums(self) -> Floats:
        """3 × segments × items: the count of errors, and the sums of their squares and sizes."""
        items = len(self.tested.items)
        cells = self._joined("segments").astype(np.intp) * items + self.tested.lines
        terms = (None, self.errors**2, np.abs(self.errors))
        sums = [np.bincount(cells, term, len(SEGMENTS) * items) for term in terms]
        return np.reshape(sums, (len(terms), len(SEGMENTS), items))

    def _joined(self, name: str) -> Any:
        return np.concatenate([getattr(one, name) for one in self.results])


def compare_pooled(first: Floats, second: Floats, measure: str, *clusters: Ints) -> Comparison:
    """The difference in pooled RMSE or MAE, from each rating's signed error under both."""
    if measure == "mae":
        return compare(np.abs(first), np.abs(second), *clusters)
    return compare_roots(first**2, second**2, *clusters)


def _terms(count: Floats, squared: Floats, absolute: Floats) -> list[Floats]:
    """For each item, what `_errors` needs the sums of."""
    by_item = np.sqrt(squared / count), absolute / count
    return [np.ones(len(count)), count, squared, absolute, *by_item]


def _errors(
    prefix: str, items: float, count: float, squared: float, absolute: float, *by_item: float
) -> dict[str, float]:
    values = (np.sqrt(squared / count), absolute / count, *(total / items for total in by_item))
    return {prefix + name: float(value) for name, value in zip(ERRORS, values, strict=True)}
