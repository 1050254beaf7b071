"""The tables and figures of Park and Tuzhilin (2008)."""

from collections import Counter
from collections.abc import Iterator, Mapping
from math import ceil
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
    RankBins,
    bars,
    count_scale,
    series_style,
)
from ltlab.report.results import StudyResults
from ltlab.report.sections.clustered_tail_tests import (
    MEASURES,
    BestClustering,
    Row,
    Setting,
    against_each_item,
    best_clusterings,
    correlations,
    cut_name,
    settings_of,
    trial_columns,
)
from ltlab.store import Trial
from ltlab.store.outcome import LEVEL

CORRECTIONS = {"none": "p", "Holm": "p_holm"}
STRENGTHS = (-0.5, -0.6, -0.7)
BARS = 40
RANK_BINS = 25


def clustered_tail(study: StudyResults) -> Iterator[Block]:
    settings = settings_of(study)
    paired = [setting for setting in settings if setting.alone and setting.clustered]
    if not paired:
        return
    yield (
        "Park and Tuzhilin's analysis of each item (EI), total clustering (TC) and the clustered "
        "tail (CT). Each learner and variable set counts once for RMSE and once for MAE."
    )
    yield from _rating_histogram(study)
    yield from _each_item_by_rank(study)
    yield from _table_1(correlations(study, settings))
    yield from _strategies_by_rank(study, paired[0])
    total = against_each_item(study, settings, Role.TOTAL_CLUSTERING)
    yield from _verdicts("table-2", "TC against EI on all items (the paper's Table 2)", "tc", total)
    tails = against_each_item(study, settings, Role.CLUSTERED_TAIL)
    yield from _verdicts("table-3", "CT against EI on the tail (the paper's Table 3)", "ct", tails)
    yield from _improvements([row for row in tails if row["measure"] == "rmse"])
    yield from _cut_and_clusters(settings)
    yield from _best_histogram(best_clusterings(study, settings))


def _rating_histogram(study: StudyResults) -> Iterator[Block]:
    counts = study.data.item_counts
    width = ceil(counts.max() / BARS)
    items = np.bincount(np.maximum(counts - 1, 0) // width)
    edges = np.arange(len(items) + 1) * width

    def draw(axes: Axes) -> None:
        axes.stairs(items, edges + 0.5, fill=True, color=COLOURS[0])
        axes.set(xlabel="Ratings of an item", ylabel="Items")
        count_scale(axes.yaxis)

    caption = "How many items have how many ratings."
    yield Chart("rating-histogram", caption, draw)
    columns = {"from": edges[:-1] + 1, "to": edges[1:], "items": items}
    yield Table.of_columns("rating-histogram", caption, columns)


def _each_item_by_rank(study: StudyResults) -> Iterator[Block]:
    trials: dict[str, Trial] = {}
    for trial in study.with_role(Role.EACH_ITEM):
        trials.setdefault(trial.learner, trial)
    for measure in MEASURES:
        caption = f"EI's {measure.upper()} by item rank, for each learner's best EI trial."
        yield from _by_rank(study, f"ei-{measure}-by-rank", caption, trials, measure)


def _strategies_by_rank(study: StudyResults, setting: Setting) -> Iterator[Block]:
    assert setting.alone
    best = {trial.strategy: trial for trial in reversed(setting.clustered)}
    trials = {f"{t.strategy} (trial {t.number})": t for t in (setting.alone, *best.values())}
    caption = (
        f"RMSE by item rank for {setting.alone.label}, and the best clusterings of that model."
    )
    yield from _by_rank(study, "clustering-by-rank", caption, trials, "rmse")


def _by_rank(
    study: StudyResults, name: str, caption: str, trials: Mapping[str, Trial], measure: str
) -> Iterator[Block]:
    bins = RankBins(study.ratings, RANK_BINS)
    curves = {
        label: bins.means(study.item_column(trial, measure)) for label, trial in trials.items()
    }

    def draw(axes: Axes) -> None:
        for place, (label, errors) in enumerate(curves.items()):
            axes.plot(bins.ranks, errors, label=label, **series_style(place))
        axes.set_ylabel(f"Mean per-item {measure.upper()}")
        bins.label(axes.xaxis)

    yield Chart(name, caption, draw)
    columns = {"rank": bins.ranks, "ratings": bins.means(study.ratings)}
    yield Table.of_columns(name, caption, columns | curves)


def _table_1(rows: list[Row]) -> Iterator[Block]:
    counts = []
    for over in dict.fromkeys(row["over"] for row in rows):
        models = [row for row in rows if row["over"] == over]
        for correction, p in CORRECTIONS.items():
            negative = [row["r"] for row in models if row[p] < LEVEL and row["r"] < 0]
            counts.append(
                {"over": over, "correction": correction, "models": len(models)}
                | {"significant_negative": len(negative)}
                | {f"below_{limit}": sum(r < limit for r in negative) for limit in STRENGTHS}
            )
    caption = (
        "EI models whose error falls with popularity (the paper's Table 1), by Pearson's r over "
        "items, and over the mean error at each rating count."
    )
    yield Table.of("table-1", caption, counts)
    yield Table.of(
        "table-1-tests", "Each EI model's correlation of error with popularity.", rows, shown=False
    )


def _verdicts(name: str, title: str, strategy: str, rows: list[Row]) -> Iterator[Block]:
    def counted(correction: str, p: str) -> Row:
        signs = Counter(np.sign(row["difference"]) if row[p] < LEVEL else 0 for row in rows)
        verdicts = {
            f"{strategy}_better": signs[-1],
            "ei_better": signs[1],
            "no_difference": signs[0],
        }
        return {"correction": correction, "tests": len(rows)} | verdicts

    if rows:
        counts = [counted(*correction) for correction in CORRECTIONS.items()]
        yield Table.of(name, f"{title}: paired t-tests at 95%.", counts)
        yield Table.of(f"{name}-tests", f"{title}: every test.", rows, shown=False)


def _improvements(rows: list[Row]) -> Iterator[Block]:
    columns = {"all items": "improvement_percent", "tail": "tail_improvement_percent"}
    rates = {
        label: [row[column] for row in rows if row[column] is not None]
        for label, column in columns.items()
    }
    if len(every := np.concatenate(list(rates.values()))) <= len(rates):
        return
    width = max(np.ceil(np.ptp(every) / BARS), 1)
    edges = width * np.arange(np.floor(every.min() / width), np.floor(every.max() / width) + 2)
    counts = {label: np.histogram(values, edges)[0] for label, values in rates.items()}

    def draw(axes: Axes) -> None:
        _counted_bars(axes, edges[:-1] + width / 2, counts, width)
        axes.set(xlabel="Improvement over EI (%)", ylabel="CT trials")

    caption = "CT's improvement rate, 100 × (EI − CT) / EI, in the mean per-item RMSE."
    yield Chart("improvement-histogram", caption, draw)
    limits = {"from": edges[:-1], "below": edges[1:]}
    yield Table.of_columns("improvement-histogram", caption, limits | counts)


def _cut_and_clusters(settings: list[Setting]) -> Iterator[Block]:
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


def _best_histogram(choices: list[BestClustering]) -> Iterator[Block]:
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
        _counted_bars(axes, np.arange(len(names)), {kinds[kind]: counts[kind] for kind in kinds}, 1)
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


def _counted_bars(axes: Axes, centres: Any, series: Mapping[str, Any], room: float) -> None:
    bars(axes, centres, series, room)
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
