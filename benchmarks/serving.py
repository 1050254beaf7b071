"""A study's model at work, from Python, MLflow, HTTP and the command line, beside implicit.

A part is one of `STUDIES`. Each study is short, and has the kind of model that a default one does.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

import ltlab
from benchmarks.harness import cpu_timed, data_path, publish, run_ltlab
from benchmarks.over_http import request_times
from benchmarks.shapes import LOGS, write_log
from ltlab.machine import one_thread
from ltlab.model import Predictor
from ltlab.tracking.library import mlflow

RANKING = ("--task", "ranking", "--learner", "blend", "--strategy", "ac")
STUDIES = {
    "ml-1m-rating": ("ml-1m", ("--learner", "hybrid", "--strategy", "ei")),
    "ml-1m-ranking": ("ml-1m", RANKING),
} | {log: (log, RANKING) for log in LOGS}
SHORT = ("--trials", 1, "--folds", 2, "--holdout", 0, "--jobs", 1, "--no-report")
BATCH = 1_000
MOST_SCORES = 10**9
"""With more users × items, only the command line is asked for every list."""

Timings = Iterator[tuple[str, float]]


def milliseconds(work: Callable[[], object]) -> float:
    """The median CPU time of up to 51 calls, or as many as fit in a second."""
    times: list[float] = []
    while len(times) < 51 and sum(times) < 1:
        times.append(cpu_timed(work)[1])
    return 1e3 * float(np.median(times))


class Questions:
    """Whom and what to ask about: a seeded batch, a typical one and the busiest user."""

    def __init__(self, model: Predictor) -> None:
        histories, rng = model.parts.histories, np.random.default_rng(0)
        counts = np.diff(histories.starts)
        self.user_codes = rng.choice(np.flatnonzero(counts), BATCH, replace=False)
        self.item_codes = rng.choice(histories.items, BATCH)
        self.users = model.users.ids[self.user_codes].tolist()
        self.items = model.items.ids[self.item_codes].tolist()
        self.user = model.users.ids[np.argsort(counts)[len(counts) // 2]]
        self.busiest = model.users.ids[counts.argmax()]
        self.lists_all = len(model.users) * len(model.items) <= MOST_SCORES
        self.requests = {
            "one list": [{"user": self.user}],
            "one list, history": [{"history": self.items[:3]}],
            "1,000 lists": [{"user": user} for user in self.users],
            "1,000 histories": [{"history": [item, *self.items[:2]]} for item in self.items],
            "similar to one": [{"item": self.items[0]}],
        }


def in_python(model: Predictor, ask: Questions) -> Timings:
    calls: dict[str, Callable[[], object]] = {
        "one list": partial(model.recommend, ask.user),
        "one list, tail": partial(model.recommend, ask.user, tail=True),
        "one list, history": partial(model.recommend, history=ask.items[:3]),
        "one list, reasons": partial(model.recommend, ask.user, reasons=True),
        "one list, top 1,000": partial(model.recommend, ask.user, 1_000),
        "busiest user's list": partial(model.recommend, ask.busiest),
        "busiest user's reasons": partial(model.recommend, ask.busiest, reasons=True),
        "1,000 lists": partial(model.recommend, ask.users),
        "similar to one": partial(model.similar, ask.items[0]),
        "similar to one, every item": partial(model.similar, ask.items[0], len(model.items)),
        "similar to 1,000": partial(model.similar, ask.items),
    }
    if ask.lists_all:
        calls["all lists"] = partial(model.recommend, all=True)
        calls["all lists, top 20"] = partial(model.recommend, all=True, top=20)
        calls["all lists, top 100"] = partial(model.recommend, all=True, top=100)
    model.recommend(ask.users[:100], tail=True)  # This loads the compiled code.
    model.recommend(ask.user, reasons=True)
    return ((name, milliseconds(call)) for name, call in calls.items())


def by_implicit(model: Predictor, ask: Questions) -> Timings:
    """ALS with 64 factors. Its time does not depend on how well they are fitted."""
    seen = sparse.csr_matrix(model.parts.histories.matrix(len(model.items)))
    peer = AlternatingLeastSquares(64, iterations=1, num_threads=1, random_state=0)
    peer.fit(seen, show_progress=False)
    one, everyone = int(ask.user_codes[0]), np.arange(seen.shape[0])
    calls: dict[str, Callable[[], object]] = {
        "one list": lambda: peer.recommend(one, seen[one]),
        "one list, history": lambda: peer.recommend(one, seen[one], recalculate_user=True),
        "one list, top 1,000": lambda: peer.recommend(one, seen[one], 1_000),
        "1,000 lists": lambda: peer.recommend(ask.user_codes, seen[ask.user_codes]),
        "similar to one": partial(peer.similar_items, int(ask.item_codes[0])),
        "similar to 1,000": partial(peer.similar_items, ask.item_codes),
    }
    if ask.lists_all:
        calls["all lists"] = partial(peer.recommend, everyone, seen)
        calls["all lists, top 20"] = partial(peer.recommend, everyone, seen, 20)
        calls["all lists, top 100"] = partial(peer.recommend, everyone, seen, 100)
    return ((name, milliseconds(call)) for name, call in calls.items())


def through_mlflow(folder: Path, ask: Questions) -> Timings:
    yield "load", milliseconds(partial(mlflow.pyfunc.load_model, str(folder)))
    served = mlflow.pyfunc.load_model(str(folder))
    for name, records in ask.requests.items():
        yield name, milliseconds(partial(served.predict, pd.DataFrame(records)))


def on_command_line(store: Path, ask: Questions) -> Iterator[tuple[str, float, float]]:
    """Each command's time, and its peak of memory."""
    commands = {
        "one list": ("recommend", "--user", ask.user),
        "similar to one": ("similar", "--item", ask.items[0]),
        "all lists": ("recommend", "--all", "--output", store / "lists.csv"),
        "similar to all": ("similar", "--all", "--output", store / "similar.csv"),
    }
    for name, (command, *flags) in commands.items():
        runs = [run_ltlab(command, "study", *flags, "--store", store)]
        while len(runs) < 3 and runs[0].cpu_seconds < 3:
            runs.append(run_ltlab(command, "study", *flags, "--store", store))
        yield name, 1e3 * float(np.median([run.cpu_seconds for run in runs])), runs[0].peak_gb


