"""Lists from a rating model, and scores for given pairs from a ranking model."""

import numpy as np

from ltlab.arrays import Bools, Ints
from ltlab.contract.rows import Pairs
from ltlab.engine.lists import NO_ITEM, Histories, Recommender, TopLists
from ltlab.engine.pipeline import Pipeline, Predictions

PAIRS_AT_ONCE = 500_000


def lists_by_rating(
    pipeline: Pipeline, users: Ints, seen: Histories, count: int, eligible: Bools
) -> TopLists:
    """Each user's best `eligible` items, by the unclipped prediction: clipping would tie them."""
    items = np.flatnonzero(eligible).astype(np.int32)
    found = TopLists.empty(len(users), min(count, len(items)))
    step = max(PAIRS_AT_ONCE // max(len(items), 1), 1)
    for first in range(0, len(users) if len(items) else 0, step):
        rows = slice(first, first + step)
        pairs = Pairs(np.repeat(users[rows], len(items)), np.tile(items, len(users[rows])))
        answers = pipeline.answers(pairs)
        answers = np.where(np.isfinite(answers), answers, pipeline.fold.biases.predict(pairs))
        scores = answers.reshape(-1, len(items))
        scores[seen[rows].matrix(len(eligible))[:, items].nonzero()] = -np.inf
        best = np.argsort(-scores, axis=1, kind="stable")[:, :count]
        found.scores[rows] = np.take_along_axis(scores, best, axis=1)
        found.items[rows] = np.where(np.isfinite(found.scores[rows]), items[best], NO_ITEM)
    return found


def scores_of_pairs(recommender: Recommender, histories: Histories, pairs: Pairs) -> Predictions:
    """The score by which each pair's item would be ranked for its user."""
    order = np.argsort(pairs.users, kind="stable")
    users, rows = np.unique(pairs.users[order], return_inverse=True)
    values = np.empty(len(pairs))
    step = max(8 * PAIRS_AT_ONCE // recommender.n_items, 1)
    for first in range(0, len(users), step):
        scores = recommender.scores(histories[users[first : first + step]])
        some = slice(*np.searchsorted(rows, (first, first + step)))
        values[order[some]] = scores[rows[some] - first, pairs.items[order[some]]]
    new_users = np.diff(histories.starts)[pairs.users] == 0
    return Predictions(values, new_users | (recommender.popularity[pairs.items] == 0))
