"""Choosing a blend's weights, and the list settings that it advises, on an inner split."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from ltlab.plugin import Advice, Bools, Fold, Ranker, latest_tenth
from ltlab_ranking.pool import Pool, popularity

FEWEST_USERS, MOST_USERS = 10, 6_000
SCORING_BUDGET = 8e9
"""Operations that may go into scoring the sample of users."""
HISTORY_OPTIONS = 4
"""The half-lives of a history that are tried, if there are times. Each needs its own scores."""
SWEEPS = 3
SHARES = (0.0, 0.06, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0)

Setting = dict[str | int, float]
"""A value for each field of `Advice`, for the popular part, and for each ranker by its number."""
Options = dict[str | int, tuple[float, ...]]


@dataclass(frozen=True)
class Mixing:
    """The weight of each ranker and of the popular part, and the advice for the lists."""

    weights: list[float]
    popular: float
    popular_days: float
    advice: Advice


def sample_size(fold: Fold, rankers: tuple[Ranker, ...]) -> int:
    """How many users the mixtures are judged on."""
    cost = sum(ranker.scoring_cost(fold) for ranker in rankers)
    passes = 1 if fold.times is None else HISTORY_OPTIONS
    return int(np.clip(SCORING_BUDGET / (passes * cost), MOST_USERS // 20, MOST_USERS))


def choose_mixing(fold: Fold, rankers: tuple[Ranker, ...]) -> Mixing:
    """Start from mostly the first ranker, and change one value at a time while that gains."""
    inner, held_out, days = latest_tenth(fold) or _random_tenth(fold)
    options, setting = _options(days, fold.explicit, len(rankers))
    scales = np.ones(len(rankers))
    wanted = held_out & (inner.activity > 0)[fold.users]
    if fold.explicit:
        wanted &= fold.ratings >= np.median(fold.ratings)
    users = np.unique(fold.users[wanted])
    if len(users) >= FEWEST_USERS:
        users = users[np.argsort(fold.user_hashes[users])][: sample_size(fold, rankers)]
        targets = fold.matrix(wanted).T.tocsr()[users]
        pool = Pool.of(inner, rankers, users, targets, options["history_days"], days)

        def ndcg(tried: Setting) -> float:
            shares = np.array([tried[number] for number in range(len(rankers))])
            popular = tried["popular"] * inner.shared(popularity, tried["popular_days"])
            return pool.ndcg(shares, popular, _advice(tried))

        setting, scales = _ascend(ndcg, options, setting), pool.scales
    weights = [float(setting[number] / scale) for number, scale in enumerate(scales)]
    return Mixing(weights, setting["popular"], setting["popular_days"], _advice(setting))


def _random_tenth(fold: Fold) -> tuple[Fold, Bools, float]:
    """As `latest_tenth`, for a fold without times. It spans 0 days."""
    held_out = fold.inner_folds(10) == 0
    return fold.keep(~held_out), held_out, 0.0


def _options(days: float, explicit: bool, rankers: int) -> tuple[Options, Setting]:
    """The values that each setting may take, and those to start from."""
    half_lives = tuple(days / part for part in (300, 100, 30, 10)) if days else (0.0,)
    options: Options = {
        "trend": (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5) if days else (0.0,),
        "trend_days": half_lives,
        "history_days": (0.0, days / 6, days / 20, days / 100) if days else (0.0,),
        "popular": (*SHARES, 8.0, 16.0),
        "popular_days": half_lives,
        **dict.fromkeys(reversed(range(rankers)), SHARES),
        "approval": (0.0, 0.3, 0.6, 1.0, 1.5) if explicit else (0.0,),
        "exponent": (-0.2, -0.1, -0.05, 0.0, 0.05, 0.1, 0.2, 0.3),
    }
    start: Setting = dict.fromkeys(options, 0.0) | dict.fromkeys(range(rankers), 0.25) | {0: 1.0}
    if days:
        start |= {"trend": 0.5, "trend_days": days / 30, "popular_days": days / 100}
    return options, start


def _advice(setting: Setting) -> Advice:
    return Advice(**{field.name: setting[field.name] for field in fields(Advice)})


def _ascend(ndcg: Callable[[Setting], float], options: Options, setting: Setting) -> Setting:
    """Coordinate ascent: try each option of each value in turn, and keep whatever gains."""
    best = ndcg(setting)
    for _ in range(SWEEPS):
        before = best
        for key, values in options.items():
            for other in [setting | {key: value} for value in values if value != setting[key]]:
                if (score := ndcg(other)) > best:
                    setting, best = other, score
        if best == before:
            break
    return setting
