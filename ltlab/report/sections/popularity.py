"""The long tail, and how the leading trials fare along it."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes

from ltlab.arrays import Floats
from ltlab.plugin import Role
from ltlab.report.blocks import Block, Chart, Table
from ltlab.report.drawing import RankBins, bucket_axis, count_scale, difference_scale, series_style
from ltlab.report.estimates import buckets, pooled_change
from ltlab.report.results import StudyResults, first
from ltlab.tasks.glossary import measure_name

MOST_CURVES = 6


def long_tail(study: StudyResults) -> Iterator[Block]:
    curves = {f"own {study.words.rows}": study.own_ratings}
    cut = ("the tail starts", float((~study.items["in_tail"]).sum()))
    caption = f"Each tested item's training {study.words.rows}."
    if (trial := study.best_grouped) and study.task.pools_ratings:
        curves["after grouping"] = study.group_ratings(trial)
        caption = (
            "The training ratings behind each item's model: its own, and its group's under trial "
            f"{trial.number} ({trial.label})."
        )
        if (alpha := trial.strategy_setting("alpha")) and trial.metrics["head_items"]:
            cut = (f"cut, α = {alpha}", trial.metrics["head_items"])
            caption += " Items to the left of the cut stand alone."
    caption += " A tested row is not trained on, so an item with a single row is at 0."
    yield from popularity_curves(study, "popularity", caption, curves, cut)


def popularity_curves(
    study: StudyResults,
    name: str,
    caption: str,
    curves: Mapping[str, Floats],
    cut: tuple[str, float] | None = None,
) -> Iterator[Block]:
    """A chart of ratings by item rank. `cut` is a vertical line: its label and its rank."""
    bins = RankBins(study.ratings)
    means = {label: bins.means(values) for label, values in curves.items()}

    def draw(axes: Axes) -> None:
        for place, (label, values) in enumerate(means.items()):
            axes.plot(
                bins.ranks, values, label=label, **series_style(place, markers=len(values) < 20)
            )
        if cut and cut[1]:
            axes.axvline(cut[1], color="black", linewidth=0.8, label=cut[0])
        axes.set_ylabel(f"Training {study.words.rows}")
        bins.label(axes.xaxis)
        count_scale(axes.yaxis)

    yield Chart(name, caption, draw)
    yield Table.of_columns(name, caption, {"rank": bins.ranks, **means})


def by_popularity(study: StudyResults) -> Iterator[Block]:
    """The best trial of each family minus a reference, usually the baseline, by popularity.

    Their own curves would lie on top of each other.
    """
    trials = list({trial.number: trial for trial in (study.chosen, *study.leaders)}.values())
    reference = study.baseline or first(study.with_role(Role.EACH_ITEM)) or trials[-1]
    parts, measure = buckets(study.items), study.measure
    tested, theirs = study.items["tested"].to_numpy(), study.item_column(reference, measure)
    changes = {
        trial.number: np.array(
            [
                pooled_change(
                    measure, study.item_column(trial, measure)[one], theirs[one], tested[one]
                )
                for one in parts.values()
            ]
        )
        for trial in trials
    }
    drawn = [trial for trial in trials if trial is not reference][:MOST_CURVES]
    rival = "the baseline" if reference is study.baseline else f"trial {reference.number}"

    def draw(axes: Axes) -> None:
        axes.axhline(0, color="black", linewidth=0.8)
        for place, trial in enumerate(drawn):
            beside = np.arange(len(parts)) + 0.5 * ((place + 0.5) / len(drawn) - 0.5)
            label = f"{' + '.join(dict.fromkeys((trial.family, trial.learner)))} ({trial.number})"
            axes.errorbar(
                beside, *changes[trial.number].T, elinewidth=0.5, label=label, **series_style(place)
            )
        axes.set_ylabel(f"{measure_name(measure)} minus {rival}'s")
        bucket_axis(axes, list(parts), study.words.rows, study.tail_limit)
        difference_scale(axes.yaxis, np.array([changes[trial.number][:, 0] for trial in drawn]))

    caption = (
        f"The chosen trial and the best of each kind in the search, minus {rival}, with 95% "
        "intervals over items. Trial numbers are in brackets. The scale is stretched near zero."
    )
    if drawn:
        yield Chart("error-by-popularity", caption, draw)
    yield Table.of(
        "error-by-popularity",
        caption,
        (
            {"trial": trial.number, "candidate": trial.label, "from": low, "to": high}
            | {"items": items.sum()}
            | dict(zip((measure, "margin"), study.pooled(trial, items), strict=True))
            | dict(zip(("difference", "difference_margin"), change, strict=True))
            for trial in trials
            for ((low, high), items), change in zip(
                parts.items(), changes[trial.number], strict=True
            )
        ),
        shown=False,
    )
    shown = study.measures.headline, f"head.{measure}", study.measures.in_tail, "cost"
    yield Table.of(
        "leaders",
        "The scores of those trials in the search.",
        (study.row(one, *shown) for one in trials),
    )
