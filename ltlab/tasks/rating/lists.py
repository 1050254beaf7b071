"""Top-N lists: their quality, and how much of the catalogue and the tail they show."""

import numpy as np

from ltlab.arrays import Floats, Ints
from ltlab.data.description import gini
from ltlab.engine.candidate import Candidate
from ltlab.hashing import mix
from ltlab.plugin import Pairs, Pipeline
from ltlab.tasks.evaluator import Evaluator

MOST_USERS = 1_000
MOST_PAIRS = 20_000_000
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


def list_metrics(
    evaluator: Evaluator, candidate: Candidate, name: str, count: int
) -> dict[str, float]:
    """nDCG, coverage, tail share and Gini of top-`count` lists, on one fold.

    Lists go to a seeded sample of the users with a test rating, and rank every rated item. A test
    rating's gain is its value above the bottom of the scale, plus one.
    """
    split = evaluator.splits[name]
    fold, (strategy, learner, _) = candidate.prepare(split, evaluator.registry)
    pairs, tail = split.pairs, split.read_popularity().over(split.catalogues[1]).tail
    items = np.flatnonzero(fold.popularity)
    users = np.unique(pairs.users)
    users = users[np.argsort(mix(fold.user_hashes[users], 1))]
    users = users[: np.clip(MOST_PAIRS // len(items), 1, MOST_USERS)]
    lists = top_items(Pipeline.fit(fold, strategy, learner), users, items, count)

    tested_users, gains = pairs.users, np.maximum(split.test.values - fold.scale[0] + 1, 1)
    quality = []
    for user, listed in zip(users, lists, strict=True):
        own = tested_users == user
        gain_of = dict(zip(pairs.items[own].tolist(), gains[own], strict=True))
        earned = _discounted(np.array([gain_of.get(item, 0.0) for item in listed.tolist()]))
        quality.append(earned / _discounted(np.sort(gains[own])[::-1][:count]))
    shown = np.bincount(np.concatenate(lists), minlength=fold.n_items)
    return {
        "ndcg": float(np.mean(quality)),
        "coverage": float(np.mean(shown[items] > 0)),
        "tail_share": float(shown[tail].sum() / max(shown.sum(), 1)),
        "gini": gini(shown[items]),
        "users": len(users),
    }


def _discounted(gains: Floats) -> float:
    return float((gains / np.log2(np.arange(len(gains)) + 2)).sum())
