"""What the search saw: the parameters, its progress, and accuracy against cost."""

import json
import warnings
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ltlab.report.blocks import Block, Chart, Table
from ltlab.report.drawing import COLOURS, count_scale, series_style
from ltlab.report.results import StudyResults, first
from ltlab.store import Trial
from ltlab.store.trial import without_closing
from ltlab.tasks.glossary import measure_name

FEWEST_FOR_IMPORTANCE = 20
MOST_PARAMETERS = 12
NEIGHBOUR_PARAMETERS = ("tiers", "bounds", "counts", "neighbours")
"""The parameters that say how many neighbours collaborative filtering takes."""
RINGS = {"chosen": ("s", 12), "best score": ("o", 10), "grouped choice": ("D", 10)}
"""The marker, and its size, that is drawn around each marked trial."""


def parameters(study: StudyResults) -> Iterator[Block]:
    yield from _alpha(study)
    yield from _alpha_and_clusters(study)
    yield from _tiers(study)
    yield from _progress(study)
    yield from _importance(study)


def accuracy_and_cost(study: StudyResults) -> Iterator[Block]:
    def cost(trial: Trial) -> float:
        return trial.metrics["cost"]

    def draw(axes: Axes) -> None:
        _scatter(axes, study, study.ranked, cost)
        _best_so_far(axes, sorted(study.ranked, key=cost), cost, "best for the cost")
        for number, mark in study.outcome.marks.items():
            (shape, size), trial = RINGS[mark], study.trials[number]
            point = cost(trial), trial.metrics[study.objective]
            axes.plot(*point, "k" + shape, markersize=size, fillstyle="none", label=mark)
        axes.margins(y=0.08)
        axes.set_xlabel("Cost (operations to train on a fold)")
        count_scale(axes.xaxis)

    if len(study.ranked) > 1:
        corner = "upper left" if study.measures.maximise else "lower left"
        yield Chart("cost", f"Each trial's score against its cost; {corner} is better.", draw)


def _alpha(study: StudyResults) -> Iterator[Block]:
    trials = _of_one_learner(study, "alpha")

    def draw(axes: Axes) -> None:
        _scatter(axes, study, trials, lambda trial: trial.strategy_setting("alpha"))
        axes.set_xlabel(f"α (training {study.words.rows})")
        count_scale(axes.xaxis, alphas)

    if len(alphas := {trial.strategy_setting("alpha") for trial in trials}) > 1:
        caption = f"The score against α, for {trials[0].learner}. Its other settings vary too."
        yield Chart("alpha", caption, draw)


def _alpha_and_clusters(study: StudyResults) -> Iterator[Block]:
    trials = _of_one_learner(study, "alpha", "clusters")
    cells = {
        _numbers(one, "alpha", "clusters"): one.metrics[study.objective] for one in trials[::-1]
    }
    shades = "cividis" if study.measures.maximise else "cividis_r"

    def draw(axes: Axes) -> None:
        alphas, clusters = np.transpose(list(cells))
        dots = axes.scatter(alphas, clusters, 70, list(cells.values()), cmap=shades)
        dots.set_edgecolor("black")
        dots.set_linewidth(0.4)
        scale = axes.figure.colorbar(dots, axes.inset_axes((1.05, 0, 0.03, 1)))
        scale.set_label(f"Best {measure_name(study.objective)}")
        axes.set(xlabel=f"α (training {study.words.rows})", ylabel="Clusters")
        count_scale(axes.xaxis, alphas)
        count_scale(axes.yaxis, clusters)

    if len(cells) > 1:
        caption = f"α against the cluster count, for {trials[0].learner}. Lighter is better."
        yield Chart("alpha-clusters", caption, draw, {"right": 0.95})


