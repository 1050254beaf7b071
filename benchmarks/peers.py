"""Other libraries' predictions on ltlab's folds, from user, item and rating alone."""

import contextlib
import hashlib
import io
import os
from collections.abc import Callable
from importlib.metadata import version

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.harness import RESULTS, cpu_timed
from ltlab.plugin import Floats, Fold, Pairs
from ltlab.tasks.evaluator import Evaluator

KEPT = RESULTS / "peers"
RERUN_VARIABLE = "LTLAB_RERUN_PEERS"
MOST_KNN_ITEMS = 15_000
"""KNNBaseline holds five items × items matrices: 9 GB at this size."""


def myfm(fold: Fold, pairs: Pairs) -> Floats:
    """Rank 10 and 150 sweeps, with each user's items and each item's users as implicit features."""
    from myfm import MyFMRegressor, RelationBlock

    def with_partners(rated: sparse.csr_array) -> sparse.csr_matrix:
        scale = sparse.diags_array(np.maximum(rated.sum(axis=1), 1) ** -0.5)
        return sparse.csr_matrix(sparse.hstack((sparse.eye_array(rated.shape[0]), scale @ rated)))

    by_item = fold.matrix(np.ones(len(fold)))
    users, items = with_partners(by_item.T.tocsr()), with_partners(by_item)

    def blocks(rows: Pairs) -> list[RelationBlock]:
        return [RelationBlock(rows.users, users), RelationBlock(rows.items, items)]

    model = MyFMRegressor(rank=10, random_seed=fold.seed)
    shapes = [fold.n_users, fold.n_items, fold.n_items, fold.n_users]
    with contextlib.redirect_stderr(io.StringIO()):  # Its progress bar.
        model.fit(None, fold.ratings, X_rel=blocks(fold.pairs), n_iter=150, group_shapes=shapes)
    return model.predict(None, X_rel=blocks(pairs))


def svdpp(fold: Fold, pairs: Pairs) -> Floats:
    from surprise import SVDpp

    return _surprise(SVDpp(random_state=fold.seed, cache_ratings=True), fold, pairs)


def knn_baseline(fold: Fold, pairs: Pairs) -> Floats:
    from surprise import KNNBaseline

    options = {"name": "pearson_baseline", "user_based": False}
    return _surprise(KNNBaseline(sim_options=options, verbose=False), fold, pairs)


def _surprise(algorithm: object, fold: Fold, pairs: Pairs) -> Floats:
    from surprise import Dataset, Reader

    rows = pd.DataFrame({"user": fold.users, "item": fold.items, "rating": fold.ratings})
    algorithm.fit(Dataset.load_from_df(rows, Reader(rating_scale=fold.scale)).build_full_trainset())
    asked = zip(pairs.users.tolist(), pairs.items.tolist(), strict=True)
    return np.array([algorithm.predict(user, item).est for user, item in asked])


PEERS: dict[str, tuple[Callable[[Fold, Pairs], Floats], str]] = {
    "myFM": (myfm, "myfm"),
    "SVD++": (svdpp, "scikit-surprise"),
    "KNNBaseline": (knn_baseline, "scikit-surprise"),
}


def fits_in_memory(peer: str, evaluator: Evaluator) -> bool:
    return peer != "KNNBaseline" or len(evaluator.splits.data.item_catalogue) <= MOST_KNN_ITEMS


def peer_errors(peer: str, evaluator: Evaluator, number: int) -> tuple[Floats, float]:
    """A peer's signed errors on one fold and its CPU seconds, kept for the next run."""
    predict, package = PEERS[peer]
    split = evaluator.splits.search[number]
    fold, pairs = split.fold(evaluator.registry), split.pairs
    digest = hashlib.sha256(f"{version(package)} {fold.seed}".encode())
    for column in (fold.users, fold.items, fold.ratings, pairs.users, pairs.items):
        digest.update(column.tobytes())
    path = KEPT / f"{predict.__name__}-{digest.hexdigest()[:16]}.npz"
    if os.environ.get(RERUN_VARIABLE) or not path.exists():
        predictions, seconds = cpu_timed(lambda: predict(fold, pairs))
        KEPT.mkdir(parents=True, exist_ok=True)
        np.savez(unfinished := KEPT / "unfinished.npz", predictions=predictions, seconds=seconds)
        unfinished.replace(path)
    with np.load(path) as kept:
        return kept["predictions"].clip(*fold.scale) - split.test.values, float(kept["seconds"])
