"""The long tail, and where in it the errors are."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes

from ltlab.arrays import Floats
from ltlab.evaluation import Buckets
from ltlab.report.blocks import Block, Chart, Table
from ltlab.report.drawing import RankBins, count_scale, look
from ltlab.report.evidence import Evidence, family, strategy_setting
from ltlab.wording import compact


def long_tail(study: Evidence) -> Iterator[Block]:
    curves, cut = {"own ratings": study.own_ratings}, None
    caption = "Each item's training ratings in a fold."
    if trial := study.grouped:
        curves["after grouping"] = study.group_ratings(trial)
        caption = (
            "The training ratings behind each item's model: its own, and its group's under trial "
            f"{trial.number} ({trial.label})."
        )
        if (alpha := strategy_setting(trial, "alpha")) and trial.metrics["head_items"]:
            cut = (trial.metrics["head_items"], alpha)
            caption += " Items to the left of the cut stand alone."
    yield from popularity_curves(study, "popularity", caption, curves, cut)


def popularity_curves(
    study: Evidence,
    name: str,
    caption: str,
    curves: Mapping[str, Floats],
    cut: tuple[float, int] | None = None,
) -> Iterator[Block]:
    """`curves` count ratings for each item; `cut` is a rank and its α."""
    bins = RankBins(study.ratings)
    means = {label: bins.means(values) for label, values in curves.items()}

    def draw(axes: Axes) -> None:
        for place, (label, values) in enumerate(means.items()):
            axes.plot(bins.ranks, values, label=label, **look(place, markers=len(values) < 20))
        if cut:
            axes.axvline(cut[0], color="black", linewidth=0.8, label=f"cut, α = {cut[1]:,}")
        axes.set_ylabel("Training ratings")
        bins.label(axes.xaxis)
        count_scale(axes.yaxis)

    yield Chart(name, caption, draw)
    yield Table.of_columns(name, caption, {"rank": bins.ranks, **means})


def error_by_popularity(study: Evidence) -> Iterator[Block]:
    numbers = Buckets(study.items["ratings"].to_numpy(), study.tail_limit).numbers
    buckets = {Buckets.limits(number): numbers == number for number in np.unique(numbers)}
    errors = [[study.pooled(one, chosen) for chosen in buckets.values()] for one in study.leaders]

    def draw(axes: Axes) -> None:
        for place, (trial, points) in enumerate(zip(study.leaders, errors, strict=True)):
            rmse, margins = np.transpose(points)
            beside = np.arange(len(buckets)) + 0.5 * ((place + 0.5) / len(errors) - 0.5)
            label = f"{family(trial)} (trial {trial.number})"
            axes.errorbar(beside, rmse, margins, elinewidth=0.7, label=label, **look(place))
        # A bucket of two items has an interval that would flatten every curve.
        rmse = np.array(errors)[..., 0]
        room, (bottom, top) = 0.6 * np.ptp(rmse) + 0.05, axes.get_ylim()
        axes.set_ylim(max(bottom, rmse.min() - room), min(top, rmse.max() + room))
        labels = [compact(high) for _, high in buckets]
        axes.set_xticks(range(len(buckets)), labels)
        axes.set(xlabel="Ratings of an item (each bucket's upper limit)", ylabel="RMSE")

    caption = (
        "RMSE by popularity for the best trial of each strategy, and of each learner that stands "
        "apart from them, with 95% intervals over items."
    )
    yield Chart("error-by-popularity", caption, draw)
    yield Table.of(
        "error-by-popularity",
        caption,
        (
            {"trial": trial.number, "candidate": trial.label, "from": low, "to": high}
            | {"items": chosen.sum(), "rmse": rmse, "margin": margin}
            for trial, points in zip(study.leaders, errors, strict=True)
            for ((low, high), chosen), (rmse, margin) in zip(buckets.items(), points, strict=True)
        ),
        shown=False,
    )
    yield Table.of(
        "leaders",
        f"The same trials. The tail is the items with at most {study.tail_limit:,} ratings.",
        (
            {"family": family(trial)} | study.row(trial, "head.rmse", "tail.rmse", "cost")
            for trial in study.leaders
        ),
    )
