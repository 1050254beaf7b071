"""The default ranking study beside tuned peers, and what each of its ingredients adds.

All are judged on the study's holdout, by lists of 20. Each peer is tuned for as many CPU seconds as
the whole study took by the wall clock, or for LTLAB_PEER_SECONDS.
"""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import ltlab
from benchmarks.harness import data_path, publish, run_ltlab
from benchmarks.ranking_peers import PEERS, tune
from ltlab.engine.candidate import Candidate
from ltlab.machine import one_thread
from ltlab.plugin import Registry
from ltlab.settings.scoring import Scoring
from ltlab.store import Record
from ltlab.store.trial import ranked
from ltlab.tasks.evaluator import Evaluator

LENGTH = 20
DATA = {
    "Online Retail": ("online-retail/transactions.csv.xz", "online-retail/products.csv"),
    "MovieTweetings": ("movietweetings", None),
    "MovieLens-100K": ("ml-100k", None),
    "CiteULike-a": ("citeulike-a/saves.csv.gz", "citeulike-a/articles.csv.gz"),
    "MovieLens-1M": ("ml-1m", None),
}
AT_RANDOM = ("CiteULike-a", "MovieLens-1M")
Row = dict[str, Any]


def study(name: str, store: str, jobs: int = 2) -> tuple[Record, Row]:
    """The default study, from the command line. Its CPU seconds include logging and the report."""
    data, items = DATA[name]
    flags = ["--data", data_path(data), *(["--items", data_path(items)] if items else [])]
    flags += ["--task", "ranking", "--top-n", LENGTH, "--jobs", jobs, "--store", store]
    flags += ["--split", "kfold"] if name in AT_RANDOM else []
    run = run_ltlab("study", "create", "lists", *flags, "--json")
    rows = json.loads(run.output)["holdout"]["rows"]
    chosen = next(row for row in rows if "practical_best" in row["roles"])
    record = ltlab.open_study("lists", store).record
    assert record.outcome
    return record, {
        "method": "ltlab",
        "settings": chosen["label"],
        "trials": record.trial_count(),
        "tuning_s": run.cpu_seconds,
        "wall_s": run.seconds,
        "peak_gb": run.peak_gb,
        "validation": record.trial(record.outcome.practical_best).score,
        "ndcg": chosen["ndcg"],
        "tail_recall": chosen["tail.recall"],
    }


def evaluator_for(name: str) -> Evaluator:
    """With the splits and the sample of users that the default study has."""
    data, items = DATA[name]
    ratings = ltlab.load(data_path(data), **({"items": data_path(items)} if items else {}))
    split = "kfold" if name in AT_RANDOM else None
    scoring = Scoring(task="ranking", split=split, holdout=0.1, top_n=LENGTH)
    unsampled = Evaluator.of(ratings, scoring, Registry())
    defaults = unsampled.task.study_defaults(unsampled.splits)
    return replace(unsampled, task=type(unsampled.task)(scoring.model_copy(update=defaults)))


def seconds_to_reach(name: str, record: Record, validation: float) -> float:
    """CPU seconds to run the study's trials again, until one scores that on the validation data."""
    trials = [trial for trial in record.trials() if trial.score is not None]
    reaching = [place for place, trial in enumerate(trials) if trial.score >= validation]
    if not reaching:
        return np.nan
    evaluator, started = evaluator_for(name), time.process_time()
    for trial in trials[: reaching[0] + 1]:
        evaluator.evaluate(Candidate.of(trial))
    return time.process_time() - started


def ingredients(name: str, record: Record) -> Iterator[Row]:
    """The practical best on the holdout, with one thing taken out or swapped at a time."""
    assert record.outcome
    evaluator, chosen = evaluator_for(name), record.trial(record.outcome.practical_best)
    registry, holdout = evaluator.registry, evaluator.splits.holdout
    assert holdout

    def changed(settings: Row, strategy: str = chosen.strategy) -> Candidate:
        return Candidate.resolve(registry, strategy, chosen.learner, chosen.params | settings)

    variants = {
        "practical best": changed({}),
        "no trend": changed({"lists.trend": 0}),
        "no history half-life": changed({"lists.history_days": 0}),
        "no approval": changed({"lists.approval": 0}),
        "no exponent": changed({"lists.exponent": 0}),
        "no borrowing": changed({}, "ei"),
    }
    for strategy in ("tc", "ct", "ac"):
        best = next(one for one in ranked(record.trials()) if one.strategy == strategy)
        best = chosen if chosen.strategy == strategy else best
        own = Candidate.of(best).grouping_params(registry)
        own["lists.borrow"] = best.params["lists.borrow"]
        variants[f"borrowing under {strategy}"] = changed(own, strategy)
    with one_thread():
        results = evaluator.test_together(list(variants.values()), holdout.name)
    scored = {
        variant: evaluator.joined(candidate, [holdout], [timed])
        for (variant, candidate), timed in zip(variants.items(), results, strict=True)
    }
    used = {k: v for k, v in scored["practical best"].metrics.items() if k.startswith("lists.")}
    used = {key: value for key, value in used.items() if value}
    alone = Candidate.resolve(registry, chosen.strategy, "ease", chosen.params | used)
    scored["ease for the blend"] = evaluator.evaluate(alone, [holdout])
    for variant, evaluation in scored.items():
        tests = evaluation.minus(scored["practical best"])
        yield {
            "data": name,
            "variant": variant,
            "ndcg": evaluation.metrics["ndcg"],
            "p": tests["ndcg"].p,
            "tail_recall": evaluation.metrics["tail.recall"],
            "tail_p": tests["tail.recall"].p,
        }


def against_the_best_peer(name: str, record: Record, ours: Row, peers: list[Row]) -> Row:
    best = max(peers, key=lambda row: row["ndcg"])
    return {
        "data": name,
        "peer": best["method"],
        "ndcg_ratio": ours["ndcg"] / best["ndcg"],
        "tail_ratio": ours["tail_recall"] / best["tail_recall"] if best["tail_recall"] else np.nan,
        "reached_s": seconds_to_reach(name, record, best["validation"]),
        "peer_found_s": best["found_s"],
        "peer_tuning_s": best["tuning_s"],
    }


def run() -> None:
    methods, ratios, parts = [], [], []
    for name in DATA:
        with tempfile.TemporaryDirectory() as store:
            record, ours = study(name, store)
            seconds = float(os.environ.get("LTLAB_PEER_SECONDS", ours["wall_s"]))
            peers = [tune(evaluator_for(name), peer, seconds) for peer in PEERS]
            methods += [{"data": name} | row for row in (ours, *peers)]
            ratios.append(against_the_best_peer(name, record, ours, peers))
            parts += ingredients(name, record)
    publish("ranking-methods", pd.DataFrame(methods))
    publish("ranking-ratios", pd.DataFrame(ratios))
    publish("ranking-ingredients", pd.DataFrame(parts))
