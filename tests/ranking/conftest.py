from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ltlab.data import Catalogue, Ratings
from ltlab.plugin import Fold

DAY = 86_400.0
USERS, ITEMS = 150, 90
NEW = 4
"""The first items are described, and have no training row."""


@pytest.fixture(scope="session")
def tastes():
    """Users and items of three kinds, which an item's title tells. Items come in and go out."""
    random = np.random.default_rng(0)
    users, items = (part.ravel() for part in np.indices((USERS, ITEMS)))
    chance = np.where(users % 3 == items % 3, 0.6, 0.04) * (0.15 + items / ITEMS)
    kept = (random.random(len(users)) < chance) | (users == items)
    users, items = users[kept], items[kept]
    times = 1.6e9 + DAY * (items * 7 % ITEMS + 60 * random.random(len(users)))
    data = Ratings.from_columns(
        [f"u{n:03}" for n in users],
        [f"i{n:03}" for n in items],
        random.integers(1, 6, len(users)),
        times,
    )
    ids = data.item_catalogue.ids
    titles = np.array(["red apple", "blue boat", "green hill"])[np.arange(ITEMS) % 3]
    table = pd.DataFrame({"title": pd.array(titles, "string")}, ids)
    return replace(data, item_catalogue=Catalogue(ids, table))


@pytest.fixture
def fold(tastes, registry):
    return Fold.of(tastes, tastes.items >= NEW, registry)


@pytest.fixture
def dense(fold):
    """The fold's interactions, users × items."""
    return fold.matrix(np.ones(len(fold))).T.toarray()
