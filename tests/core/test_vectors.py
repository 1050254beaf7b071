import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_array_equal

from ltlab.contract.vectors import aligned, any_lane, fill, load, pack, sqrt, store, where


@njit
def every_operation(table, out):
    a, b = load(table, 0, 4), load(table, 1, 4)
    store(out, 0, (a + b) * (a - 0.5) / b)
    store(out, 1, sqrt(a * 3.0))
    store(out, 2, where((a > b) & (a <= 0.9), a, fill(7.0, a)))
    store(out, 3, pack((table[1, 3], table[0, 0], table[1, 1], table[0, 2])))
    return any_lane(a > 0.9), any_lane(a > 1.0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_lane_rounds_as_numpy_does(dtype):
    a, b = table = np.array([[0.1, 0.7, 0.95, 0.3], [0.3, 0.2, 0.6, 0.3]], dtype)
    out = np.empty((4, 4), dtype)
    assert every_operation(table, out) == (True, False)
    chosen, packed = [7, a[1], 7, 7], [b[3], a[0], b[1], a[2]]
    assert_array_equal(out, [(a + b) * (a - 0.5) / b, np.sqrt(a * 3), chosen, packed])


def test_aligned_zeros_start_a_cache_line():
    for size in range(1, 20):
        cells = aligned(size, np.float32)
        assert len(cells) == size and not cells.any() and cells.ctypes.data % 64 == 0
