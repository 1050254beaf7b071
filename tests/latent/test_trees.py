"""The oblivious trees, against a naive reading of their arrays and a peer."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor

from ltlab_latent.trees import Trees


def planted(rows, seed):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(rows, 6)).astype(np.float32)
    signal = np.abs(inputs[:, 0]) - 0.8 + (inputs[:, 1] > 0) * inputs[:, 2].clip(-1, 1)
    return inputs, signal + rng.normal(size=rows)


def test_trees_are_about_as_good_as_scikit_learn_s():
    training, (inputs, targets) = planted(6_000, 0), planted(6_000, 1)
    ours = Trees.fit(*training, most=80, seed=0).predict(inputs)
    peer = HistGradientBoostingRegressor(max_iter=50, max_depth=4).fit(*training).predict(inputs)
    assert (ours - targets).std() < 1.01 * (peer - targets).std() < 0.9 * targets.std()


def test_a_leaf_s_number_has_a_bit_for_each_level():
    inputs, targets = planted(1_000, 0)
    trees = Trees.fit(inputs, targets, most=5, seed=0)
    leaves = (inputs[:, trees.inputs] > trees.thresholds) @ [8, 4, 2, 1]
    assert_allclose(trees.predict(inputs), trees.leaves[np.arange(5), leaves].sum(axis=1))


def test_trees_learn_next_to_nothing_from_noise():
    inputs, _ = planted(3_000, 0)
    trees = Trees.fit(inputs, np.random.default_rng(1).normal(size=3_000), most=200, seed=0)
    assert trees.predict(inputs).std() < 0.07
