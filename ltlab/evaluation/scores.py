"""Errors by item, and their summaries by popularity."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Floats, Ints
from ltlab.errors import LtlabError

MEASURES = ("rmse", "mae", "item_rmse", "item_mae")
EDGES = np.array([step * 10**power for power in range(9) for step in (1, 2, 5)])
"""The most ratings an item in each popularity bucket has."""
TAIL_SHARE = 0.8
SMALLEST_TAIL = 10


@dataclass(frozen=True)
class Buckets:
    """Items classed by their number of ratings in the whole data set, alike for all candidates."""

    counts: Ints
    tail_limit: int
    """Items with at most this many ratings are the tail."""

    @classmethod
    def of(cls, counts: Ints, tail_limit: int | None = None) -> "Buckets":
        """By default the tail is the least rated 80% of items, and any with at most 10 ratings."""
        if tail_limit is None:
            usual = int(np.quantile(counts[counts > 0], TAIL_SHARE, method="lower"))
            tail_limit = max(usual, SMALLEST_TAIL)
        elif tail_limit < 1:
            raise LtlabError(f"--tail must be at least 1, not {tail_limit}.")
        return cls(counts, tail_limit)

    @cached_property
    def numbers(self) -> Ints:
        """Each item's bucket."""
        return np.searchsorted(EDGES, self.counts)

    @property
    def tail(self) -> Bools:
        return self.counts <= self.tail_limit

    @staticmethod
    def limits(number: int) -> tuple[int, int]:
        return int(EDGES[number - 1]) + 1 if number else 1, int(EDGES[number])

    def metrics(self, codes: Ints, errors: pd.DataFrame) -> dict[str, float]:
        """`MEASURES` overall, and with the prefixes `head.`, `tail.` and `bucket.LOW-HIGH.`."""
        count, rmse, mae = (errors[name].to_numpy() for name in ("tested", "rmse", "mae"))
        terms = (count, count * rmse**2, count * mae, rmse, mae)
        buckets = {
            number: "bucket.{}-{}.".format(*self.limits(number)) for number in range(len(EDGES))
        }
        metrics = {}
        for classes, prefixes in (
            (np.zeros(len(codes), dtype=int), {0: ""}),
            (self.tail[codes].astype(int), {0: "head.", 1: "tail."}),
            (self.numbers[codes], buckets),
        ):
            items = np.bincount(classes)
            sums = np.column_stack([np.bincount(classes, term) for term in terms])
            for number in np.flatnonzero(items).tolist():
                tested, squared, absolute, *by_item = sums[number]
                values = (np.sqrt(squared / tested), absolute / tested, *(by_item / items[number]))
                for measure, value in zip(MEASURES, values, strict=True):
                    metrics[prefixes[number] + measure] = float(value)
        return metrics


def by_popularity(metrics: Mapping[str, float]) -> dict[str, list[float]]:
    """The `MEASURES` of all items, the head, the tail and each bucket, by a readable name."""
    table = {}
    for prefix in (key.removesuffix("item_rmse") for key in metrics if key.endswith("item_rmse")):
        name = prefix.rstrip(".") or "all"
        if name.startswith("bucket."):
            name = f"rated {' to '.join(dict.fromkeys(name.removeprefix('bucket.').split('-')))}×"
        table[name] = [metrics[prefix + measure] for measure in MEASURES]
    return table


def item_errors(items: Ints, errors: Floats, group_ratings: Ints) -> pd.DataFrame:
    """A row for each tested item, indexed by its code."""
    tested = np.bincount(items)
    codes = np.flatnonzero(tested)

    def mean(values: Floats | Ints) -> Floats:
        return np.bincount(items, values)[codes] / tested[codes]

    return pd.DataFrame(
        {
            "group_ratings": mean(group_ratings),
            "rmse": np.sqrt(mean(errors**2)),
            "mae": mean(np.abs(errors)),
            "tested": tested[codes],
        },
        index=codes,
    )