def create_study(part: str, store: Path) -> None:
    source, flags = STUDIES[part]
    data = write_log(LOGS[source](), store / "log.parquet") if source in LOGS else data_path(source)
    run = run_ltlab("study", "create", "study", "--data", data, *flags, *SHORT, "--store", store)
    print(f"{part}: the study took {run.cpu_seconds:.0f} CPU seconds and {run.peak_gb:.2f} GB.")


def measure(store: Path) -> pd.DataFrame:
    """Milliseconds: a row for each question, and a column for each way to ask it."""
    study = ltlab.open_study("study", store)
    model = study.model()
    ask = Questions(model)
    with tempfile.TemporaryDirectory() as exported:
        study.export(exported)
        columns = {
            "python": {"load": milliseconds(study.model)} | dict(in_python(model, ask)),
            "implicit": dict(by_implicit(model, ask)),
            "mlflow": dict(through_mlflow(Path(exported), ask)),
            "http": dict(request_times(Path(exported), ask.requests)),
        }
    commands = pd.DataFrame(on_command_line(store, ask), columns=["", "command", "command GB"])
    return pd.concat([pd.DataFrame(columns), commands.set_index("")], axis=1).reset_index(
        names="question"
    )


def run(*parts: str) -> None:
    for part in parts or STUDIES:
        with tempfile.TemporaryDirectory() as store, one_thread():
            create_study(part, Path(store))
            publish(f"serving-{part}", measure(Path(store)))
