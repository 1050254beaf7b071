"""Two loops that use `ltlab.plugin.vectors`, beside what they replace."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numba import njit
from scipy import sparse

import ltlab
from benchmarks.harness import cpu_timed, data_path, publish
from ltlab.contract.products import _add_rows, dense_product
from ltlab.plugin import vectors
from ltlab_cf.similarities import add_products

NAMES = ("ml-100k", "ml-1m")
COLUMNS, TARGETS = 1_024, 1_000


@njit
def _add_singly(table, row, left, right):
    for lane in range(4):
        table[row, lane] += left[lane] * right[lane]


def _co_rater_sums(add: Any) -> Callable[..., Any]:
    """The inner loop of `cf`, for the first TARGETS items."""

    @njit
    def sums_of(by_item, by_user, sums):
        (item_starts, raters, given), (user_starts, rated, compared) = by_item, by_user
        sums[:] = 0
        for row in range(item_starts[TARGETS]):
            user, x = raters[row], given[row]
            for other in range(np.uint64(user_starts[user]), np.uint64(user_starts[user + 1])):
                y = compared[other]
                add(sums, rated[other], (x, x, y, 1.0), (y, x, y, 1.0))
        return sums.copy()

    return sums_of


def rows(name: str) -> Iterator[dict[str, Any]]:
    data = ltlab.load(data_path(name))
    ratings = sparse.csr_array((data.values.astype(float), (data.users, data.items)))
    single = ratings.astype(np.float32)
    dense = np.random.default_rng(0).random((ratings.shape[1], COLUMNS), np.float32)
    by = [(m.indptr, m.indices.astype(np.uint32), m.data) for m in (ratings.tocsc(), ratings)]
    sums = vectors.aligned(4 * ratings.shape[1], np.float64).reshape(-1, 4)

    def by_rows() -> np.ndarray:
        product = np.zeros((ratings.shape[0], COLUMNS), np.float32)
        _add_rows(single.indptr, single.indices, single.data, dense, product)
        return product

    loops = {
        "sparse × dense": {
            "ltlab": partial(dense_product, single, dense),
            "plain numba": by_rows,
            "SciPy": lambda: single @ dense,
        },
        "sums over co-raters": {
            "ltlab": partial(_co_rater_sums(add_products), *by, sums),
            "plain numba": partial(_co_rater_sums(_add_singly), *by, sums),
        },
    }
    for loop, methods in loops.items():
        row, expected = {"data": name, "loop": loop}, methods["ltlab"]()
        for method, work in methods.items():
            np.testing.assert_allclose(work(), expected, rtol=1e-4)
            row[method] = 1_000 * min(cpu_timed(work)[1] for _ in range(5))
        yield row


def run() -> None:
    publish("intrinsics", pd.DataFrame([row for name in NAMES for row in rows(name)]))
