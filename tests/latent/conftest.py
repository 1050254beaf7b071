from dataclasses import replace

import pytest

from ltlab.data import Catalogue, Ratings
from ltlab.plugin import Fold, Learner, Pipeline, Strategy


@pytest.fixture
def fold_of(registry):
    """A fold that trains on some rows of the given columns, with side tables indexed by id."""

    def make(users, items, ratings, times=None, *, user_table=None, item_table=None, keep=None):
        users, items = ([f"{code:04}" for code in codes] for codes in (users, items))
        data = Ratings.from_columns(users, items, ratings, times)
        data = replace(
            data,
            user_catalogue=_described(data.user_catalogue, user_table),
            item_catalogue=_described(data.item_catalogue, item_table),
        )
        return Fold.of(data, slice(None) if keep is None else keep[data.positions], registry)

    return make


@pytest.fixture
def fit(registry):
    def fitted(fold, learner, settings=None, strategy="ct"):
        settings = {"bmf.sweeps": 40} | (settings or {})
        parts = ((Strategy, strategy), (Learner, learner))
        return Pipeline.fit(fold, *(fold.registry.create(*part, settings) for part in parts))

    return fitted


def _described(catalogue, table):
    return catalogue if table is None else Catalogue(catalogue.ids, table.set_axis(catalogue.ids))
