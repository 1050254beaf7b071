"""ltlab's own kernels, beside the library calls that they replace."""

from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import svds
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.utils.extmath import randomized_svd

import ltlab
from benchmarks.harness import cpu_timed, data_path, publish
from ltlab.contract.products import dense_product
from ltlab.plugin import Floats, Fold, Registry, leading_directions
from ltlab_grouping import neighbours
from ltlab_grouping.space import VariableSpace
from ltlab_latent.implicit import POWER_ITERATIONS
from ltlab_latent.trees import DEPTH, LEARNING_RATE, Trees

NAMES = ("ml-100k", "movietweetings", "book-crossing")
VECTORS = 64
ALPHAS = (1_000, 10_000)
TREES, ROWS, INPUTS = 50, 90_000, 50


def run() -> None:
    publish("kernels-svd", pd.DataFrame([row for name in NAMES for row in singular_vectors(name)]))
    publish("kernels-trees", pd.DataFrame(boosted_trees()))
    publish("kernels-nearest", pd.DataFrame(map(nearest_items, ALPHAS)))
    publish("kernels-column", pd.DataFrame(map(one_column, NAMES)))


def singular_vectors(name: str) -> list[dict[str, object]]:
    """CPU seconds, and the share of the squares of who rated what that the vectors capture."""
    data = ltlab.load(data_path(name))
    matrix = sparse.csr_array((np.ones(len(data), np.float32), (data.users, data.items)))
    options = {"n_oversamples": VECTORS // 4 + 8, "n_iter": POWER_ITERATIONS, "random_state": 0}
    methods = {
        "ltlab": lambda: leading_directions(matrix, VECTORS, 0, POWER_ITERATIONS),
        "randomized_svd": lambda: randomized_svd(matrix, VECTORS, **options)[2].T,
        "svds": lambda: svds(matrix, VECTORS, tol=0.01, random_state=0)[2].T,
    }
    rows = []
    for method, work in methods.items():
        vectors, seconds = min((cpu_timed(work) for _ in range(2)), key=lambda result: result[1])
        captured = ((matrix @ vectors) ** 2).sum(dtype=float) / len(data)
        rows.append({"data": name, "method": method, "cpu_seconds": seconds, "captured": captured})
    return rows


def boosted_trees() -> list[dict[str, object]]:
    """CPU seconds to fit, and the test error, on a table as large and as noisy as `hybrid`'s."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2, ROWS, INPUTS)).astype(np.float32)
    signal = (inputs[..., 0] > 0) * inputs[..., 1] + np.abs(inputs[..., 2]) - 0.8
    targets = 0.2 * signal + rng.normal(size=(2, ROWS))
    peer = HistGradientBoostingRegressor(
        max_iter=TREES, max_depth=DEPTH, learning_rate=LEARNING_RATE, max_bins=32, max_features=0.2
    )
    own = partial(Trees.fit, most=TREES, seed=0)
    rows = []
    for method, fit in (("ltlab", own), ("HistGradientBoostingRegressor", peer.fit)):
        fit(inputs[0, :1_000], targets[0, :1_000])
        model, seconds = cpu_timed(partial(fit, inputs[0], targets[0]))
        errors: Floats = model.predict(inputs[1]) - targets[1]
        rows.append({"method": method, "cpu_seconds": seconds, "rmse": errors.std()})
    return rows


def nearest_items(alpha: int) -> dict[str, object]:
    """CPU seconds to find each MovieLens-100K item's nearest items that hold `alpha` ratings."""
    fold = Fold.of(ltlab.load(data_path("ml-100k")), slice(None), Registry())
    vectors = fold.vectors(VariableSpace())
    search = partial(neighbours.nearest_until, fold, vectors, vectors, alpha)
    row, lengths = {"alpha": alpha}, search()[1]
    for method, share in (("ltlab", neighbours.TREE_SHARE), ("KDTree alone", np.inf)):
        with patch.object(neighbours, "TREE_SHARE", share):
            np.testing.assert_array_equal(search()[1], lengths)
            row[method] = min(cpu_timed(search)[1] for _ in range(3))
    return row


def one_column(name: str) -> dict[str, object]:
    """CPU milliseconds for items × users times one column, as in the scores of one user."""
    data = ltlab.load(data_path(name))
    matrix = sparse.csr_array((data.values.astype(np.float32), (data.items, data.users)))
    column = np.random.default_rng(0).random((matrix.shape[1], 1), np.float32)
    methods = {"ltlab": partial(dense_product, matrix, column), "SciPy": lambda: matrix @ column}
    np.testing.assert_allclose(*(work() for work in methods.values()), rtol=1e-4)
    times = {key: min(cpu_timed(work)[1] for _ in range(50)) for key, work in methods.items()}
    return {"data": name} | {key: 1_000 * seconds for key, seconds in times.items()}
