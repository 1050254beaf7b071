"""The adaptive clustering paper's analysis: what grouping does to popularity."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ltlab.arrays import Floats, Ints
from ltlab.plugin import Role
from ltlab.report.blocks import Block, Table
from ltlab.report.results import StudyResults, first
from ltlab.report.sections.groups import evenly_spaced
from ltlab.report.sections.popularity import popularity_curves
from ltlab.store import Origin, Trial

ROLES = (Role.EACH_ITEM, Role.TOTAL_CLUSTERING, Role.CLUSTERED_TAIL, Role.ADAPTIVE_CLUSTERING)
SAMPLE = 10
MOST_CURVES = 8
MOST_ROWS = 30


def adaptive_clustering(study: StudyResults) -> Iterator[Block]:
    adaptive = first(study.with_role(Role.ADAPTIVE_CLUSTERING))
    if adaptive is None:
        return
    bests = (
        first(t for t in study.with_role(role) if t.learner == adaptive.learner) for role in ROLES
    )
    methods = [trial for trial in bests if trial]
    yield (
        "An item's effective popularity is the number of training ratings in the group that serves "
        f"it. Under every method, an item is popular if that reaches {_threshold(study):,}, which "
        "is about what an item just outside the tail has in a fold."
    )
    planned = [
        trial
        for trial in study.ranked
        if trial.learner == adaptive.learner
        and trial.origin == Origin.PLANNED
        and trial.reused is None
    ]
    listed = {trial.number: trial for trial in [*methods, *planned[:MOST_ROWS]]}
    yield Table.of(
        "methods",
        "The errors, and the numbers of popular and unpopular items, for each strategy's best "
        f"trial and for the starting trials of {adaptive.learner}.",
        (
            study.row(listed[number], "rmse", "mae", "tail.rmse")
            | _popularity(study, listed[number])
            for number in sorted(listed)
        ),
    )
    sizes = {f"{t.strategy} (trial {t.number})": study.group_ratings(t) for t in methods}
    caption = "The long tail before and after grouping: effective popularity under each method."
    yield from popularity_curves(study, "effective-popularity", caption, sizes)
    yield _rank_changes(study, methods)
    yield from _growth(study, adaptive)


def _threshold(study: StudyResults) -> int:
    """The training ratings, in a fold, of an item that is just outside the tail."""
    return round((study.tail_limit + 1) * study.training_share)


def _popularity(study: StudyResults, trial: Trial) -> dict[str, int]:
    sizes = study.group_ratings(trial)
    popular = int((sizes >= _threshold(study)).sum())
    return {
        "threshold": _threshold(study),
        "popular": popular,
        "unpopular": len(sizes) - popular,
        "mean_popularity": round(sizes.mean()),
        "mean_rank_change": round(np.abs(_ranks(sizes) - _ranks(study.own_ratings)).mean()),
    }


def _rank_changes(study: StudyResults, methods: list[Trial]) -> Table:
    places = evenly_spaced(np.argsort(-study.own_ratings, kind="stable"), SAMPLE)
    columns = {"item": study.titles(study.items["item"].iloc[places])}
    sizes = {"own": study.own_ratings} | {
        trial.strategy: study.group_ratings(trial)
        for trial in methods
        if trial.strategy_role != Role.EACH_ITEM
    }
    for name, values in sizes.items():
        columns[f"{name}_popularity"] = values[places].round().astype(int).tolist()
        columns[f"{name}_rank"] = _ranks(values)[places].tolist()
    caption = (
        "Effective popularity and rank of items along the curve, alone and under each method's "
        "best trial. Equal items share the highest of their ranks."
    )
    return Table.of_columns("rank-changes", caption, columns, shown=True)


def _growth(study: StudyResults, adaptive: Trial) -> Iterator[Block]:
    by_alpha = {
        alpha: trial
        for trial in reversed(study.with_role(Role.ADAPTIVE_CLUSTERING))
        if trial.model_key == adaptive.model_key and (alpha := trial.strategy_setting("alpha"))
    }
    if len(by_alpha) < 2:
        return
    alphas = evenly_spaced(np.array(sorted(by_alpha)), MOST_CURVES).tolist()
    curves = {"own ratings": study.own_ratings} | {
        f"α = {alpha:,}": study.group_ratings(by_alpha[alpha]) for alpha in alphas
    }
    caption = f"How the groups grow with α, under the model of trial {adaptive.number}."
    yield from popularity_curves(study, "growth-curves", caption, curves)
    yield Table.of(
        "growth",
        "The scores, and the popular and unpopular items, at each of those values of α.",
        (
            {"alpha": alpha, "items_alone": round(by_alpha[alpha].metrics["head_items"])}
            | study.row(by_alpha[alpha], "tail.rmse", "cost")
            | {"candidate": None}
            | _popularity(study, by_alpha[alpha])
            for alpha in alphas
        ),
    )


def _ranks(values: Floats) -> Ints:
    return pd.Series(values).rank(method="min", ascending=False).to_numpy(int)
