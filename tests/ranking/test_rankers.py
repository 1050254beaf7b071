"""The rankers against their formulas, and against the libraries that also have them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ltlab.data import Ratings
from ltlab.engine.lists import Histories, fit_recommender
from ltlab.plugin import Fold, Ranker, dense_product, interactions, largest_products

PLAIN = {"dropout": 0, "beta": 0, "balance": 0, "ridge": 20}


def scores(fold, name, **params):
    ranker = fold.registry.create(Ranker, name, {f"{name}.{k}": v for k, v in params.items()})
    return ranker.fit(fold).scores(interactions(fold))


def normalised_ease(dense, ridge=10, dropout=1, beta=0.4, balance=0.15):
    users, items = dense.sum(1).clip(1), dense.sum(0)
    gram = dense.T @ (dense * users[:, None] ** -beta)
    weights = np.linalg.solve(gram + np.diag(ridge + dropout * items), gram)
    return dense @ (weights * (items.clip(1)[:, None] / items.clip(1)) ** balance)


def plain_ease(dense):
    inverse = np.linalg.inv(dense.T @ dense + 20 * np.eye(dense.shape[1]))
    return dense @ (np.eye(len(inverse)) - inverse / inverse.diagonal())


def test_ease_is_the_closed_form(fold, dense):
    assert_allclose(scores(fold, "ease"), normalised_ease(dense), atol=1e-5)
    assert_allclose(scores(fold, "ease", zero_diagonal=True, **PLAIN), plain_ease(dense), atol=1e-5)


def test_ease_for_a_large_catalogue_converges_to_the_closed_form(fold, dense, monkeypatch):
    monkeypatch.setattr("ltlab_ranking.ease.MOST_DENSE_ITEMS", 10)
    solved = {"steps": 40, "negatives": 1}
    assert_allclose(scores(fold, "ease", **solved), normalised_ease(dense), atol=1e-4)
    estimated = scores(fold, "ease", zero_diagonal=True, **PLAIN, **solved)
    assert np.corrcoef(estimated[dense == 0], plain_ease(dense)[dense == 0])[0, 1] > 0.995


def test_neighbourhoods_are_their_formulas(fold, dense):
    users, items = dense.sum(1).clip(1), dense.sum(0).clip(1)
    others = 1 - np.eye(len(items))
    walk = (dense / items).T @ (dense / users[:, None]) * items**-0.3
    assert_allclose(scores(fold, "rp3"), dense @ (walk * others), atol=1e-5)
    lengths = np.sqrt(dense.sum(0) + 10)
    cosine = dense.T @ dense / np.outer(lengths, lengths)
    assert_allclose(scores(fold, "itemknn"), dense @ (cosine * others), atol=1e-4)


def test_svd_projects_on_the_leading_singular_vectors(fold, dense):
    roots = np.sqrt(dense.sum(0).clip(1))
    vectors = np.linalg.svd(dense / np.sqrt(dense.sum(1).clip(1))[:, None] / roots)[2][:3]
    expected = (dense / roots) @ vectors.T @ vectors * roots
    assert_allclose(scores(fold, "svd", rank=3), expected, atol=0.02)


def test_ials_solves_for_a_user_as_implicit_does(fold):
    from implicit.cpu.als import AlternatingLeastSquares

    fitted = fold.registry.create(Ranker, "ials", {"ials.factors": 6, "ials.ridge": 3}).fit(fold)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("implicit.cpu.als.check_blas_config", lambda: None)
        library = AlternatingLeastSquares(6, 3.0, fitted.confidence, num_threads=1)
    library.item_factors = fitted.items
    histories = interactions(fold)[:5]
    users = library.recalculate_user(range(5), sparse.csr_matrix(histories))
    assert_allclose(fitted.scores(histories), users @ fitted.items.T, atol=1e-3)


def test_the_blend_becomes_recently_popular_where_nothing_else_tells(registry):
    """Everyone takes the items of the week."""
    random = np.random.default_rng(0)
    days = random.uniform(0, 280, 6_000)
    users, items = random.integers(0, 900, 6_000), days // 35 * 8 + random.integers(0, 8, 6_000)
    _, first = np.unique(users * 100 + items, return_index=True)
    data = Ratings.from_columns(
        users[first], items[first], np.ones(len(first)), days[first] * 86400
    )
    fold = Fold.of(data, data.times < 275 * 86400, registry)
    fitted = fit_recommender(fold, None, registry.create(Ranker, "blend"))
    old = np.flatnonzero(data.item_catalogue.ids.astype(float) < 3)
    histories = Histories.from_rows(np.zeros(3), old, n_users=2)
    listed = data.item_catalogue.ids.astype(float).to_numpy()[fitted.lists(histories, 8).items]
    assert (listed >= 56).all()


@pytest.mark.parametrize("seed", range(3))
def test_sparse_products_equal_scipys(seed):
    random = np.random.default_rng(seed)
    left = sparse.csr_array(random.integers(0, 3, (40, 25)) * (random.random((40, 25)) < 0.3))
    right = random.random((25, 1 + 70 * seed))
    assert_allclose(dense_product(left, right), left @ right, rtol=1e-5)

    hashes = random.permutation(40).astype(np.uint64)
    found = largest_products(left, left.T, 6, hashes)
    for row, full in enumerate((left @ left.T).toarray() * (1 - np.eye(40))):
        best = np.lexsort((hashes, -full))[: min(6, np.count_nonzero(full))]
        assert_array_equal(found[[row]].indices, best)
        assert_array_equal(found[[row]].data, full[best])
