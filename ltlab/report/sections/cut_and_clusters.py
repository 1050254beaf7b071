"""Which cut and cluster count are best: the last figures of Park and Tuzhilin (2008)."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator

from ltlab.plugin import Role
from ltlab.report.blocks import Block, Chart, Table
from ltlab.report.drawing import (
    CLOSEST_TICKS,
    COLOURS,
    MOST_TICKS,
    counted_bars,
    series_style,
)
from ltlab.report.sections.clustered_tail_tests import (
    BestClustering,
    Setting,
    cut_name,
    trial_columns,
)
from ltlab.store import Trial


def cut_and_clusters(settings: list[Setting]) -> Iterator[Block]:
    trials = max((setting.clustered for setting in settings), key=len)
    lines: dict[str, dict[int, float]] = {}
    for trial in sorted(filter(_cell, reversed(trials)), key=_cell):
        lines.setdefault(cut_name(trial), {})[_cell(trial)[-1]] = trial.metrics["item_rmse"]

    def draw(axes: Axes) -> None:
        fullest = sorted(lines, key=lambda name: -len(lines[name]))[: len(COLOURS)]
        for place, name in enumerate(name for name in lines if name in fullest):
            label = name if name == "total" else f"α = {name}"
            axes.plot(
                list(lines[name]), list(lines[name].values()), label=label, **series_style(place)
            )
        tried = sorted({clusters for line in lines.values() for clusters in line})
        few = len(tried) <= MOST_TICKS and min(np.diff(tried)) > CLOSEST_TICKS * np.ptp(tried)
        axes.xaxis.set_major_locator(FixedLocator(tried) if few else MaxNLocator(8, integer=True))
        axes.set(xlabel="Clusters", ylabel="Mean per-item RMSE")

    if any(len(line) > 1 for line in lines.values()):
        caption = (
            f"Error by cut and cluster count, for the learner and variables of trial "
            f"{trials[0].number} ({trials[0].label})."
        )
        yield Chart("cut-and-clusters", caption, draw)
    yield Table.of(
        "cut-and-clusters",
        "Error by cut and cluster count, for every learner and variable set.",
        (
            trial_columns(trial) | {key: trial.metrics[key] for key in ("item_rmse", "item_mae")}
            for setting in settings
            for trial in setting.clustered
        ),
        shown=False,
    )


def best_histogram(choices: list[BestClustering]) -> Iterator[Block]:
    kinds = {
        "best": "best",
        "practical": "practical best",
        "practical_holm": "practical best (Holm)",
    }
    chosen = {kind: [getattr(choice, kind) for choice in choices] for kind in kinds}
    winners = sorted((trial for trials in chosen.values() for trial in trials), key=_cell)
    if not (names := list(dict.fromkeys(map(_cell_name, winners)))):
        return
    tallies = {kind: Counter(map(_cell_name, trials)) for kind, trials in chosen.items()}
    counts = {kind: [tally[name] for name in names] for kind, tally in tallies.items()}

    def draw(axes: Axes) -> None:
        counted_bars(axes, np.arange(len(names)), {kinds[kind]: counts[kind] for kind in kinds}, 1)
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set(xlabel="Cut and cluster count", ylabel="Times chosen")

    caption = (
        f"The best and the practical best clustering in {len(choices)} choices: one for each "
        "learner, variable set and measure."
    )
    yield Chart("best-histogram", caption, draw, {"bottom": 0.45})
    yield Table.of_columns("best-histogram", caption, {"cut_and_clusters": names, **counts})
    yield Table.of(
        "best-choices",
        "Each choice. Where the best has no head, the test is of the best CT minus it.",
        (
            {key: trial_columns(one.best)[key] for key in ("learner", "variable_set")}
            | {"measure": one.measure}
            | {kind: _cell_name(getattr(one, kind)) for kind in kinds}
            | (vars(one.test) if one.test else {})
            for one in choices
        ),
        shown=False,
    )


def _cell(trial: Trial) -> tuple[Any, ...]:
    """The cut and the cluster count in the paper's order, if the strategy has them."""
    is_total = trial.strategy_role == Role.TOTAL_CLUSTERING
    cell = (
        np.inf if is_total else trial.strategy_setting("alpha"),
        trial.strategy_setting("clusters"),
    )
    return () if None in cell else cell


def _cell_name(trial: Trial) -> str:
    return f"{cut_name(trial)}-{_cell(trial)[-1]}" if _cell(trial) else trial.strategy
