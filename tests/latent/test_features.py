"""Attributes, topics, singular vectors and neighbours, against peers and naive versions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import digamma
from sklearn.decomposition import LatentDirichletAllocation

from ltlab_latent import neighbours, topics
from ltlab_latent.attributes import Attributes


def sharing(matrix):
    """The sets of rows that share a label."""
    return sorted(np.flatnonzero(column).tolist() for column in matrix.toarray().T)


def test_locations_become_nested_areas():
    table = pd.DataFrame(
        {
            "location": [
                *("85711", "85722", "86000"),
                *("Paris, Texas, USA", "paris,texas,usa", "Reno, Nevada, USA"),
                *("paris, n/a, france", None, ""),
            ]
        }
    )
    levels = [sharing(level) for level in Attributes(table).places(np.ones(9, bool))]
    assert levels == [[[0, 1, 2]], [[0, 1]], [[0, 1]], [[3, 4, 5]], [[3, 4]], [[3, 4]]]


def test_only_rated_rows_decide_vocabularies_and_scales():
    table = pd.DataFrame(
        {
            "title": ["The Été 1999", "the été 1999", "Solo", "solo été", None],
            "genres": ["A|B", "B", None, "A|B", "C"],
            "price": [1.0, 3.0, np.nan, 1e9, -5.0],
        }
    )
    rated = np.array([True, True, True, False, False])
    assert sharing(Attributes(table).words(rated)) == [[0, 1, 3]]
    assert sharing(next(Attributes(table).labels(rated))) == [[0, 1, 3]]
    (price,) = Attributes(table).numbers(rated)
    assert_allclose(price.ravel() / price[1], [-1, 1, 0, 2, -2])


def test_topic_shares_match_scikit_learn_and_find_planted_topics():
    rng = np.random.default_rng(0)
    planted = np.arange(90) % 3
    counts = sparse.csr_array(rng.poisson(1.0, (90, 30)) * (np.arange(30) % 3 == planted[:, None]))
    by_word = topics.fit_topics(counts, 3, seed=0)
    shares = topics.infer_shares(counts, by_word)

    peer = LatentDirichletAllocation(3, doc_topic_prior=topics.DOCUMENT_PRIOR, max_iter=1)
    peer.fit(counts)
    peer.exp_dirichlet_component_ = np.exp(digamma(by_word) - digamma(by_word.sum(axis=0))).T.copy()
    assert_allclose(shares, peer.transform(counts), atol=1e-3)
    assert len(set(zip(planted, shares.argmax(axis=1), strict=True))) == 3
    assert len(set(shares.argmax(axis=1))) == 3


@pytest.mark.parametrize("unrated", [0, 2_000])
def test_similar_items_match_a_naive_loop(unrated):
    rng = np.random.default_rng(0)
    rated = np.pad(rng.random((12, 15)) < 0.3, ((0, unrated), (0, 0)))
    items, users = np.nonzero(rated)
    values = rng.normal(size=(len(items), 2))
    by_item = sparse.csr_array((np.arange(len(items)), (items, users)), rated.shape)
    asked = rng.integers(15, size=40), rng.integers(12, size=40)
    lists = [neighbours.RatingLists.of(rows, values) for rows in (by_item.T.tocsr(), by_item)]
    found, over_users = np.hsplit(neighbours.Similar(*lists).columns(*asked), 2)
    assert_array_equal(over_users, neighbours.Similar(*lists[::-1]).columns(*asked[::-1])[:, :6])

    counts = rated.sum(axis=1)
    cosines = rated * 1.0 @ rated.T
    cosines /= np.sqrt(np.outer(counts, counts)) + neighbours.CO_RATER_SHRINKAGE
    np.fill_diagonal(cosines, 0)
    for row, user, item in zip(found, *asked, strict=True):
        expected = []
        for power, damping in zip((1, 4), neighbours.DAMPING, strict=True):
            weights = cosines[item, items[users == user]] ** power
            expected += [
                sum(weights),
                *weights @ values[users == user] / (sum(weights) + damping),
            ]
        assert_allclose(row, expected, atol=1e-6)


def test_recent_ratings_by_hand():
    times = np.array([10, 0, 100, 10, np.nan])
    values = np.array([[1.0], [2], [4], [8], [16]])
    recent = neighbours.Recent.of(np.array([0, 0, 0, 1, 0]), times, values, (0, 10))
    found = recent.columns(np.array([0, 0, 2]), np.array([10, np.nan, 10]))
    assert_allclose(found, [[1, 1 / 3, 2, 3 / 4], [0, 0, 0, 0], [0, 0, 0, 0]])
