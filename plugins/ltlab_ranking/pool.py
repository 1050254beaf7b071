"""A quick way to score mixtures of rankers.

Each user gets a few hundred candidates: the best by each ranker. A mixture is then judged by its
nDCG on those alone, which takes milliseconds.
"""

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

BLOCK_CELLS = 2**21
CANDIDATES_EACH = 60
LIST_LENGTH = 20
MOST_KEPT_BYTES = 2**26


def popularity(fold: Fold, days: float) -> Floats:
    """Recent counts, scaled so that those at the top of a list are about 1."""
    counts = recent_counts(fold, days)
    return (counts / np.sort(counts)[-LIST_LENGTH:].mean()).astype(np.float32)


def fit_part(fold: Fold, ranker: Ranker) -> Scorer:
    """A large model is not cached, as it would push out the blends that are made of it."""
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
        lives: tuple[float, ...],
        days: float,
    ) -> "Pool":
        scorers = [fit_part(fold, ranker) for ranker in rankers]
        plain = np.ones(fold.n_items)
        # Candidates come from both ends: without recency, and with much of it.
        views = {0.0: plain}
        if days:
            views[lives[-2]] = item_weights(fold, Advice(trend=0.75, trend_days=days / 50))
        counts = [popularity(fold, life) for life in {days / 300, days / 30}]
        size = max(BLOCK_CELLS // fold.n_items // 64 * 64, 64 if len(lives) == 1 else 32)
        rows, items, tops, gathered = [], [], [], []
        for first in range(0, len(users), size):
            histories = Histories.of(fold)[users[first : first + size]]
            seen = histories.matrix(fold.n_items)
            scores = {
                life: [one.scores(histories.matrix(fold.n_items, life)) for one in scorers]
                for life in lives
            }
            found = [
                best_unseen(own, weights, seen, CANDIDATES_EACH)
                for life, weights in views.items()
                for own in scores[life]
            ]
            tops.append(
                [one.scores[:, :LIST_LENGTH].clip(0).sum() for one in found[: len(scorers)]]
            )
            found += [
                best_unseen(np.broadcast_to(one, seen.shape), plain, seen, CANDIDATES_EACH)
                for one in counts
            ]
            listed = np.sort(np.hstack([one.items for one in found]), axis=1)
            row, place = np.nonzero(np.diff(listed, axis=1, prepend=-1))
            rows.append(first + row)
            items.append(listed[row, place])
            gathered.append([[own[row, items[-1]] for own in scores[life]] for life in lives])
        row, item = np.concatenate(rows), np.concatenate(items)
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
            dict(zip(lives, np.concatenate(gathered, axis=2).compress(kept, axis=2), strict=True)),
            np.maximum(np.sum(tops, axis=0) / (LIST_LENGTH * len(users)), 1e-12),
        )

    def ndcg(self, shares: Floats, popular: Floats, settings: Advice) -> float:
        """The users' mean, if each ranker has its share, and each item starts from `popular`."""
        scores = (shares / self.scales).astype(np.float32) @ self.scores[settings.history_days]
        weights = item_weights(self.fold, settings)
        gains = _discounted_gains(self.starts, self.items, self.is_target, scores, popular, weights)
        return float(np.mean(gains / self.ideal))


@kernel
def _discounted_gains(
    starts: Ints, items: Ints, is_target: Bools, scores: Floats, popular: Floats, weights: Floats
) -> Floats:
    """A target ranks below every candidate that ties with it. Overwrites `scores`."""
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
