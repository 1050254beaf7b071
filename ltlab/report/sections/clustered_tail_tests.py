"""The statistics of Park and Tuzhilin (2008), for whichever of their candidates a study has.

A *setting* is a learner with its parameters and variables. The paper has 45 of them, and counts
everything once for RMSE and once for MAE.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ltlab.arrays import Floats
from ltlab.plugin import Role
from ltlab.report.results import StudyResults, first
from ltlab.store import Trial
from ltlab.store.outcome import Comparison
from ltlab.store.trial import ranked
from ltlab.tasks.paired import holm
from ltlab.tasks.rating.rules import clusters_everything, paper_rival

MEASURES = ("rmse", "mae")
CLUSTERINGS = (Role.CLUSTERED_TAIL, Role.TOTAL_CLUSTERING)
Row = dict[str, Any]


@dataclass(frozen=True)
class Setting:
    alone: Trial | None
    """Its EI trial."""
    clustered: list[Trial]
    """Its CT and TC trials, best first."""


def settings_of(study: StudyResults) -> list[Setting]:
    """The study's settings, best first.

    Variable sets stay apart, as in the paper, even if the learner ignores them.
    """
    found: dict[tuple[Any, ...], list[Trial]] = {}
    for trial in study.with_role(Role.EACH_ITEM, *CLUSTERINGS):
        features = (trial.params.get(key) for key in ("features.set", "features.recipe"))
        found.setdefault((trial.model_key, *features), []).append(trial)
    return [
        Setting(
            first(trial for trial in trials if trial.strategy_role == Role.EACH_ITEM),
            [trial for trial in trials if trial.strategy_role in CLUSTERINGS],
        )
        for trials in found.values()
    ]


def cut_name(trial: Trial) -> str:
    """Where the head ends, in the paper's notation."""
    total = trial.strategy_role == Role.TOTAL_CLUSTERING
    return "total" if total else str(trial.strategy_setting("alpha"))


def trial_columns(trial: Trial) -> Row:
    return {
        "trial": trial.number,
        "learner": trial.learner,
        "variable_set": trial.params.get("features.set"),
        "strategy": trial.strategy,
        "alpha": trial.strategy_setting("alpha"),
        "clusters": trial.strategy_setting("clusters"),
    }


def correlations(study: StudyResults, settings: list[Setting]) -> list[Row]:
    """Pearson's r between popularity and EI's error.

    The paper does not say if a point is an item, or the mean of the items with one rating count as
    in its figures, so both are given.
    """
    counts, places, sizes = np.unique(study.ratings, return_inverse=True, return_counts=True)
    rows: dict[str, list[Row]] = {"items": [], "rating counts": []}
    for trial in (setting.alone for setting in settings if setting.alone):
        for measure in MEASURES:
            errors = study.item_column(trial, measure)
            points = (study.ratings, errors), (counts, np.bincount(places, errors) / sizes)
            for over, (x, y) in zip(rows, points, strict=True):
                rows[over].append(
                    trial_columns(trial) | {"measure": measure, "over": over} | _pearson(x, y)
                )
    return [row for family in rows.values() for row in _with_holm(family)]


def against_each_item(study: StudyResults, settings: list[Setting], role: Role) -> list[Row]:
    """The paired tests of one strategy minus EI, and its improvement in the mean per-item error."""
    rows = []
    for alone, trial in ((s.alone, t) for s in settings for t in s.clustered):
        if alone is None or trial.strategy_role != role:
            continue
        tail = study.item_column(trial, "grouped")
        for measure in MEASURES:
            before, after = study.item_column(alone, measure), study.item_column(trial, measure)
            rows.append(
                trial_columns(trial)
                | {"measure": measure, "improvement_percent": _improvement(before, after)}
                | {"tail_improvement_percent": _improvement(before[tail], after[tail])}
                | vars(study.judge.compare(trial, alone, measure))
            )
    return _with_holm(rows)


@dataclass(frozen=True)
class BestClustering:
    """A setting's best clustering by one measure, and its practical best by the paper's rule."""

    measure: str
    best: Trial
    practical: Trial
    practical_holm: Trial
    """The practical best when the tests are corrected for their number."""
    test: Comparison | None
    """The best CT minus the best, if that has no head."""


def best_clusterings(study: StudyResults, settings: list[Setting]) -> list[BestClustering]:
    """Apply the paper's rule to each setting that tried both CT and TC."""
    contests = list(_contests(study, settings))
    corrected = iter(holm(np.array([test.p for *_, test in contests if test])))
    found = []
    for measure, best, rival, test in contests:
        practical = practical_holm = best
        if rival and test:
            practical = best if test.higher else rival
            practical_holm = best if replace(test, p=next(corrected)).higher else rival
        found.append(BestClustering(measure, best, practical, practical_holm, test))
    return found


def _contests(
    study: StudyResults, settings: list[Setting]
) -> Iterator[tuple[str, Trial, Trial | None, Comparison | None]]:
    for setting in settings:
        if {trial.strategy_role for trial in setting.clustered} != set(CLUSTERINGS):
            continue
        for measure in MEASURES:
            trials = [replace(t, score=t.metrics[f"item_{measure}"]) for t in setting.clustered]
            best = ranked(trials)[0]
            rival = paper_rival(best, trials) if clusters_everything(best) else None
            yield measure, best, rival, study.judge.compare(rival, best, measure) if rival else None


def _pearson(x: Floats, y: Floats) -> Row:
    """Pearson's r and its two-sided p. A constant, or under three points, gives r = 0."""
    from scipy.stats import NearConstantInputWarning, pearsonr

    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return {"r": 0.0, "p": 1.0}
    with warnings.catch_warnings(action="ignore", category=NearConstantInputWarning):
        r, p = pearsonr(x, y)
    return {"r": r, "p": p}


def _improvement(before: Floats, after: Floats) -> float | None:
    return float(100 * (1 - after.sum() / before.sum())) if before.any() else None


def _with_holm(rows: list[Row]) -> list[Row]:
    corrected = holm(np.array([row["p"] for row in rows]))
    return [row | {"p_holm": p} for row, p in zip(rows, corrected, strict=True)]
