import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import ltlab
from ltlab.data.demo import synthetic
from ltlab.plugin import Fold, ItemSpace, Strategy, group_items
from ltlab_grouping.mixture import fit_mixture


@pytest.fixture(scope="module")
def sparse_fold(registry):
    """Many items share a point here, so ties matter."""
    data = synthetic(ratings=900, users=700, items=500, seed=2)
    return Fold.of(data, np.arange(len(data)) % 7 > 0, registry, seed=4)


def grouping(fold, name, **params):
    settings = {f"{name}.{key}": value for key, value in params.items()}
    return group_items(fold, fold.registry.create(Strategy, name, settings))


def predictions(data, strategy, learner, **params):
    settings = {f"{strategy}.{key}": value for key, value in params.items()}
    return ltlab.evaluate(data, strategy, learner, settings, folds=3).predictions


@pytest.mark.parametrize("learner", ["linear", "cf"])
def test_the_strategies_meet_at_their_extremes(small, learner):
    each_item = predictions(small, "ei", learner)
    assert predictions(small, "ct", learner, alpha=0).equals(each_item)
    total = predictions(small, "tc", learner, clusters=4)
    assert predictions(small, "ct", learner, alpha=10_000, clusters=4).equals(total)
    assert not total.equals(each_item)
    rated = each_item.groupby("item").fold.transform("nunique") > 1
    assert predictions(small, "ac", learner, alpha=1)[rated].equals(each_item[rated])


@pytest.mark.parametrize("tree_share", [0, 0.02, 1])
@pytest.mark.parametrize("alpha", [2, 9, 60, 5_000])
def test_adaptive_clustering_matches_a_naive_search(sparse_fold, alpha, tree_share, monkeypatch):
    monkeypatch.setattr("ltlab_grouping.neighbours.TREE_SHARE", tree_share)
    sparse_fold._cache.clear()
    fold = sparse_fold.with_features(recipe="paper")
    vectors = fold.vectors(fold.registry.create(ItemSpace, "variables"))
    found = grouping(fold, "ac", alpha=alpha)
    for item in range(fold.n_items):
        distance = np.sqrt(((vectors - vectors[item]) ** 2).sum(axis=1))
        members = [item] if fold.popularity[item] else []
        total = fold.popularity[item]
        for other in np.lexsort((fold.item_hashes, distance)):
            if total >= alpha:
                break
            if other != item and fold.popularity[other]:
                members.append(other)
                total += fold.popularity[other]
        assert_array_equal(found.items_of(found.serving[item]), sorted(members))


@pytest.mark.parametrize("method", ["em", "kmeans"])
def test_clustered_tail_keeps_the_head_alone_and_serves_unrated_items(sparse_fold, method):
    found = grouping(sparse_fold, "ct", alpha=5, clusters=4, method=method)
    head = sparse_fold.popularity > 5
    assert found.alone[head].all()
    assert len(set(found.serving[~head])) == 4
    assert (sparse_fold.popularity == 0).any() and found.served_sizes(sparse_fold).all()
    assert found.sizes(sparse_fold).sum() == len(sparse_fold)


def test_more_clusters_than_distinct_items_means_as_many_as_there_are(sparse_fold):
    rated = sparse_fold.with_features(recipe="paper").variables.by_item[sparse_fold.popularity > 0]
    assert len(grouping(sparse_fold, "tc", clusters=9_999)) == len(
        np.unique(rated.round(9), axis=0)
    )


def test_the_mixture_agrees_with_scikit_learn():
    from sklearn.mixture import GaussianMixture

    rng = np.random.default_rng(0)
    shapes = [((0, 0), (0.3, 2)), ((3, 0), (1, 0.3)), ((-3, 3), (0.6, 0.6))]
    points = np.vstack([rng.normal(centre, spread, (300, 2)) for centre, spread in shapes])
    weights = rng.integers(1, 4, len(points))
    peer = GaussianMixture(3, covariance_type="diag", n_init=3, random_state=0)
    expected = peer.fit(np.repeat(points, weights, axis=0)).predict(points)
    rough_start = np.digitize(points[:, 0], [-0.3, 3])
    assert adjusted_rand_score(rough_start, expected) < 0.7
    assert adjusted_rand_score(fit_mixture(points, weights * 1.0, rough_start), expected) > 0.97


def test_a_group_seed_follows_its_members_not_its_position(sparse_fold):
    each_item, tail = grouping(sparse_fold, "ei"), grouping(sparse_fold, "ct", alpha=5)
    head = sparse_fold.popularity > 5
    seeds = [one.seeds(sparse_fold)[one.serving[head]] for one in (each_item, tail)]
    assert_allclose(*seeds)
    assert len(set(seeds[0])) == head.sum()
