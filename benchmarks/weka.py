"""The first paper's nine learners beside Weka 3.6, on the same rows.

Needs a JDK, and Weka where Debian's package puts it or at WEKA_JAR. `python -m benchmarks.weka`
runs the comparison; with `answers`, it rewrites the Weka answers that the tests read.
"""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import cpu_timed, data_path, publish
from ltlab.contract.cache import Cache
from ltlab.data import DataOptions, Ratings, load
from ltlab.data.demo import synthetic
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Bools, Floats, Fold, Grouping, Ints, Pairs, Registry, group_items

CLASSES = {
    "zeror": "rules.ZeroR",
    "slr": "functions.SimpleLinearRegression",
    "stump": "trees.DecisionStump",
    "knn": "lazy.IBk",
    "lwl": "lazy.LWL",
    "svm": "functions.SMOreg",
    "rbf": "functions.RBFNetwork",
    "bagging": "meta.Bagging",
    "m5p": "trees.M5P",
}
STRATEGIES = {"ei": {}, "ct": {"ct.alpha": 30, "ct.clusters": 1}}
SAME = 1e-6
REPEAT_SECONDS = 2.0
"""Weka repeats a short run for this long, so that its quickest is of compiled code."""
OUR_REPEATS = 3

ANSWERS = Path(__file__).parents[1] / "tests" / "learners" / "weka_answers.json"
EXACT_SMO = "weka.classifiers.functions.supportVector.RegSMOImproved -T 1e-7 -L {}"
CASES: list[tuple[str, dict[str, Any], list[str]]] = [
    *((name, {}, []) for name in ("zeror", "slr", "stump", "knn", "lwl", "rbf", "m5p")),
    ("knn", {"neighbours": 5}, ["-K", "5"]),
    ("knn", {"neighbours": 7, "weighting": "inverse"}, ["-K", "7", "-I"]),
    ("knn", {"neighbours": 900, "weighting": "similarity"}, ["-K", "900", "-F"]),
    ("lwl", {"neighbours": 25, "shape": "epanechnikov"}, ["-K", "25", "-U", "1"]),
    ("lwl", {"shape": "tricube"}, ["-U", "2"]),
    ("svm", {}, ["-I", EXACT_SMO.format(0.001)]),
    ("svm", {"c": 0.2, "epsilon": 0.1}, ["-C", "0.2", "-I", EXACT_SMO.format(0.1)]),
    ("rbf", {"least_spread": 0.7, "penalty": 5}, ["-W", "0.7", "-R", "5"]),
    ("bagging", {"trees": 5000}, ["-I", "5000"]),
    (
        "bagging",
        {"trees": 5000, "leaf_ratings": 5, "depth": 2, "pruning_folds": 2},
        [
            "-I",
            "5000",
            "-W",
            "weka.classifiers.trees.REPTree",
            "--",
            "-M",
            "5",
            "-L",
            "2",
            "-N",
            "2",
        ],
    ),
    ("m5p", {"split_ratings": 12, "smoothing": 0}, ["-M", "12", "-U"]),
    ("m5p", {"split_ratings": 20, "prune": False}, ["-M", "20", "-N"]),
]


@dataclass(frozen=True)
class Task:
    """The groups that serve some pairs."""

    fold: Fold
    grouping: Grouping
    pairs: Pairs

    @classmethod
    def of(cls, fold: Fold, strategy: str, pairs: Pairs) -> "Task":
        candidate = Candidate.resolve(fold.registry, strategy, "zeror", STRATEGIES[strategy])
        grouping = group_items(fold, candidate.build(fold.registry).strategy)
        return cls(fold, grouping.only(np.unique(grouping.serving[pairs.items])), pairs)

    @cached_property
    def serving(self) -> Ints:
        return self.grouping.serving[self.pairs.items]

    @cached_property
    def queries(self) -> Floats:
        return self.fold.variables.of(self.pairs.users, self.pairs.items)

    def training(self, group: int) -> tuple[Floats, Floats]:
        rows = self.grouping.rows_of(self.fold, group)
        return self.fold.variables.training(rows), self.fold.ratings[rows]


