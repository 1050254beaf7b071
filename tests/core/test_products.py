import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ltlab.contract.products import dense_product, leading_directions


@pytest.mark.parametrize("width", [1, 16, 64, 65, 150])
def test_a_product_equals_scipys_and_each_row_is_the_same_alone(width):
    random = np.random.default_rng(width)
    counts = np.arange(60)[:, None] % 13  # Rows of every length, some of them empty.
    left = sparse.csr_array(random.random((60, 20), np.float32) * (np.arange(20) < counts))
    left = left[:, random.permutation(20)]
    right = random.standard_normal((20, width), np.float32)
    product = dense_product(left, right)
    assert_allclose(product, left @ right, atol=1e-5)
    assert_array_equal(product, np.vstack([dense_product(left[[n]], right) for n in range(60)]))
    assert_array_equal(product[:, :1], dense_product(left, right[:, :1]))


def test_leading_directions_match_a_full_svd_and_ignore_empty_columns():
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(60, 4)) * [8, 5, 3, 2]) @ rng.normal(size=(4, 40))
    matrix += rng.normal(size=matrix.shape)
    found = leading_directions(sparse.csr_array(matrix), 4, seed=0)
    assert_allclose(np.abs(np.linalg.svd(matrix)[2][:4] @ found), np.eye(4), atol=1e-3)
    padded = leading_directions(sparse.csr_array(np.pad(matrix, ((2, 0), (3, 0)))), 4, seed=0)
    assert_array_equal(padded, np.pad(found, ((3, 0), (0, 0))))
