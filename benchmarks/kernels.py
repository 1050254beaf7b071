"""The latent plugin's own SVD and boosted trees, beside the library calls that they replace."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import svds
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.utils.extmath import randomized_svd

import ltlab
from benchmarks.harness import cpu_timed, data_path, publish
from ltlab.plugin import Floats, leading_directions
from ltlab_latent.implicit import POWER_ITERATIONS
from ltlab_latent.trees import DEPTH, LEARNING_RATE, Trees

NAMES = ("ml-100k", "movietweetings", "book-crossing")
VECTORS = 64
TREES, ROWS, INPUTS = 50, 90_000, 50


def run() -> None:
    publish("kernels-svd", pd.DataFrame([row for name in NAMES for row in singular_vectors(name)]))
    publish("kernels-trees", pd.DataFrame(boosted_trees()))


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
