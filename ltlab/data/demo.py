"""Synthetic ratings with a long tail and latent structure."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltlab.data.catalogue import Catalogue
from ltlab.data.ratings import Ratings

GENRES = ("Comedy", "Drama", "Mystery", "Nature", "Romance", "Science", "Sport", "Travel")
FACTORS = 4
START, SPAN = 1_600_000_000, 3 * 365 * 86_400


def synthetic(
    ratings: int = 30_000, users: int = 800, items: int = 1_200, seed: int = 0
) -> Ratings:
    """Stars from 1 to 5: a mean, two biases, a product of factors, and noise.

    Popularity follows a power law, popular items are rated a little higher, and items of one genre
    have similar factors.
    """
    if ratings > users * items // 2:
        raise ValueError("At most half of all pairs can be rated.")
    rng = np.random.default_rng(seed)
    appeal = rng.permutation((np.arange(items) + 12.0) ** -1.15)
    activity = rng.lognormal(0, 0.8, users)
    pairs = np.empty(0, dtype=np.int64)
    while len(pairs) < ratings:
        user = rng.choice(users, ratings, p=activity / activity.sum())
        item = rng.choice(items, ratings, p=appeal / appeal.sum())
        pairs = pd.unique(np.concatenate((pairs, user * items + item)))
    user, item = np.divmod(pairs[:ratings], items)

    genre = rng.integers(len(GENRES), size=items)
    item_factors = rng.normal(0, 0.45, (len(GENRES), FACTORS))[genre]
    item_factors += rng.normal(0, 0.25, (items, FACTORS))
    user_factors = rng.normal(0, 0.5, (users, FACTORS))
    item_bias = rng.normal(0, 0.4, items) + 0.12 * np.log(appeal / appeal.mean())
    score = 3.4 + rng.normal(0, 0.4, users)[user] + item_bias[item] + rng.normal(0, 0.65, ratings)
    for factor in range(FACTORS):
        score += user_factors[user, factor] * item_factors[item, factor]

    item_ids = "i" + pd.Index(np.arange(items)).astype(str)
    user_ids = "u" + pd.Index(np.arange(users)).astype(str)
    times = START + rng.integers(SPAN, size=ratings)
    data = Ratings.from_columns(user_ids[user], item_ids[item], score.round().clip(1, 5), times)
    genres = pd.Index(GENRES)[genre]
    table = pd.DataFrame({"title": "Synthetic item " + item_ids, "genres": genres}, index=item_ids)
    return replace(
        data,
        item_catalogue=Catalogue(data.item_catalogue.ids, table),
        origin={"source": "demo (synthetic ratings)"},
    )
