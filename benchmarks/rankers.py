"""Each ranker's fit, lists and similar items, beside the same method in implicit and irspack.

A part is a log of `shapes.LOGS`, and then perhaps some rankers: `rankers:large:rp3:svd`. The peers
are called as their own users would call them, with our default sizes.
"""

import io
import multiprocessing
import resource
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import cache, partial
from typing import Any, NamedTuple

import irspack
import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from irspack.utils.id_mapping import retrieve_recommend_from_score
from scipy import sparse

from benchmarks.harness import cpu_timed, publish
from benchmarks.shapes import LOGS, log_of
from ltlab.data import Ratings
from ltlab.engine.lists import Histories, fit_recommender
from ltlab.plugin import Fold, Ints, Ranker, Registry, interactions

TOP, SAMPLE, PEER_BLOCK = 20, 512, 64
MOST_DENSE_ITEMS = 10_000
"""Beyond this, irspack's EASE takes minutes and many gigabytes."""


class Fitted(NamedTuple):
    lists: Callable[[Ints], object]
    similar: Callable[[Ints], object] | None = None


def ours(name: str, fold: Fold) -> Fitted:
    fitted = fit_recommender(fold, None, fold.registry.create(Ranker, name))
    histories = Histories.of(fold)
    return Fitted(
        lambda users: fitted.lists(histories[users], TOP), partial(fitted.similar, count=TOP)
    )


def by_implicit(create: Callable[..., Any], fold: Fold) -> Fitted:
    matrix, model = sparse.csr_matrix(interactions(fold)), create(num_threads=1)
    model.fit(matrix, show_progress=False)
    matrix = matrix.astype(float) if isinstance(model, CosineRecommender) else matrix
    return Fitted(
        lambda users: model.recommend(users, matrix[users], TOP),
        partial(model.similar_items, N=TOP),
    )


def by_irspack(create: Callable[..., Any], fold: Fold) -> Fitted:
    model = create(sparse.csr_matrix(interactions(fold))).learn()

    def lists(users: Ints) -> None:
        for some in np.array_split(users, -(-len(users) // PEER_BLOCK)):
            retrieve_recommend_from_score(model.get_score_remove_seen(some), [], TOP, 1)

    return Fitted(lists)


METHODS: dict[str, Callable[[Fold], Fitted]] = {
    "popular": partial(ours, "popular"),
    "irspack-popular": partial(by_irspack, irspack.TopPopRecommender),
    "itemknn": partial(ours, "itemknn"),
    "implicit-knn": partial(by_implicit, partial(CosineRecommender, K=200)),
    "rp3": partial(ours, "rp3"),
    "irspack-rp3": partial(
        by_irspack, partial(irspack.RP3betaRecommender, beta=0.3, top_k=200, n_threads=1)
    ),
    "ease": partial(ours, "ease"),
    "irspack-ease": partial(by_irspack, partial(irspack.DenseSLIMRecommender, reg=100)),
    "svd": partial(ours, "svd"),
    "ials": partial(ours, "ials"),
    "implicit-als": partial(by_implicit, partial(AlternatingLeastSquares, 64, iterations=10)),
    "blend": partial(ours, "blend"),
}


@cache
def fold_of(log: str) -> Fold:
    """The whole log, with the users' histories built, so that no method is charged for them."""
    fold = _whole(LOGS[log]())
    Histories.of(fold)
    return fold


def measure(log: str, method: str) -> dict[str, Any]:
    """In a forked process, so that the peak of memory is this method's alone."""
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        fold = fold_of(log)
        # The same code runs on a little data first, so that it is compiled and loaded.
        _timings(method, _whole(log_of(5_000, 200, min(fold.n_items, 6_000))), PEER_BLOCK)
        before = _peak_mb()
        return {"log": log, "method": method} | _timings(method, fold) | {"MB": _peak_mb() - before}


def run(log: str | None = None, *methods: str) -> None:
    for name in [log] if log else LOGS:
        rows, items = [], fold_of(name).n_items
        for method in methods or METHODS:
            if method != "irspack-ease" or items <= MOST_DENSE_ITEMS:
                with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
                    rows.append(child.submit(measure, name, method).result())
        publish("-".join(["rankers", name, *methods]), pd.DataFrame(rows))
        fold_of.cache_clear()


def _timings(method: str, fold: Fold, sample: int = SAMPLE) -> dict[str, float]:
    fitted, seconds = cpu_timed(partial(METHODS[method], fold))
    row = {"fit s": seconds}
    questions = {
        "list ms": (fitted.lists, fold.activity),
        "similar ms": (fitted.similar, fold.popularity),
    }
    for column, (ask, counts) in questions.items():
        if ask:
            codes = np.random.default_rng(0).choice(np.flatnonzero(counts), sample)
            ask(codes[:1])  # What a model builds on first use is no part of each list.
            row[column] = 1e3 * cpu_timed(partial(ask, codes))[1] / sample
    row["busiest ms"] = (
        1e3 * cpu_timed(partial(fitted.lists, fold.activity.argmax(keepdims=True)))[1]
    )
    return row


def _whole(data: Ratings) -> Fold:
    return Fold.of(data, slice(None), Registry())


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
