"""Fitting a recommender to a fold, with the ranker's work shared between list settings."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ltlab.arrays import Bools, Ints
from ltlab.contract.cache import Cache
from ltlab.contract.component import Role
from ltlab.contract.fold import Fold
from ltlab.contract.grouping import NO_GROUP, Strategy
from ltlab.contract.ranker import Ranker, Scorer
from ltlab.engine.lists.borrowing import Lenders
from ltlab.engine.lists.histories import Histories
from ltlab.engine.lists.recommender import Memo, Recommender
from ltlab.engine.lists.selection import TILE, TopLists
from ltlab.engine.lists.settings import Lists
from ltlab.engine.lists.weights import for_newcomers, item_weights
from ltlab.engine.memory import require_memory
from ltlab.machine import one_thread

MOST_REMEMBERED_SCORES = 2**25
BLOCK_CACHE_BYTES = 3 * 2**27
"""Room for one block of scores, and for what two groupings lend from it."""


def fit_ranker(fold: Fold, ranker: Ranker, keep: bool = True) -> Scorer:
    """The ranker's model of this fold; if `keep`, fitted once while memory allows."""

    def fit() -> Scorer:
        own = fold.for_component(ranker)
        require_memory(ranker.memory(own), f"Ranker {ranker.name!r}")
        with one_thread():
            return ranker.fit(own)

    return fold.for_component(fit_ranker).cached(ranker, fit) if keep else fit()


def fit_recommender(
    fold: Fold,
    strategy: Strategy | None,
    ranker: Ranker,
    lists: Lists | None = None,
    keeps_seen: bool = False,
) -> Recommender:
    """Fit a ranker, with borrowing under `strategy` if there is one."""
    lists = lists or Lists()
    fold = as_ranked(fold, lists)
    borrows = lists.borrow > 0 and not ranker.ignores_grouping
    lenders = Lenders.of(fold, strategy) if strategy and borrows else Lenders.none(fold.n_items)
    scorer = fit_ranker(fold, ranker)
    settings = lists.over(ranker.advice(fold.for_component(ranker)))
    borrowers = lenders.serving != NO_GROUP
    # That an item exists is known only from its interactions or from the item table.
    listed = (fold.popularity > 0) | (borrowers & fold.shared(_described))
    order = fold.shared(_by_hash)
    return Recommender(
        ranker,
        scorer,
        lenders,
        lists.borrow,
        item_weights(fold, settings, lists.borrow * borrowers),
        settings.history_days if fold.times is not None else 0.0,
        fold.popularity,
        order[listed[order]],
        keeps_seen,
        None if ranker.role == Role.BASELINE else fold.shared(for_newcomers),
    )


def training_lists(
    folds: Sequence[Fold], recommenders: Sequence[Recommender], users: Ints, count: int
) -> list[TopLists]:
    """Each recommender's lists for `users`, from their rows in its fold, then one for a new user.

    Recommenders with the same ranker share its scores. If those are few, later calls do too.
    """
    size = max(MOST_REMEMBERED_SCORES // folds[0].n_items // TILE, 1) * TILE
    parts: list[list[TopLists]] = [[] for _ in folds]
    for first in range(0, len(users), size):
        some, block_cache = users[first : first + size], Cache(BLOCK_CACHE_BYTES)
        for fold, recommender, found in zip(folds, recommenders, parts, strict=True):
            remember = fold.for_component(training_lists).cached
            data = fold.features, fold.times is None, some.tobytes()
            key = recommender.ranker, recommender.history_days, *data
            for_scores = remember if len(users) <= size else block_cache.get
            memos = partial(_keyed, for_scores, key), partial(_keyed, block_cache.get, key)
            found.append(recommender.lists(Histories.of(fold)[some], count, memos=memos))
    nobody = Histories(np.zeros(2, np.int64), np.zeros(0, np.int32), None)
    return [
        TopLists(*map(np.concatenate, zip(*found, recommender.lists(nobody, count), strict=True)))
        for recommender, found in zip(recommenders, parts, strict=True)
    ]


def as_ranked(fold: Fold, lists: Lists) -> Fold:
    """The fold as rankers and strategies see it under these settings."""
    return fold.plain() if lists.times else fold.plain().without_times()


def _keyed(remember: Memo, prefix: Hashable, key: Hashable, compute: Callable[[], Any]) -> Any:
    return remember((prefix, key), compute)


def _described(fold: Fold) -> Bools:
    table = fold.item_table
    return np.zeros(fold.n_items, bool) if table is None else table.notna().any(axis=1).to_numpy()


def _by_hash(fold: Fold) -> Ints:
    return np.argsort(fold.item_hashes).astype(np.int32)