def _tiers(study: StudyResults) -> Iterator[Block]:
    """The best trial whose neighbour count varies by popularity, beside the same without that."""

    def setting(trial: Trial, name: str) -> list[int]:
        return trial.params.get(f"{trial.learner}.{name}") or []

    tiered = first(
        trial
        for trial in study.ranked
        if setting(trial, "tiers")
        and len(setting(trial, "counts")) == len(setting(trial, "bounds")) + 1
    )
    if tiered is None:
        return

    def all_else(trial: Trial) -> dict[str, Any]:
        counting = {f"{trial.learner}.{name}" for name in NEIGHBOUR_PARAMETERS}
        return {key: value for key, value in json.loads(trial.key).items() if key not in counting}

    plain = first(
        t for t in study.ranked if not setting(t, "tiers") and all_else(t) == all_else(tiered)
    )
    rows = []
    limits = pairwise([0, *setting(tiered, "bounds"), np.inf])
    for (low, high), count in zip(limits, setting(tiered, "counts"), strict=True):
        chosen = (low <= study.own_ratings) & (study.own_ratings < high)
        errors = {
            name: study.pooled(trial, chosen)[0] if trial and chosen.any() else None
            for name, trial in (("rmse", tiered), ("rmse_without_tiers", plain))
        }
        rows.append(
            {"from": low, "below": high, "neighbours": count, "items": chosen.sum()} | errors
        )
    caption = f"The CF tiers, by training ratings, of trial {tiered.number} ({tiered.label})"
    beside = (
        f", beside the same without tiers, trial {plain.number} ({plain.label})" if plain else ""
    )
    yield Table.of("tiers", f"{caption}{beside}.", rows)


def _progress(study: StudyResults) -> Iterator[Block]:
    def number(trial: Trial) -> int:
        return trial.number

    def draw(axes: Axes) -> None:
        _scatter(axes, study, study.ranked, number)
        _best_so_far(axes, sorted(study.ranked, key=number), number, "best so far")
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        axes.set_xlabel("Trial")

    if len(study.ranked) > 2:
        yield Chart("progress", "The search, trial by trial.", draw)


def _importance(study: StudyResults) -> Iterator[Block]:
    trials = sorted(without_closing(study.trials), key=lambda trial: trial.number)
    if len(trials) < FEWEST_FOR_IMPORTANCE:
        return
    from optuna.importance import get_param_importances

    from ltlab.search.sampling import in_memory

    with warnings.catch_warnings(action="ignore"):  # Optuna warns when the scores are all equal.
        found = get_param_importances(in_memory(study.record, trials))
    shares = {name: share for name, share in found.items() if share > 0}
    leading = dict(list(shares.items())[:MOST_PARAMETERS])

    def draw(axes: Axes) -> None:
        axes.barh(list(leading), list(leading.values()), 0.6, color=COLOURS[0])
        axes.invert_yaxis()
        axes.grid(visible=False, axis="y")
        axes.set(xlabel="Share of the importance", ylabel="Parameter")

    if len(shares) > 1:
        caption = (
            "How much each parameter decides whether a trial is in the best tenth (PED-ANOVA)."
        )
        yield Chart("importance", caption, draw)
        yield Table.of_columns(
            "importance", caption, {"parameter": shares, "importance": shares.values()}
        )


def _of_one_learner(study: StudyResults, *names: str) -> list[Trial]:
    """The trials with these settings, of the learner that tried the most of their values.

    Learners differ by more than settings do, so a figure that mixed them would mislead.
    """
    by_learner: dict[str, list[Trial]] = {}
    for trial in study.ranked:
        if _numbers(trial, *names):
            by_learner.setdefault(trial.learner, []).append(trial)
    return max(
        by_learner.values(), key=lambda own: len({_numbers(t, *names) for t in own}), default=[]
    )


def _numbers(trial: Trial, *names: str) -> tuple[float, ...]:
    """The strategy's settings of these names, if it has them all and they count something."""
    values = tuple(trial.strategy_setting(name) for name in names)
    return values if all(type(value) in (int, float) and value >= 0 for value in values) else ()


def _scatter(
    axes: Axes, study: StudyResults, trials: list[Trial], x: Callable[[Trial], float]
) -> None:
    """Plot the trials' scores against `x`. A family has one colour and marker in all figures."""
    for place, name in enumerate(leader.family for leader in study.leaders):
        if points := [(x(one), one.score) for one in trials if one.family == name]:
            axes.plot(
                *zip(*points, strict=True),
                alpha=0.75,
                label=name,
                **series_style(place, lines=False),
            )
    axes.set_ylabel(measure_name(study.objective))


def _best_so_far(axes: Axes, trials: list[Trial], x: Callable[[Trial], float], label: str) -> None:
    sign = -1 if trials[0].maximise else 1
    scores = sign * np.minimum.accumulate([trial.loss for trial in trials])
    axes.step(list(map(x, trials)), scores, where="post", color="black", linewidth=0.8, label=label)
