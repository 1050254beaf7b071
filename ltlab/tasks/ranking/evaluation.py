"""A candidate's lists: their hits by user and by item, summed up by popularity and by segment."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Floats, Ints, starts_of
from ltlab.engine.lists import NO_ITEM, TopLists
from ltlab.errors import LtlabError
from ltlab.store.outcome import Comparison
from ltlab.tasks.measures import LIST_MEASURES, SEGMENTS
from ltlab.tasks.paired import compare
from ltlab.tasks.ranking.accuracy import user_measures
from ltlab.tasks.ranking.targets import NEW_USER, Targets
from ltlab.tasks.task import Evaluation


@dataclass(frozen=True)
class Listed:
    """The lists of one split, and where its test pairs came in them."""

    targets: Targets
    lists: TopLists
    ranks: Ints
    shown: Ints
    """For each pair, the number of returning users' lists that have its item."""
    head: Bools
    """For each item of the test catalogue, whether it was in the strategy's head."""
    figures: dict[str, float]
    """What the metrics give as a mean over the splits, such as `coverage` and `cost`."""


class RankingEvaluation(Evaluation):
    """Measures without a segment's prefix are those of the users with a history."""

    @cached_property
    def user_results(self) -> pd.DataFrame:
        """A row for each user with a history, in each split (`fold`) that tests them."""
        lists, measures = self._by_user(self._returning)
        places, codes = np.divmod(lists, self._stride)
        splits = self.tested.splits
        users = [one.test.user_catalogue.ids[codes[places == n]] for n, one in enumerate(splits)]
        folds = np.array([split.number for split in splits])[places]
        return pd.DataFrame({"user": users[0].append(users[1:]), "fold": folds} | measures)

    @cached_property
    def item_results(self) -> pd.DataFrame:
        """A row per tested item.

        `ratings` is its popularity. Of its `tested` pairs, `hits` were in their user's list, and
        `recall` is that share. `listed` counts the lists that had it, in the splits that test it.
        """
        tested, hits = self._by_line
        lines, places = self._lines[self._returning], self._places[self._returning]
        _, once = np.unique(places * len(tested) + lines, return_index=True)
        listed = np.bincount(lines[once], self._joined("shown")[self._returning][once], len(tested))
        kept = np.flatnonzero(tested)
        table = self.tested.items.iloc[kept].assign(
            recall=hits[kept] / tested[kept],
            hits=hits[kept].astype(np.int64),
            tested=tested[kept],
            listed=listed[kept].astype(np.int64),
            grouped=~self.tested.in_every_split([one.head for one in self.results])[kept],
        )
        first = ["item", "ratings", "recall", "hits", "tested"]
        return table[[*first, *table.columns.drop(first)]]

    @cached_property
    def metrics(self) -> dict[str, float]:
        users = self.user_results
        metrics = {name: float(users[name].mean()) for name in LIST_MEASURES if len(users)}
        metrics["users"] = len(users)
        tested, hits = self._by_line
        for classes, prefixes in self.tested.classes[1:]:
            totals, found = np.bincount(classes, tested), np.bincount(classes, hits)
            for number in np.flatnonzero(totals).tolist():
                metrics[f"{prefixes[number]}recall"] = float(found[number] / totals[number])
                metrics[f"{prefixes[number]}count"] = int(totals[number])
        for number, segment in enumerate(SEGMENTS):
            lists, measures = self._by_user(self._segments == number)
            metrics[f"{segment}.count"] = int(measures["tested"].sum())
            metrics[f"{segment}.users"] = len(lists)
            for name in LIST_MEASURES if len(lists) else ():
                metrics[f"{segment}.{name}"] = float(measures[name].mean())
        figures = pd.DataFrame([one.figures for one in self.results]).mean()
        return metrics | figures.to_dict() | {"top_n": self._length, "seconds": self.seconds}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"items": self.item_results, "users": self.user_results}

    @property
    def predictions(self) -> pd.DataFrame:
        """Every list, new users' too: `user`, `rank`, `item`, `score`, `hit` and `fold`."""
        tables = []
        for split, result in zip(self.tested.splits, self.results, strict=True):
            tested = split.test.users[result.targets.rows]
            users, first, owners = np.unique(tested, return_index=True, return_inverse=True)
            items, scores = (part[result.targets.lists[first]] for part in result.lists)
            hit = np.zeros(items.shape, bool)
            hit[owners[result.ranks > 0], result.ranks[result.ranks > 0] - 1] = True
            row, place = np.nonzero(items != NO_ITEM)
            columns = {
                "user": split.test.user_catalogue.ids[users[row]],
                "rank": place + 1,
                "item": split.catalogues[1].ids[items[row, place]],
                "score": scores[row, place],
                "hit": hit[row, place],
                "fold": split.number,
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    def terms(self, measure: str) -> pd.DataFrame:
        if measure in LIST_MEASURES:
            users, values = self.user_results["user"], self.user_results[measure]
            return pd.DataFrame({"user": users, "item": users, "value": values})
        tail = self._returning & self.tested.tail[self._rows]
        ids = {side: self.tested.ids(side)[self._rows[tail]] for side in ("user", "item")}
        return pd.DataFrame(ids | {"value": 1.0 * (self._joined("ranks")[tail] > 0)})

    def minus(self, other: "RankingEvaluation") -> dict[str, Comparison]:
        """Paired by user. Tail recall goes by test pair, allowing for shared users and items."""
        own, theirs = self.user_results, other.user_results
        clusters = user_clusters(own["user"])
        tests = {name: compare(own[name], theirs[name], *clusters) for name in ("ndcg", "recall")}
        if (tail := self._returning & self.tested.tail[self._rows]).any():
            hits = (one._joined("ranks")[tail] > 0 for one in (self, other))
            clusters = [codes[self._rows[tail]] for codes in self.tested.clusters]
            tests["tail.recall"] = compare(next(hits), next(hits), *clusters)
        return tests

    def __post_init__(self) -> None:
        if not self._returning.any():
            liked = self.results[0].targets.liked
            raise LtlabError(
                "There is no list to score: no user with training rows has a test row"
                + ("" if liked is None else f" rated at least {liked:g} (--liked)")
                + " for an item that is new to them. Try --split kfold, or --seen keep."
            )

    def _by_user(self, pairs: Bools) -> tuple[Ints, dict[str, Floats]]:
        return user_measures(self._lists[pairs], self._joined("ranks")[pairs], self._length)

    @cached_property
    def _by_line(self) -> tuple[Ints, Floats]:
        """For each line of `Tested.items`, the returning users' test pairs, and their hits."""
        lines, size = self._lines[self._returning], len(self.tested.items)
        hits = self._joined("ranks")[self._returning] > 0
        return np.bincount(lines, minlength=size), np.bincount(lines, hits, size)

    @cached_property
    def _places(self) -> Ints:
        """For each pair, its split's place."""
        return np.repeat(np.arange(len(self.results)), [len(one.ranks) for one in self.results])

    @cached_property
    def _rows(self) -> Ints:
        """For each pair, its row among all the splits' test rows."""
        starts = starts_of(np.array([len(split.test) for split in self.tested.splits]))
        return np.concatenate([one.targets.rows for one in self.results]) + starts[self._places]

    @cached_property
    def _lines(self) -> Ints:
        return self.tested.lines[self._rows]

    @cached_property
    def _lists(self) -> Ints:
        """For each pair, a number for its split and its user."""
        return self._places * self._stride + self.tested.column("users")[self._rows]

    @cached_property
    def _segments(self) -> Ints:
        return np.concatenate([one.targets.segments for one in self.results])

    @cached_property
    def _returning(self) -> Bools:
        return self._segments != NEW_USER

    @property
    def _stride(self) -> int:
        return max(len(split.test.user_catalogue) for split in self.tested.splits)

    @property
    def _length(self) -> int:
        return self.task.list_length

    def _joined(self, name: str) -> Any:
        return np.concatenate([getattr(one, name) for one in self.results])


def user_clusters(users: Any) -> list[Ints]:
    """The users as clusters for a paired test, if some are tested in several splits."""
    codes, distinct = pd.factorize(users)
    return [codes] if len(distinct) < len(codes) else []
