"""Predictions for users and items without training ratings, and for later ratings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ltlab
from ltlab.plugin import Pairs
from ltlab_latent.newcomers import lowest_slope, moments_of, newcomer_weights

USERS, ITEMS = 500, 80


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


def ratings_of(counts, rng):
    """Users with the given counts, of whom the most active are the harshest."""
    users = np.repeat(np.arange(USERS), counts)
    items = np.concatenate([rng.choice(ITEMS, count, replace=False) for count in counts])
    biases = rng.normal(0, 0.3, USERS) - 0.6 * np.log(counts / counts.mean())
    return (
        users,
        items,
        3 + biases[users] + rng.normal(0, 0.4, ITEMS)[items] + rng.normal(0, 0.5, len(users)),
    )


@pytest.mark.parametrize("learner", ["bmf", "hybrid", "linear", "lightgbm", "cf"])
@pytest.mark.parametrize("fewest", [10, 20])
@pytest.mark.parametrize("side", [1, -1], ids=["user", "item"])
def test_a_newcomer_s_mean_prediction_is_unbiased(fold_of, fit, learner, fewest, side):
    rng = np.random.default_rng(0)
    owners, partners, ratings = ratings_of(rng.integers(fewest, 21, USERS), rng)
    new, codes = owners % 3 == 0, (owners, partners)[::side]
    model = fit(fold_of(*codes, ratings, keep=~new), learner, {"ct.clusters": 1})
    predictions = model.predict(Pairs(*codes)[new]).values
    assert predictions.mean() == pytest.approx(ratings[new].mean(), abs=0.1)


@pytest.mark.parametrize("learner", ["bmf", "hybrid"])
def test_later_newcomers_are_not_taken_for_users_who_rated_once(fold_of, fit, learner):
    """Those who rate once are far more generous, but give few of the ratings."""
    rng = np.random.default_rng(1)
    users, items, ratings = ratings_of(rng.choice([1, 2, 20], USERS), rng)
    times = 86_400 * (users + rng.uniform(0, 20, len(users)))
    later = times > np.quantile(times, 0.75)
    fold = fold_of(users, items, ratings, times, keep=~later)
    new = later & (fold.activity[users] == 0)
    pairs = Pairs(users, items)[new]
    errors = fit(fold, learner).predict(pairs).values - ratings[new]
    assert rmse(errors) < 1.01 * rmse(fold.biases.predict(pairs) - ratings[new])


def test_weights_by_hand():
    assert_allclose(newcomer_weights(np.array([0, 0, 1]), None), [1 / 4, 1 / 4, 1 / 2])
    # Owner 1 arrives at 0.6: it is new to models cut from 0.5 to 0.6, and at 0.8 to half of them.
    weights = newcomer_weights(np.array([0, 0, 1, 1, 1]), np.array([0, 0.7, 0.6, 0.8, 0.9]))
    assert_allclose(weights, (np.array([0, 0, 2 / 3, 1 / 3, 0]) + 3 / 5) / 4)
    assert_allclose(moments_of(np.array([5, np.nan, 5, 9])), [0.25, 0, 0.25, 0.75])


def test_a_slope_that_rests_on_few_newcomers_is_trusted_less():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 20)).repeat(50, axis=1)
    y = 0.7 * x + noise
    apart, together = (lowest_slope(x, y, np.arange(1000) // size) for size in (1, 50))
    slope = x @ y / (x @ x)
    assert 0 < together < apart < slope < 1
    assert slope - together == pytest.approx(np.sqrt(50) * (slope - apart))


def test_hybrid_holds_up_on_later_movie_tweetings(real_data):
    quick = {"bmf.sweeps": 60, "bmf.topics": 0, "hybrid.folds": 3}
    result = ltlab.evaluate(
        real_data / "movietweetings", "ct", "hybrid", quick, split="time", folds=2
    )
    for segment, most in (("known", 0.98), ("new_item", 1.01), ("new_user", 1.01)):
        key = f"{segment}.rmse"
        assert result.metrics[key] < most * result.baseline.metrics[key]
