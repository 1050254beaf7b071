"""Fitting a ranker to a split, and making a list for each of its test users."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import ceil
from typing import Any

import numpy as np

from ltlab.arrays import Bools, Ints
from ltlab.contract.component import Role
from ltlab.contract.fold import Fold
from ltlab.contract.ranker import Ranker
from ltlab.data.description import gini
from ltlab.engine.candidate import Candidate, ungrouped
from ltlab.engine.lists import NO_ITEM, TopLists, training_lists
from ltlab.engine.pipeline import group_items
from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError
from ltlab.splits import Split, Splits
from ltlab.splits.popularity import bucket_limits, bucket_of
from ltlab.tasks.ranking.evaluation import Listed, RankingEvaluation
from ltlab.tasks.ranking.rules import RankingJudge
from ltlab.tasks.ranking.starting import starting_candidates
from ltlab.tasks.ranking.targets import Targets
from ltlab.tasks.scope import Scope
from ltlab.tasks.task import Task

SEARCHED_SCORES = 250_000_000
"""About how many scores a trial may need, which sets the number of users in a search."""
FEWEST_USERS, MOST_USERS = 1_500, 8_000
FEWER_TRIALS = 40
"""The default budget where even the fewest users need more than `SEARCHED_SCORES`."""


class RankingTask(Task):
    name = "ranking"
    kind = Ranker
    default_learner = "blend"
    default_folds = 5
    searches_by_time = True
    counts_all_rows = False
    makes_lists = True
    ignores = ("features.recipe",)
    judge = RankingJudge
    evaluation = RankingEvaluation

    def fixed(self, splits: Splits) -> dict[str, Any]:
        """Turn times off unless the test rows are later ones: recency foretells no others."""
        if self.scoring.liked is not None and not splits.data.explicit:
            raise LtlabError("--liked needs ratings, and this data is an interaction log.")
        return (
            {} if splits.tests_later_rows and not splits.protocol.folds else {"lists.times": False}
        )

    def study_defaults(self, splits: Splits) -> dict[str, Any]:
        users = int(np.clip(SEARCHED_SCORES // splits.profile.items, FEWEST_USERS, MOST_USERS))
        return {"search_users": ceil(users / len(splits.search))}

    def default_trials(self, splits: Splits) -> int | None:
        return FEWER_TRIALS if FEWEST_USERS * splits.profile.items > SEARCHED_SCORES else None

    def baseline(self, registry: Registry, fixed: Mapping[str, Any]) -> Candidate:
        """The most popular items. Of the `lists` settings, only `lists.times` applies to them."""
        own = {k: v for k, v in fixed.items() if k == "lists.times" or not k.startswith("lists.")}
        return super().baseline(registry, own)

    def starting_candidates(self, scope: Scope) -> list[Candidate]:
        return starting_candidates(self, scope)

    def shared_work(self, candidate: Candidate, registry: Registry) -> object:
        return candidate.ranking_parts(registry).ranker

    def test(self, candidate: Candidate, split: Split, registry: Registry) -> Listed:
        return self.test_together([candidate], split, registry)[0]

    def test_together(
        self, candidates: Sequence[Candidate], split: Split, registry: Registry
    ) -> list[Listed]:
        keeps_seen = self.scoring.seen == "keep"
        most_users = None if split.name == "holdout" else self.scoring.search_users
        settings = self.scoring.liked, keeps_seen, most_users
        targets = split.cache.get(
            (split.key, Targets, settings),
            lambda: Targets.of(split, split.fold(registry), *settings),
        )
        folds = [one.ranking_fold(split, registry) for one in candidates]
        fitted = [one.recommender(split, registry, keeps_seen) for one in candidates]
        found = training_lists(folds, fitted, targets.users, self.list_length)
        return [
            _listed(split, targets, *parts) for parts in zip(candidates, folds, found, strict=True)
        ]


def default_ranking(registry: Registry, uses_times: bool) -> Candidate:
    """The candidate that gives a rating study its lists. It needs no search."""
    settings = {} if uses_times else {"lists.times": False}
    return Candidate.resolve(registry, ungrouped(registry), RankingTask.default_learner, settings)


def _listed(
    split: Split,
    targets: Targets,
    candidate: Candidate,
    fold: Fold,
    lists: TopLists,
) -> Listed:
    strategy, ranker, own, _ = candidate.ranking_parts(fold.registry, split.growth)
    rated = fold.popularity > 0
    head, groups, cost = rated, int(rated.sum()), ranker.cost(fold.for_component(ranker))
    if not ranker.ignores_grouping and strategy.role != Role.EACH_ITEM:
        grouping = group_items(fold, strategy)
        assert grouping.head is not None
        head, groups = grouping.head, len(grouping)
        cost += strategy.cost(fold.for_component(strategy))
    figures = {"cost": cost, "groups": groups, "head_items": int(head.sum())}
    # What was left to the ranker's advice shows nowhere else.
    used = own.over(ranker.advice(fold.for_component(ranker)))
    figures |= {f"lists.{name}": value for name, value in asdict(used).items()}
    if targets.liked is not None:
        figures["liked"] = targets.liked

    items = lists.items[:-1]
    shown = np.bincount(items[items != NO_ITEM], minlength=fold.n_items)
    if shown[rated].any():
        figures |= _exposure(split, shown, rated)
    ranks = targets.ranks(lists.items)
    return Listed(targets, lists, ranks, shown[targets.items], split.by_test_codes(head), figures)


def _exposure(split: Split, shown: Ints, rated: Bools) -> dict[str, float]:
    """How the places in the lists are shared out, from the number of lists that have each item."""
    popularity = split.cache.get(
        (split.key, _exposure), lambda: split.read_popularity().over(split.catalogues[1])
    )
    by_bucket = np.bincount(bucket_of(popularity.counts), shown) / shown.sum()
    return {
        "coverage": float(np.mean(shown[rated] > 0)),
        "tail_share": float(shown[popularity.tail].sum() / shown.sum()),
        "gini": gini(shown[rated]),
    } | {
        "bucket.{}-{}.exposure".format(*bucket_limits(number)): float(share)
        for number, share in enumerate(by_bucket)
    }
