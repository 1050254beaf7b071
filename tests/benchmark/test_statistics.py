"""Ranks against SciPy and by hand, and how often equal methods are called different."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ltlab.benchmark.statistics import Statistics, rank


def test_mean_ranks_share_ties():
    ranking = rank("rmse", "abc", np.array([[1.0, 2, 3], [2, 2, 1]]))
    assert ranking.mean_ranks == {"a": 1.75, "b": 2.25, "c": 2.0}
    assert ranking.p is None and not ranking.p_holm


def test_friedman_and_wilcoxon_agree_with_scipy():
    losses = np.random.default_rng(0).normal([0, 0.5, 2], size=(9, 3))
    ranking = rank("rmse", "abc", losses)
    ranks = np.array([*ranking.mean_ranks.values()])
    assert ranking.statistic == pytest.approx(9 * ((ranks - 2) ** 2).sum())
    assert ranking.p == pytest.approx(stats.chi2.sf(ranking.statistic, 2))
    near, far = (stats.wilcoxon(losses[:, other], losses[:, 0]).pvalue for other in (1, 2))
    assert ranking.p_holm == pytest.approx({"b": near, "c": 2 * far})


def test_methods_that_always_tie():
    ranking = rank("rmse", "abc", np.ones((6, 3)))
    assert (ranking.p, ranking.p_holm) == (1, {"b": 1, "c": 1})


def result(method, seed, values):
    rows = np.arange(len(values))
    return SimpleNamespace(
        run=SimpleNamespace(data="d", method=method, seed=seed),
        record=SimpleNamespace(config=SimpleNamespace(task="rating")),
        measures=("mae",),
        score=lambda measure: values.mean(),
        terms=lambda measure: pd.DataFrame(
            {"user": rows // 20, "item": rows % 20, "value": values}
        ),
    )


@pytest.mark.parametrize(
    ("tuning", "users", "gap", "lowest", "highest"),
    [(0.5, 0, 0, 0, 0.1), (0, 0.5, 0, 0, 0.1), (0.05, 0.05, 1, 0.9, 1)],
    ids=["the luck of tuning", "the luck of the users", "a real gap"],
)
def test_luck_is_seldom_called_a_difference(tuning, users, gap, lowest, highest):
    random, called = np.random.default_rng(0), []
    for _ in range(60):
        results = []
        for method, own in (("a", 0), ("b", gap)):
            rows = own + np.repeat(random.normal(0, users, 20), 20) + random.normal(0, 0.1, 400)
            results += [result(method, seed, rows + random.normal(0, tuning)) for seed in range(3)]
        called.append(Statistics(results).differences[0].different)
    assert lowest <= np.mean(called) <= highest
