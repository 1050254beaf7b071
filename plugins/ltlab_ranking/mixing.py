"""Choosing a blend's weights, and the list settings that it advises, on an inner split.

Each sampled user gets a few hundred candidates: the best by each ranker. A mixture is then judged
by its nDCG on those alone, which takes milliseconds.
"""

from dataclasses import dataclass, fields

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
    best_unseen,
    fit_ranker,
    item_weights,
    kernel,
    recent_counts,
    starts_of,
)

HELD_OUT_SHARE = 0.1
FEWEST_USERS, MOST_USERS = 10, 3_000
SCORING_BUDGET = 8e9
BLOCK_CELLS = 2**21
CANDIDATES_EACH = 60
LIST_LENGTH = 20
HISTORY_OPTIONS = 4
SWEEPS = 3
STANDARD_ERRORS = 0.5
"""What a change must gain to be made, so that a few users' luck does not set the weights."""
SHARES = (0.0, 0.06, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0)

Setting = dict[str | int, float]
"""A value for each field of `Advice`, for the popular part, and for each ranker by its number."""


@dataclass(frozen=True)
class Mixing:
    weights: list[float]
    popular: float
    popular_days: float
    advice: Advice


def popularity(fold: Fold, days: float) -> Floats:
    """Recent counts, scaled so that those at the top of a list are about 1."""
    counts = recent_counts(fold, days)
    return (counts / np.sort(counts)[-LIST_LENGTH:].mean()).astype(np.float32)


def sample_size(fold: Fold, rankers: tuple[Ranker, ...]) -> int:
    cost = sum(ranker.scoring_cost(fold) for ranker in rankers)
    passes = 1 if fold.times is None else HISTORY_OPTIONS
    return int(np.clip(SCORING_BUDGET / (passes * cost), MOST_USERS // 10, MOST_USERS))


def choose_mixing(fold: Fold, rankers: tuple[Ranker, ...]) -> Mixing:
    """Start from the first ranker alone, and change one value at a time while that gains."""
    held_out, days = _inner_split(fold)
    options, setting = _options(days, fold.explicit, len(rankers))
    scales = np.ones(len(rankers))
    wanted = held_out & (np.bincount(fold.users, ~held_out, fold.n_users) > 0)[fold.users]
    if fold.explicit:
        wanted &= fold.ratings >= np.median(fold.ratings)
    users = np.unique(fold.users[wanted])
    if len(users) >= FEWEST_USERS:
        users = users[np.argsort(fold.user_hashes[users])][: sample_size(fold, rankers)]
        targets = fold.matrix(wanted).T.tocsr()[users]
        pool = _Pool.of(
            fold.keep(~held_out), rankers, users, targets, options["history_days"], days
        )
        setting, scales = _ascend(pool, options, setting), pool.scales
    weights = [float(setting[number] / scale) for number, scale in enumerate(scales)]
    return Mixing(weights, setting["popular"], setting["popular_days"], _advice(setting))


def _inner_split(fold: Fold) -> tuple[Bools, float]:
    """The rows to hold out, and the days that the fold spans if they are its latest."""
    if fold.times is not None and not np.isnan(fold.times).all():
        first, cut, last = np.nanquantile(fold.times, (0.01, 1 - HELD_OUT_SHARE, 0.99))
        if last > first and (latest := fold.times > cut).any():
            return latest, float(last - first) / 86_400
    return fold.inner_folds(round(1 / HELD_OUT_SHARE)) == 0, 0.0


def _options(
    days: float, explicit: bool, rankers: int
) -> tuple[dict[str | int, tuple[float, ...]], Setting]:
    """The values that each setting may take, and those to start from."""
    lives = tuple(days / part for part in (300, 100, 30, 10)) if days else (0.0,)
    options: dict[str | int, tuple[float, ...]] = {
        "trend": (0.0, 0.25, 0.5, 0.75, 1.0) if days else (0.0,),
        "trend_days": lives,
        "history_days": (0.0, days / 6, days / 20, days / 100) if days else (0.0,),
        "popular": (*SHARES, 8.0, 16.0),
        "popular_days": lives,
        **dict.fromkeys(reversed(range(rankers)), SHARES),
        "approval": (0.0, 0.3, 0.6, 1.0, 1.5) if explicit else (0.0,),
        "exponent": (-0.2, -0.1, 0.0, 0.1, 0.2, 0.3),
    }
    start: Setting = dict.fromkeys(options, 0.0) | {0: 1.0}
    if days:
        start |= {"trend": 0.25, "trend_days": days / 30, "popular_days": days / 100}
    return options, start


def _advice(setting: Setting) -> Advice:
    return Advice(**{field.name: setting[field.name] for field in fields(Advice)})


def _ascend(
    pool: "_Pool", options: dict[str | int, tuple[float, ...]], setting: Setting
) -> Setting:
    current = pool.ndcg(setting)
    for _ in range(SWEEPS):
        before = setting
        for key, values in options.items():
            others = [setting | {key: value} for value in values if value != setting[key]]
            tried = [(other, pool.ndcg(other)) for other in others]
            # The gain that is left after allowing for chance.
            sure = [
                (gains := ndcg - current).sum() - STANDARD_ERRORS * np.sqrt(gains @ gains)
                for _, ndcg in tried
            ]
            if max(sure, default=0) > 0:
                setting, current = tried[int(np.argmax(sure))]
        if setting is before:
            break
    return setting


@dataclass(frozen=True)
class _Pool:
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
    ) -> "_Pool":
        scorers = [fit_ranker(fold, ranker) for ranker in rankers]
        plain = np.ones(fold.n_items)
        # Candidates come from both ends: without recency, and with much of it.
        views = {0.0: plain}
        if days:
            views[lives[-2]] = item_weights(fold, Advice(trend=0.75, trend_days=days / 50))
        counts = [popularity(fold, life) for life in {days / 300, days / 30}]
        size = max(BLOCK_CELLS // fold.n_items // 64, 1) * 64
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

    def ndcg(self, setting: Setting) -> Floats:
        """Each user's."""
        shares = np.array([setting[number] for number in range(len(self.scales))]) / self.scales
        return (
            _discounted_gains(
                self.starts,
                self.items,
                self.is_target,
                shares.astype(np.float32) @ self.scores[setting["history_days"]],
                np.float32(setting["popular"])
                * self.fold.shared(popularity, setting["popular_days"]),
                item_weights(self.fold, _advice(setting)),
            )
            / self.ideal
        )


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
