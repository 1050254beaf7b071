"""Fitting a recommender to a fold, with the ranker's work shared between list settings."""

from collections.abc import Callable

import numpy as np

from ltlab.arrays import Bools, Ints
from ltlab.contract.fold import Fold
from ltlab.contract.grouping import NO_GROUP, Strategy
from ltlab.contract.ranker import Ranker, Scorer
from ltlab.engine.lists.borrowing import Lenders
from ltlab.engine.lists.histories import Histories
from ltlab.engine.lists.recommender import Recommender
from ltlab.engine.lists.selection import Tiles, TopLists
from ltlab.engine.lists.settings import Lists
from ltlab.engine.lists.weights import item_weights
from ltlab.engine.memory import require_memory
from ltlab.machine import one_thread

MOST_REMEMBERED_SCORES = 2**25


def fit_ranker(fold: Fold, ranker: Ranker) -> Scorer:
    """The ranker's model of this fold, fitted once while memory allows."""

    def fit() -> Scorer:
        own = fold.for_component(ranker)
        require_memory(ranker.memory(own), f"Ranker {ranker.name!r}")
        with one_thread():
            return ranker.fit(own)

    return fold.for_component(fit_ranker).cached(ranker, fit)


def fit_recommender(
    fold: Fold,
    strategy: Strategy | None,
    ranker: Ranker,
    lists: Lists | None = None,
    keeps_seen: bool = False,
) -> Recommender:
    """A ranker with borrowing under `strategy`, or with none."""
    lists = lists or Lists()
    fold = _as_ranked(fold, lists)
    borrows = strategy is not None and lists.borrow > 0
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
    )


def training_lists(
    fold: Fold, recommender: Recommender, lists: Lists, users: Ints, count: int
) -> TopLists:
    """Lists from the training rows of `users`. The ranker's scores are kept, if they are few."""
    fold = _as_ranked(fold, lists)
    histories = Histories.of(fold)[users]
    if len(users) * fold.n_items > MOST_REMEMBERED_SCORES:
        return recommender.lists(histories, count)
    key = recommender.ranker, recommender.history_days, users.tobytes()

    def memo(first: int, score: Callable[[], Tiles]) -> Tiles:
        return fold.for_component(training_lists).cached((key, first), score)

    return recommender.lists(histories, count, memo=memo)


def _as_ranked(fold: Fold, lists: Lists) -> Fold:
    return fold.plain() if lists.times else fold.plain().without_times()


def _described(fold: Fold) -> Bools:
    table = fold.item_table
    return np.zeros(fold.n_items, bool) if table is None else table.notna().any(axis=1).to_numpy()


def _by_hash(fold: Fold) -> Ints:
    return np.argsort(fold.item_hashes).astype(np.int32)
