"""The tables and figures of Park and Tuzhilin (2008)."""

from collections import Counter
from collections.abc import Iterator, Mapping
from math import ceil

import numpy as np
from matplotlib.axes import Axes

from ltlab.plugin import Role
from ltlab.report.blocks import Block, Chart, Table
from ltlab.report.drawing import (
    COLOURS,
    RankBins,
    count_scale,
    counted_bars,
    series_style,
)
from ltlab.report.results import StudyResults
from ltlab.report.sections.clustered_tail_tests import (
    MEASURES,
    Row,
    Setting,
    against_each_item,
    best_clusterings,
    correlations,
    settings_of,
)
from ltlab.report.sections.cut_and_clusters import best_histogram, cut_and_clusters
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
    yield from cut_and_clusters(settings)
    yield from best_histogram(best_clusterings(study, settings))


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
        counted_bars(axes, edges[:-1] + width / 2, counts, width)
        axes.set(xlabel="Improvement over EI (%)", ylabel="CT trials")

    caption = "CT's improvement rate, 100 × (EI − CT) / EI, in the mean per-item RMSE."
    yield Chart("improvement-histogram", caption, draw)
    limits = {"from": edges[:-1], "below": edges[1:]}
    yield Table.of_columns("improvement-histogram", caption, limits | counts)