def ask_weka(
    task: Task, learner: str, options: list[str], repeat: float = 0.0, apart: bool = True
) -> tuple[Floats, float]:
    """Weka's predictions, and its CPU seconds to fit and predict."""
    parts: list[Any] = [[len(task.grouping), task.queries.shape[1] + 1]]
    for group in range(len(task.grouping)):
        rows, queries = np.column_stack(task.training(group)), task.queries[task.serving == group]
        unrated = np.pad(queries, ((0, 0), (0, 1)), constant_values=np.nan)
        parts += [[len(rows), len(queries)], rows.ravel(), unrated.ravel()]
    command = [
        *("java", "-cp", os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")),
        *(Path(__file__).with_name("WekaDriver.java"), "apart" if apart else "in-turn"),
        *(repeat, f"weka.classifiers.{CLASSES[learner]}", *options),
    ]
    given = np.concatenate(parts).astype(">f8").tobytes()
    done = subprocess.run([*map(str, command)], input=given, stdout=subprocess.PIPE, check=True)
    output, predictions = np.frombuffer(done.stdout, ">f8"), np.empty(len(task.pairs))
    predictions[np.argsort(task.serving, kind="stable")] = output[:-1]
    return predictions, float(output[-1])


def ask_ltlab(task: Task, name: str) -> tuple[Floats, float]:
    """Like Weka, ltlab is given the variables and the groups, and reuses nothing else."""
    registry = task.fold.registry
    learner = Candidate.resolve(registry, "ei", name).build(registry).learner

    def timed() -> tuple[Floats, float]:
        fold = replace(task.fold, _cache=Cache())
        _ = fold.variables
        return cpu_timed(lambda: learner.fit(fold, task.grouping).predict(task.pairs))

    return min((timed() for _ in range(OUR_REPEATS)), key=lambda run: run[1])


def best_answers(task: Task, learner: str, pair: int, settings: dict[str, Any]) -> Floats:
    """By brute force, the answer of every line or stump that ties for the least error."""
    (inputs, ratings), query = task.training(task.serving[pair]), task.queries[pair]
    weights = np.ones(len(ratings))
    if learner == "lwl":
        span = np.ptp(np.vstack((inputs, query)), axis=0)
        distances = np.linalg.norm((inputs - query) / np.where(span > 0, span, 1), axis=1)
        distances /= np.sort(distances)[min(settings.get("neighbours", 0), len(ratings)) - 1]
        shapes = {"linear": (1, 1), "epanechnikov": (2, 1), "tricube": (3, 3)}
        inner, outer = shapes[settings.get("shape", "linear")]
        weights = (1.0001 - distances**inner) ** outer
        inputs, ratings, weights = (part[distances <= 1] for part in (inputs, ratings, weights))
    mean = np.average(ratings, weights=weights)
    gains, answers = [0.0], [mean]
    for values, asked in zip(inputs.T, query, strict=True):
        distinct, codes = np.unique(values, return_inverse=True)
        if learner != "slr":
            left = np.bincount(codes, weights).cumsum()[:-1]
            excess = np.bincount(codes, weights * (ratings - mean)).cumsum()[:-1]
            right, cuts = weights.sum() - left, (distinct[:-1] + distinct[1:]) / 2
            gains.extend(excess**2 * (1 / left + 1 / right))
            answers.extend(mean + np.where(asked <= cuts, excess / left, -excess / right))
        elif len(distinct) > 1:
            slope, intercept = np.polyfit(values, ratings, 1)
            gains.append(slope**2 * values.var() * len(values))
            answers.append(intercept + slope * asked)
    return np.array(answers)[np.array(gains) >= max(gains) - 1e-9]


def tied(task: Task, learner: str, ours: Floats, theirs: Floats) -> Bools:
    """Where the two differ, and each is the answer of a model with the least error."""
    explained = np.zeros(len(ours), bool)
    if learner in ("slr", "stump", "lwl"):
        for pair in np.flatnonzero(np.abs(ours - theirs) > SAME):
            best = best_answers(task, learner, pair, {})
            explained[pair] = all(np.abs(best - one[pair]).min() <= SAME for one in (ours, theirs))
    return explained


def compare(task: Task, learner: str, ratings: Floats) -> dict[str, float]:
    def rmse(predictions: Floats) -> float:
        return float(np.sqrt(np.mean((predictions.clip(*task.fold.scale) - ratings) ** 2)))

    ours, our_seconds = ask_ltlab(task, learner)
    theirs, their_seconds = ask_weka(task, learner, [], REPEAT_SECONDS)
    same, ties = np.abs(ours - theirs) <= SAME, tied(task, learner, ours, theirs)
    row = {
        "same": same.sum(),
        "tied": ties.sum(),
        "different": (~same & ~ties).sum(),
        "rmse": rmse(ours),
        "weka_rmse": rmse(theirs),
        "rmse_gap_percent": 100 * (rmse(ours) / rmse(theirs) - 1),
        "seconds": our_seconds,
        "weka_seconds": their_seconds,
        "times_faster": their_seconds / our_seconds,
    }
    if CLASSES[learner].startswith("lazy"):
        in_turn, _ = ask_weka(task, learner, [], apart=False)
        row |= {
            "same_in_turn": (np.abs(ours - in_turn) <= SAME).sum(),
            "rmse_in_turn": rmse(in_turn),
        }
    return row


def _fold_and_tests(data: Ratings, tested: Bools, fewest: int) -> tuple[Fold, Bools]:
    """The fold without `tested`, and those of them whose item has `fewest` training ratings."""
    fold = Fold.of(data, ~tested, Registry()).with_features(recipe="paper")
    return fold, tested & (fold.popularity[data.items] >= fewest)


def run() -> None:
    folder = data_path("ml-100k")
    data = load(folder / "u1.base", DataOptions(test=str(folder / "u1.test")))
    assert data.given_test is not None
    fold, tested = _fold_and_tests(data, data.given_test, 10)
    pairs = Pairs(data.users, data.items)[tested]
    rows = [
        {"learner": learner, "strategy": strategy}
        | compare(Task.of(fold, strategy, pairs), learner, data.values[tested])
        for learner in CLASSES
        for strategy in STRATEGIES
    ]
    publish("weka", pd.DataFrame(rows))


def write_answers() -> None:
    """Synthetic ratings and Weka's answers for `ct`, with null where rounding breaks a tie."""
    data = synthetic(ratings=900, users=110, items=36, seed=3)
    fold, tested = _fold_and_tests(data, np.arange(len(data)) % 9 == 0, 1)
    task = Task.of(fold, "ct", Pairs(data.users, data.items)[tested])
    cases = []
    for learner, settings, options in CASES:
        answers = ask_weka(task, learner, options)[0].round(7).tolist()
        for pair in range(len(answers)) if learner in ("slr", "stump", "lwl") else ():
            if np.ptp(best_answers(task, learner, pair, settings)) > SAME:
                answers[pair] = None
        cases.append({"learner": learner, "settings": settings, "answers": answers})
    about = {
        "made_by": "python -m benchmarks.weka answers",
        "strategy": STRATEGIES["ct"],
        "users": data.users.tolist(),
        "items": data.items.tolist(),
        "ratings": data.values.astype(int).tolist(),
        "tested": np.flatnonzero(tested).tolist(),
    }
    ANSWERS.write_text("[\n" + ",\n".join(map(json.dumps, [about, *cases])) + "\n]\n")


if __name__ == "__main__":
    write_answers() if sys.argv[1:] == ["answers"] else run()
