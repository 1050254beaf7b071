"""A quick way to score mixtures of rankers.

Each user gets a few hundred candidates: the best by each ranker. A mixture is then judged by its
nDCG on those alone, which takes milliseconds.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ltlab.plugin import (
    Advice,
    Bools,
    Floats,
    Fold,
    Histories,
    Ints,
    Ranker,
    Scorer,
    best_unseen,
    fit_ranker,
    item_weights,
    kernel,
    recent_counts,
    starts_of,
)
from ltlab_ranking.tiles import TILE

BLOCK_CELLS = 2**21
CANDIDATES_EACH = 60
LIST_LENGTH = 20
MOST_KEPT_BYTES = 2**26


def popularity(fold: Fold, days: float) -> Floats:
    """Recent counts, scaled so that those at the top of a list are about 1."""
    counts = recent_counts(fold, days)
    return (counts / np.sort(counts)[-LIST_LENGTH:].mean()).astype(np.float32)


def fit_part(fold: Fold, ranker: Ranker) -> Scorer:
    """Fit one of a blend's rankers. A large model is not cached: it would push out the blends."""
    return fit_ranker(fold, ranker, keep=ranker.memory(fold) < MOST_KEPT_BYTES)


@dataclass(frozen=True)
class Pool:
    """The users' candidates, joined: user u has those from `starts[u]` up to `starts[u + 1]`."""

    fold: Fold
    starts: Ints
    items: Ints
    is_target: Bools
    ideal: Floats
    scores: dict[float, Floats]
    """For each half-life of the history, rankers × candidates."""
    scales: Floats
    """Each ranker's typical score at the top of a list."""

    @classmethod
    def of(
        cls,
        fold: Fold,
        rankers: tuple[Ranker, ...],
        users: Ints,
        targets: sparse.csr_array,
        half_lives: tuple[float, ...],
        days: float,
    ) -> "Pool":
        """For `users`, whose held-out items are the rows of `targets`. The fold spans `days`."""
        scorers = [fit_part(fold, ranker) for ranker in rankers]
        # Candidates come from both ends: without recency, and with much of it.
        views = {0.0: np.ones(fold.n_items)}
        if days:
            views[half_lives[-2]] = item_weights(fold, Advice(trend=0.75, trend_days=days / 50))
        counts = [popularity(fold, half_life) for half_life in {days / 300, days / 30}]
        size = max(BLOCK_CELLS // fold.n_items // TILE * TILE, TILE // 2 if days else TILE)
        firsts = range(0, len(users), size)
        blocks = [
            _candidates(
                Histories.of(fold)[users[first : first + size]], scorers, half_lives, views, counts
            )
            for first in firsts
        ]
        rows, items, gathered, tops = zip(*blocks, strict=True)
        row = np.concatenate([first + some for first, some in zip(firsts, rows, strict=True)])
        item = np.concatenate(items)
        is_target = targets[row, item] if len(row) else np.zeros(0, bool)
        # Users without a target among their candidates score 0 under every mixture.
        kept = (np.bincount(row, is_target, len(users)) > 0)[row]
        discounts = np.cumsum(1 / np.log2(np.arange(LIST_LENGTH) + 2))
        return cls(
            fold,
            starts_of(np.bincount(row[kept], minlength=len(users))),
            item[kept],
            is_target[kept],
            discounts[np.minimum(targets.sum(axis=1), LIST_LENGTH) - 1],
            dict(
                zip(
                    half_lives, np.concatenate(gathered, axis=2).compress(kept, axis=2), strict=True
                )
            ),
            np.maximum(np.sum(tops, axis=0) / (LIST_LENGTH * len(users)), 1e-12),
        )

    def ndcg(self, shares: Floats, popular: Floats, settings: Advice) -> float:
        """The mean nDCG if each ranker has its share, and each item starts from `popular`."""
        scores = (shares / self.scales).astype(np.float32) @ self.scores[settings.history_days]
        weights = item_weights(self.fold, settings)
        gains = _discounted_gains(self.starts, self.items, self.is_target, scores, popular, weights)
        return float(np.mean(gains / self.ideal))


def _candidates(
    histories: Histories,
    scorers: list[Scorer],
    half_lives: tuple[float, ...],
    views: dict[float, Floats],
    counts: list[Floats],
) -> tuple[Ints, Ints, Floats, list[float]]:
    """The best items by each scorer in each view, and by each of `counts`.

    A view is a half-life of the history and the items' weights. Returns each candidate's user and
    item, its scores as half-lives × scorers × candidates, and each scorer's sum over its lists.
    """
    plain = views[0.0]
    seen = histories.matrix(len(plain))
    found = [
        best_unseen(np.broadcast_to(one, seen.shape), plain, seen, CANDIDATES_EACH)
        for one in counts
    ]

    def scores_with(half_life: float) -> Iterator[Floats]:
        matrix = histories.matrix(len(plain), half_life)
        return (scorer.scores(matrix) for scorer in scorers)

    viewed = {half_life: list(scores_with(half_life)) for half_life in views}
    found += [
        best_unseen(own, weights, seen, CANDIDATES_EACH)
        for half_life, weights in views.items()
        for own in viewed[half_life]
    ]
    tops = [
        one.scores[:, :LIST_LENGTH].clip(0).sum() for one in found[len(counts) :][: len(scorers)]
    ]
    listed = np.sort(np.hstack([one.items for one in found]), axis=1)
    rows, places = np.nonzero(np.diff(listed, axis=1, prepend=-1))
    items = listed[rows, places]
    gathered = [
        [own[rows, items] for own in viewed.pop(half_life, None) or scores_with(half_life)]
        for half_life in half_lives
    ]
    return rows, items, np.array(gathered), tops


@kernel
def _discounted_gains(
    starts: Ints, items: Ints, is_target: Bools, scores: Floats, popular: Floats, weights: Floats
) -> Floats:
    """Each user's DCG. A target ranks below candidates that tie with it. Overwrites `scores`."""
    gains = np.zeros(len(starts) - 1)
    for entry in range(len(items)):
        item = np.uint64(items[entry])
        scores[entry] = (scores[entry] + popular[item]) * weights[item]
    for user in range(len(gains)):
        own = scores[starts[user] : starts[user + 1]]
        for place in range(len(own)):
            if is_target[starts[user] + place]:
                score, rank = own[place], 0
                for other in range(len(own)):
                    rank += own[other] >= score
                if rank <= LIST_LENGTH:
                    gains[user] += 1 / np.log2(rank + 1)
    return gains
