"""Paired tests, against SciPy, a naive sandwich and simulations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from ltlab.tasks.paired import compare, holm
from ltlab.tasks.rating.errors import compare_pooled


@pytest.mark.parametrize("seed", range(5))
def test_the_paired_test_is_scipys(seed):
    rng = np.random.default_rng(seed)
    first = rng.gamma(2, size=rng.integers(2, 300))
    second = first + rng.normal(0.05, 0.4, len(first))
    peer, alone = stats.ttest_rel(first, second), np.arange(len(first))
    for ours in (compare(first, second), compare(first, second, alone, alone)):
        assert_allclose([ours.p, ours.low, ours.high], [peer.pvalue, *peer.confidence_interval()])


def test_equal_clusters_give_the_test_on_their_means():
    first, second = np.random.default_rng(0).normal(size=(2, 30, 7))
    ours = compare(first.ravel(), second.ravel(), np.repeat(np.arange(30), 7))
    assert ours.p == pytest.approx(stats.ttest_rel(first.mean(1), second.mean(1)).pvalue)


def test_equal_errors_and_a_single_user_show_no_difference():
    assert compare(np.ones(9), np.ones(9)).p == 1
    assert not compare(np.array([1.0]), np.array([3.0])).significant
    assert compare(np.arange(9.0), np.zeros(9), np.zeros(9, int)).low is None


def test_the_pooled_difference_is_that_of_the_rmses():
    first, second = np.random.default_rng(0).normal(size=(2, 500))
    found = compare_pooled(first, second, "rmse")
    assert found.difference == pytest.approx(np.mean(first**2) ** 0.5 - np.mean(second**2) ** 0.5)
    assert found.p == pytest.approx(stats.ttest_rel(first**2, second**2).pvalue)


@pytest.mark.parametrize(("users", "items"), [(300, 400), (80, 900)])
def test_equally_good_models_are_called_different_one_time_in_twenty(users, items):
    """Both models err by user and by item, and a few of each have most of the rows."""
    rng, rows, called = np.random.default_rng(0), 2_000, []
    for _ in range(1_000):
        shares = (rng.lognormal(size=count) for count in (users, items))
        user, item = (rng.choice(len(one), rows, p=one / one.sum()) for one in shares)
        noise = rng.normal(0, 0.7, rows)
        first, second = (
            noise + rng.normal(0, 0.3, users)[user] + rng.normal(0, 0.3, items)[item] for _ in "ab"
        )
        tests = (compare_pooled(first, second, "rmse", *codes) for codes in ((user, item), ()))
        called.append([test.significant for test in tests])
    ours, naive = np.mean(called, axis=0)
    assert 0.03 <= ours <= 0.07
    assert naive > 0.15


def test_holm_by_hand():
    assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.5])), [0.09, 0.04, 0.09, 0.5])
