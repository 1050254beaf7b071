from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ltlab.data import Ratings
from ltlab.plugin import Fold


def naive(rows, user, item, pseudo):
    """The eleven variables of one pair, straight from their definitions."""
    overall = rows.rating.mean()

    def mean(values, prior, empty):
        return (sum(values) + pseudo * prior) / (len(values) + pseudo) if len(values) else empty

    by_item = rows.groupby("item").rating
    rows = rows.assign(
        popularity=by_item.transform("size"),
        item_mean=by_item.transform(lambda ratings: mean(ratings, overall, overall)),
        user_mean=rows.groupby("user").rating.transform("mean"),
    )
    own, of_item = rows[rows.user == user], rows[rows.item == item]
    usual = rows.popularity.mean()
    seen = [mean(own.popularity, usual, usual), mean(own.item_mean, overall, overall)]
    values = [mean(own.rating, overall, overall), len(own), *seen]
    for part in (own[own.rating > own.user_mean], own[own.rating < own.user_mean]):
        values += [mean(part.popularity, usual, seen[0]), mean(part.item_mean, overall, seen[1])]
    likability = mean(of_item.rating - of_item.user_mean, 0, 0)
    return [*values, mean(of_item.rating, overall, overall), len(of_item), likability]


@pytest.fixture(scope="module")
def fold(small, registry):
    training = (small.users != 3) & (small.items != 5)
    return Fold.of(small, training, registry)


def frame(fold):
    return pd.DataFrame({"user": fold.users, "item": fold.items, "rating": fold.ratings})


def test_a_hand_calculation(registry):
    data = Ratings.from_columns(list("aaabb"), list("xyzxy"), [5, 3, 1, 4, 4])
    variables = Fold.of(data, slice(None), registry).with_features(recipe="paper").variables
    a_x, b_z = variables.of(np.array([0, 1]), np.array([0, 2]))
    assert_allclose(a_x, [3, 3, 5 / 3, 3, 2, 4.5, 1, 1, 4.5, 2, 1])
    # b rated nothing above or below their mean, so the seen pair stands in.
    assert_allclose(b_z, [4, 2, 2, 4, 2, 4, 2, 4, 1, 1, -2])


@pytest.mark.parametrize(("recipe", "pseudo"), [("paper", 0), ("shrunk", 5), ("crossfit", 5)])
def test_variables_for_prediction_follow_the_definitions(fold, recipe, pseudo):
    users, items = np.array([0, 3, 17, 60]), np.array([5, 1, 100, 200])
    found = fold.with_features(recipe=recipe).variables.of(users, items)
    expected = np.array(
        [naive(frame(fold), *pair, pseudo) for pair in zip(users, items, strict=True)]
    )
    if pseudo:  # Item 5 and user 3 are new, and stand for the average of the others.
        variables = fold.with_features(recipe=recipe).variables
        expected[0, [8, 10]] = variables.by_item[np.unique(fold.items)].mean(axis=0)[[0, 2]]
        expected[1, :8] = variables.by_user[np.unique(fold.users)].mean(axis=0)
    assert_allclose(found, expected, atol=1e-10)


def test_crossfit_training_rows_come_from_the_other_inner_folds(fold):
    training, inner = (
        fold.with_features(recipe="crossfit").variables.training(),
        fold.inner_folds(10),
    )
    for row in (0, 700, 1500, len(fold) - 1):
        others = frame(fold)[inner != inner[row]]
        assert_allclose(
            training[row], naive(others, fold.users[row], fold.items[row], 5), atol=1e-10
        )


@pytest.mark.parametrize(
    ("number", "kept"),
    [(2, [1, 2, 5, 6]), (3, [3, 4]), (4, [1, 7, 8]), (5, [3, 4, 5, 6])],
)
def test_variable_sets(fold, number, kept):
    columns = np.array([*kept, 9, 10, 11]) - 1
    found = fold.with_features(set=number).variables.training()
    assert_allclose(found, fold.variables.training()[:, columns])


def test_a_fold_is_read_only_and_can_hide_side_data(fold):
    with pytest.raises(ValueError, match="read-only"):
        fold.ratings[0] = 0
    plain = fold.with_features(side=False)
    assert fold.times is not None and fold.item_table is not None
    assert plain.times is None and plain.item_table is None


def test_the_scale_comes_from_training_ratings(small, registry):
    values = small.values.copy()
    values[0] = 99
    assert Fold.of(replace(small, values=values), slice(1, None), registry).scale == (1, 5)
