"""The long tail, and where in it the errors are."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes

from ltlab.arrays import Bools, Floats
from ltlab.report.blocks import Block, Chart, Table
from ltlab.report.drawing import RankBins, count_scale, look
from ltlab.report.evidence import Evidence, family, strategy_setting
from ltlab.splits.popularity import bucket_limits, bucket_of
from ltlab.wording import compact

FEWEST_ITEMS = 5


def long_tail(study: Evidence) -> Iterator[Block]:
    curves = {"own ratings": study.own_ratings}
    cut = ("the tail starts", float((~study.items["in_tail"]).sum()))
    caption = "Each item's training ratings in a fold."
    if trial := study.grouped:
        curves["after grouping"] = study.group_ratings(trial)
        caption = (
            "The training ratings behind each item's model: its own, and its group's under trial "
            f"{trial.number} ({trial.label})."
        )
        if (alpha := strategy_setting(trial, "alpha")) and trial.metrics["head_items"]:
            cut = (f"cut, α = {alpha}", trial.metrics["head_items"])
            caption += " Items to the left of the cut stand alone."
    yield from popularity_curves(study, "popularity", caption, curves, cut)


def popularity_curves(
    study: Evidence,
    name: str,
    caption: str,
    curves: Mapping[str, Floats],
    cut: tuple[str, float] | None = None,
) -> Iterator[Block]:
    """`curves` count ratings for each item; `cut` is a label and a rank."""
    bins = RankBins(study.ratings)
    means = {label: bins.means(values) for label, values in curves.items()}

    def draw(axes: Axes) -> None:
        for place, (label, values) in enumerate(means.items()):
            axes.plot(bins.ranks, values, label=label, **look(place, markers=len(values) < 20))
        if cut and cut[1]:
            axes.axvline(cut[1], color="black", linewidth=0.8, label=cut[0])
        axes.set_ylabel("Training ratings")
        bins.label(axes.xaxis)
        count_scale(axes.yaxis)

    yield Chart(name, caption, draw)
    yield Table.of_columns(name, caption, {"rank": bins.ranks, **means})


def error_by_popularity(study: Evidence) -> Iterator[Block]:
    shown = (*study.leaders, study.practical, study.searched_choice, study.each_item)
    trials = list({trial.number: trial for trial in shown if trial}.values())
    buckets = _buckets(study)
    errors = np.array([[study.pooled(one, items) for items in buckets.values()] for one in trials])

    def draw(axes: Axes) -> None:
        for place, (trial, points) in enumerate(zip(trials, errors, strict=True)):
            beside = np.arange(len(buckets)) + 0.5 * ((place + 0.5) / len(trials) - 0.5)
            names = dict.fromkeys((family(trial), trial.learner))
            label = f"{' + '.join(names)} ({trial.number})"
            axes.errorbar(beside, *points.T, elinewidth=0.7, label=label, **look(place))
        axes.set_xticks(range(len(buckets)), [compact(high) for _, high in buckets])
        axes.set(xlabel="Ratings of an item (each bucket's upper limit)", ylabel="RMSE")

    caption = (
        "RMSE by popularity, with 95% intervals over items: the best of each strategy and of each "
        "learner that stands apart from them, then the trials that the answers name. Trial numbers "
        "are in brackets."
    )
    yield Chart("error-by-popularity", caption, draw)
    yield Table.of(
        "error-by-popularity",
        caption,
        (
            {"trial": trial.number, "candidate": trial.label, "from": low, "to": high}
            | {"items": items.sum(), "rmse": rmse, "margin": margin}
            for trial, points in zip(trials, errors, strict=True)
            for ((low, high), items), (rmse, margin) in zip(buckets.items(), points, strict=True)
        ),
        shown=False,
    )
    yield Table.of(
        "leaders",
        f"The leading trials. The tail is the items with at most {study.tail_limit:,} ratings.",
        (study.row(trial, "rmse", "head.rmse", "tail.rmse", "cost") for trial in trials),
    )


def _buckets(study: Evidence) -> dict[tuple[int, int], Bools]:
    """The items within each pair of limits.

    A few items join the next bucket, as their wide interval would flatten every curve.
    """
    numbers = bucket_of(study.items["ratings"].to_numpy())
    limits: list[tuple[int, int]] = []
    so_far = 0
    for number, items in zip(*np.unique(numbers, return_counts=True), strict=True):
        low, high = bucket_limits(number)
        joins = limits and min(items, so_far) < FEWEST_ITEMS
        limits.append((limits.pop()[0] if joins else low, high))
        so_far += items
    return {(low, high): (low <= study.ratings) & (study.ratings <= high) for low, high in limits}
