"""Loading a study's model and making lists on MovieLens-1M, beside implicit's batch `recommend`.

Each study is short, and chooses the kind of model that a default study does.
"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

import ltlab
from benchmarks.harness import data_path, publish, run_ltlab
from ltlab.machine import one_thread
from ltlab.model import Predictor

STUDIES = {
    "rating": ("--learner", "hybrid", "--strategy", "ei"),
    "ranking": ("--task", "ranking", "--learner", "blend", "--strategy", "ac"),
}
SHORT = ("--trials", 2, "--folds", 2, "--no-report", "--json")
FACTORS = 64
REPEATS = 5


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The median, by the wall clock."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def peak_mb(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def implicit_seconds(model: Predictor) -> float:
    """Its time does not depend on how well its factors are fitted."""
    seen = sparse.csr_matrix(model.parts.histories.matrix(len(model.items)))
    peer = AlternatingLeastSquares(factors=FACTORS, iterations=2, num_threads=1, random_state=0)
    peer.fit(seen, show_progress=False)
    return seconds(lambda: peer.recommend(np.arange(seen.shape[0]), seen, N=10))


def measure(name: str, store: Path) -> dict[str, object]:
    study = ltlab.open_study(name, store)
    model = study.model()
    users = model.recommend(all=True, top=1)["user"]
    one = [seconds(lambda user=user: model.recommend(user), 1) for user in users[::20]]
    tail = [seconds(lambda user=user: model.recommend(user, tail=True), 1) for user in users[::20]]
    everyone, peer = seconds(lambda: model.recommend(all=True)), implicit_seconds(model)
    command = "recommend", name, "--user", users[0], "--store", store
    return {
        "study": name,
        "model": study.practical_best.label,
        "load s": seconds(lambda: ltlab.open_study(name, store).model()),
        "command s": float(np.median([run_ltlab(*command).seconds for _ in range(3)])),
        "one user ms": 1e3 * np.median(one),
        "one user p99 ms": 1e3 * np.quantile(one, 0.99),
        "tail list ms": 1e3 * np.median(tail),
        "history ms": 1e3 * seconds(lambda: model.recommend(history=["1", "260", "1196"]), 51),
        "all users s": everyone,
        "implicit s": peer,
        "ratio": everyone / peer,
        "top 20 s": seconds(lambda: model.recommend(all=True, top=20), 3),
        "half the users MB": peak_mb(lambda: model.recommend(users[::2])),
        "all users MB": peak_mb(lambda: model.recommend(all=True)),
    }


def run() -> None:
    with tempfile.TemporaryDirectory() as store, one_thread():
        for name, flags in STUDIES.items():
            run_ltlab(
                "study",
                "create",
                name,
                "--data",
                data_path("ml-1m"),
                *flags,
                *SHORT,
                "--store",
                store,
            )
        publish("serving", pd.DataFrame([measure(name, Path(store)) for name in STUDIES]))
