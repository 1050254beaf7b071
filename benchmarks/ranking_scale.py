"""Ranking at size: Gowalla's published split, all of Book-Crossing, and ten million rows."""

import json
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import cpu_timed, data_path, publish, run_ltlab
from ltlab.data import Ratings
from ltlab.engine.lists import Histories, fit_recommender
from ltlab.plugin import Fold, Ranker, Registry

Row = dict[str, Any]


def gowalla() -> Row:
    """`blend` with its defaults: it sees the training file alone."""
    files = "--data", data_path("gowalla/train.csv.gz"), "--test", data_path("gowalla/test.csv.gz")
    candidate = "--learner", "blend", "--strategy", "ei", "--top-n", 20
    run = run_ltlab("evaluate", *files, *candidate, "--json")
    result = json.loads(run.output)
    measures = {key: result[key] for key in ("recall", "ndcg", "users")}
    return {"what": "Gowalla, blend", "seconds": run.seconds, "peak_gb": run.peak_gb} | measures


def book_crossing() -> Row:
    with tempfile.TemporaryDirectory() as store:
        flags = "--data", data_path("book-crossing"), "--zeros", "keep", "--task", "ranking"
        run = run_ltlab("study", "create", "books", *flags, "--store", store, "--json")
    return {"what": "Book-Crossing, study", "seconds": run.seconds, "peak_gb": run.peak_gb}


def ten_million(names: str = "popular itemknn rp3 ease svd ials blend") -> Iterator[Row]:
    """Random interactions of 100,000 users with 200,000 items. User 0 has 95% of the items."""
    random, users, items = np.random.default_rng(0), 100_000, 200_000
    pairs = (users * random.random(10_000_000) ** 2).astype(np.int64) * items
    pairs += (items * random.random(len(pairs)) ** 3).astype(np.int64)
    pairs = np.unique(np.append(pairs, np.arange(int(0.95 * items))))
    data = Ratings.from_columns(*np.divmod(pairs, items), np.ones(len(pairs)))
    registry = Registry()
    fold = Fold.of(data, slice(None), registry)
    histories = Histories.of(fold)[np.arange(0, fold.n_users, fold.n_users // 128)[:128]]
    for name in names.split():
        started = time.process_time()
        fitted = fit_recommender(fold, None, registry.create(Ranker, name))
        fitting = time.process_time() - started
        _, listing = cpu_timed(lambda fitted=fitted: fitted.lists(histories, 20))
        yield {"ranker": name, "rows": len(fold), "fit_s": fitting, "list_ms": listing / 0.128}


def run() -> None:
    publish("ranking-large", pd.DataFrame([gowalla(), book_crossing()]))
    publish("ranking-ten-million", pd.DataFrame(ten_million()))
