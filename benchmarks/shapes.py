"""Synthetic data in shapes that no default was chosen on."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ltlab.data import Catalogue, Ratings
from ltlab.data.demo import GENRES, SPAN, START, synthetic


def as_frame(data: Ratings) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "user": data.user_catalogue.ids[data.users],
            "item": data.item_catalogue.ids[data.items],
            "rating": data.values,
        }
    )


def of_size(ratings: int) -> Ratings:
    """A hundred ratings a user and three hundred an item, on average, at any size."""
    return synthetic(ratings, users=ratings // 100, items=max(ratings // 300, 1_000), seed=11)


def write_csv(data: Ratings, path: Path) -> Path:
    as_frame(data).sample(frac=1, random_state=0).to_csv(path, index=False)
    return path


def write_log(log: Ratings, path: Path) -> Path:
    as_frame(log).drop(columns="rating").assign(time=log.times).to_parquet(path)
    return path


def _from_frame(table: pd.DataFrame) -> Ratings:
    data = Ratings.from_columns(table["user"], table["item"], table["rating"])
    ids = data.item_catalogue.ids
    genres = pd.DataFrame({"genres": np.resize(GENRES, len(ids))}, ids)
    return replace(data, item_catalogue=Catalogue(ids, genres))


def _one_user_rated_everything() -> Ratings:
    data = synthetic(50_000, users=3_000, items=12_000, seed=13)
    items = data.item_catalogue.ids
    ratings = np.random.default_rng(0).integers(1, 6, len(items))
    devourer = pd.DataFrame({"user": "devourer", "item": items, "rating": ratings})
    return _from_frame(pd.concat([as_frame(data), devourer]))


def _half_stars_and_long_ids() -> Ratings:
    table = as_frame(synthetic(60_000, users=1_500, items=3_000, seed=14))
    table["rating"] -= 0.5 * np.random.default_rng(0).integers(2, size=len(table))
    for column in ("user", "item"):
        table[column] = f"urn:example:catalogue:{column}:" + "0123456789abcdef" * 5 + table[column]
    return _from_frame(table)


SHAPES: dict[str, Callable[[], Ratings]] = {
    "small": lambda: synthetic(3_000, users=150, items=300, seed=10),
    "items ≫ users": lambda: synthetic(60_000, users=100, items=40_000, seed=12),
    "one user rated all": _one_user_rated_everything,
    "half stars, long ids": _half_stars_and_long_ids,
    "large": lambda: of_size(500_000),
}


def log_of(rows: int, users: int, items: int) -> Ratings:
    """A timed log with a long tail, in which each user keeps mostly to two topics of 200 items.

    One user also has 95% of the catalogue.
    """
    rng, topics = np.random.default_rng(15), max(items // 200, 2)
    activity, tastes = rng.lognormal(0, 1, users), rng.integers(topics, size=(users, 2))
    draws = 3 * rows // 2
    user = np.repeat(np.arange(users), rng.multinomial(draws, activity / activity.sum()))
    item = (items * rng.random(draws) ** 4).astype(np.int64)
    to_taste = item - item % topics + tastes[user, rng.integers(2, size=draws)]
    item = np.where(rng.random(draws) < 0.5, to_taste, item)
    pairs = rng.permutation(pd.unique(user * items + item))[:rows]
    pairs = pd.unique(np.append(pairs, np.arange(int(0.95 * items))))
    times = START + rng.integers(SPAN, size=len(pairs))
    user, item = (pd.Categorical(codes) for codes in np.divmod(pairs, items))
    return replace(Ratings.from_columns(user, item, np.ones(len(pairs)), times), explicit=False)


LOGS: dict[str, Callable[[], Ratings]] = {
    "small": lambda: log_of(100_000, users=1_000, items=2_000),
    "medium": lambda: log_of(1_000_000, users=10_000, items=20_000),
    "large": lambda: log_of(10_000_000, users=100_000, items=200_000),
    "many-users": lambda: log_of(1_000_000, users=200_000, items=1_000),
}
