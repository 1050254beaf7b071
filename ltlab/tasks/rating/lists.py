"""Lists in order of predicted rating."""

import numpy as np

from ltlab.arrays import Ints
from ltlab.plugin import Pairs, Pipeline

PAIRS_PER_CALL = 2_000_000


def top_items(pipeline: Pipeline, users: Ints, items: Ints, count: int) -> list[Ints]:
    """Each user's `count` best among `items`, without those they rated in training.

    Ranking is by the unclipped prediction, because clipping would tie the best at the scale's top.
    """
    fold = pipeline.fold
    rated = fold.cached("items by user", lambda: fold.matrix(np.ones(len(fold), bool)).T.tocsr())
    items = items[np.argsort(fold.item_hashes[items])].astype(np.int32)
    lists = []
    for chunk in np.array_split(users, max(1, -(-len(users) * len(items) // PAIRS_PER_CALL))):
        pairs = Pairs(np.repeat(chunk, len(items)).astype(np.int32), np.tile(items, len(chunk)))
        scores = pipeline.answers(pairs)
        scores = np.where(np.isfinite(scores), scores, fold.biases.predict(pairs))
        for user, row in zip(chunk, scores.reshape(len(chunk), len(items)), strict=True):
            order = items[np.argsort(-row, kind="stable")]
            seen = rated.indices[rated.indptr[user] : rated.indptr[user + 1]]
            order = order[: count + len(seen)]
            lists.append(order[~np.isin(order, seen)][:count])
    return lists
