"""Why an item has its score: the user's items that raise it, and the group that lends to it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ltlab.arrays import Floats, Ints
from ltlab.engine.lists.histories import Histories
from ltlab.engine.lists.recommender import Recommender
from ltlab.engine.lists.selection import NO_ITEM

MOST_SCORES = 2**26
"""Each item of a history is scored alone, over the whole catalogue, up to this many scores."""
SHORTLIST = 30
"""Beyond that, only this many are tried for each listed item: those that are most similar to it."""


@dataclass(frozen=True)
class Reasons:
    """Items are codes, and each array is sorted by its amounts."""

    history: Ints
    """The user's items that raise the score."""
    raised_by: Floats
    """What each would add, were it the only one."""
    lenders: Ints
    """The items of its group that it gains from."""
    borrowed: float
    """The part of the score that comes from its group."""
    weight: float = 1.0
    """What its trend, approval and popularity multiply the score by, over the median item's."""


def reasons_for(recommender: Recommender, history: Histories, items: Ints) -> list[Reasons]:
    """Why each of `items` has its score, for the one user of `history`."""
    items = np.asarray(items, np.int32)
    if recommender.newcomers is not None and not len(history.items):
        return [Reasons(items[:0], np.zeros(0), items[:0], 0.0) for _ in items]
    matrix = history.matrix(recommender.n_items, recommender.history_days)
    weights = recommender.weights[items]
    lenders = recommender.lenders.of_items(items)
    lenders.data *= np.repeat(recommender.borrow * weights, np.diff(lenders.indptr))
    lent = lenders.data * recommender.ranker_scores(matrix)[0, lenders.indices]

    tried = _worth_trying(recommender, matrix.indices, items)
    own, rows = matrix.indices[tried], np.arange(len(tried) + 1, dtype=np.int32)
    singles = sparse.csr_array((matrix.data[tried], own, rows), (len(own), recommender.n_items))
    raised = np.zeros((len(items), len(own)))
    for block in recommender.blocks(len(own)):
        added = recommender.added_scores(singles[block]).T
        raised[:, block] = weights[:, None] * added[items] + lenders @ added

    usual = recommender.median_weight
    groups = map(slice, lenders.indptr[:-1], lenders.indptr[1:])
    return [
        Reasons(
            *_largest_first(own, amounts),
            _largest_first(lenders.indices[group], lent[group])[0],
            float(lent[group].sum()),
            float(weight / usual),
        )
        for amounts, group, weight in zip(raised, groups, weights, strict=True)
    ]


def _worth_trying(recommender: Recommender, history: Ints, items: Ints) -> Ints:
    """The places in `history` of the items to score alone."""
    if len(history) <= max(MOST_SCORES // recommender.n_items, SHORTLIST * len(items)):
        return np.arange(len(history))
    eligible = np.zeros(recommender.n_items, bool)
    eligible[history] = True
    similar = recommender.similar(items, SHORTLIST, eligible).items
    return np.flatnonzero(np.isin(history, similar[similar != NO_ITEM]))


def _largest_first(items: Ints, amounts: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(-amounts, kind="stable")[: np.count_nonzero(amounts > 0)]
    return items[order], amounts[order]
