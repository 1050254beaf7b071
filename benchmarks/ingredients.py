"""What each ingredient of `bmf` and `hybrid` adds: the change in RMSE when it alone is changed."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.errors import RATINGS_ALONE, differences, errors_of, evaluator_on, in_tail
from benchmarks.harness import publish

FOLDS_RUN = {"ml-100k": 5, "movietweetings": 2}


class Variant(NamedTuple):
    label: str
    settings: dict[str, Any]
    strategy: str = "ct"


TABLES: dict[str, tuple[str, dict[str, Any], list[Variant]]] = {
    "bmf": (
        "bmf",
        RATINGS_ALONE,
        [
            Variant("no counts", {"bmf.counts": False}),
            Variant("no implicit feedback", {"bmf.implicit": 0}),
            Variant("no fold-in", {"bmf.fold_in": False}),
            Variant("no own variances", {"bmf.own_variances": False}),
            Variant("no groups", {"bmf.groups": "none"}),
            Variant("lda groups", {}, "lda"),
            Variant("ct groups as given", {"bmf.groups": "given"}),
        ],
    ),
    "side": (
        "bmf",
        {},
        [
            Variant("no side data", RATINGS_ALONE),
            Variant("no times", {"bmf.sessions": False}),
            Variant("no attributes", {"bmf.attributes": False}),
            Variant("no words", {"bmf.words": False}),
            Variant("no topics", {"bmf.topics": 0}),
            Variant("no location", {"bmf.location": False}),
        ],
    ),
    "hybrid": (
        "hybrid",
        RATINGS_ALONE,
        [
            Variant("no grouped model", {"hybrid.learners": ()}),
            Variant("no centred cf", {"hybrid.centred": False}),
            Variant("no neighbours", {"hybrid.neighbours": False}),
            Variant("no habits", {"hybrid.habits": False}),
            Variant("no trees", {"hybrid.trees": 0}),
        ],
    ),
    "spaces": (
        "linear",
        {},
        [
            Variant("mf", {}, "mf"),
            Variant("lda", {}, "lda"),
            Variant("ct in attributes", {"ct.space": "attributes"}),
            Variant("bands", {}, "bands"),
            Variant("ct, one cluster", {"ct.clusters": 1}),
        ],
    ),
}


def run() -> None:
    ablate(FOLDS_RUN)


def ablate(names: Iterable[str]) -> None:
    for name in names:
        evaluator, folds = evaluator_on(name), range(FOLDS_RUN[name])
        tail = in_tail(evaluator, folds)
        for table, (learner, usual, variants) in TABLES.items():
            reference, _ = errors_of(evaluator, folds, learner, usual)
            rows = [{"variant": "defaults"} | differences(reference, reference, tail)]
            for label, settings, strategy in variants:
                errors, _ = errors_of(evaluator, folds, learner, usual | settings, strategy)
                rows.append({"variant": label} | differences(errors, reference, tail))
            publish(f"ingredients-{table}-{name}", pd.DataFrame(rows))
