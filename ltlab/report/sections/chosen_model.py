"""The chosen model against the baseline: by popularity, and item by item."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from ltlab.report.blocks import Block, Chart, Table
from ltlab.report.drawing import bucket_axis, series_style
from ltlab.report.estimates import buckets, pooled, totals
from ltlab.report.results import StudyResults
from ltlab.tasks.glossary import measure_name

MOST_ITEMS = 10


def at_a_glance(study: StudyResults) -> Iterator[Block]:
    """The first screen's table and picture."""
    yield Table.of(
        "gains",
        "The chosen model against the baseline.",
        (
            {"measure": gain.name, "model": gain.ours, "baseline": gain.theirs}
            | {"change": gain.change, "95% interval": gain.interval, "p": gain.test.p}
            | {"verdict": gain.verdict}
            for gain in study.answer.gains
        ),
    )
    pair, measure = study.chosen_and_rival, study.measure
    parts = buckets(pair.ours)
    tested = pair.ours["tested"].to_numpy()
    curves = {
        name: [
            pooled(measure, table[measure].to_numpy()[one], tested[one])[0]
            for one in parts.values()
        ]
        for name, table in (("chosen model", pair.ours), (pair.rival, pair.theirs))
        if table is not None
    }

    def draw(axes: Axes) -> None:
        for place, (label, values) in enumerate(curves.items()):
            axes.plot(values, label=label, **series_style(place))
        direction = "higher" if study.measures.maximise else "lower"
        axes.set_ylabel(f"{measure_name(measure)} ({direction} is better)")
        bucket_axis(axes, list(parts), study.words.rows, study.tail_limit)

    caption = f"From the least popular items to the most, on {pair.where}."
    yield Chart("choice-by-popularity", caption, draw)
    limits = {"from": [low for low, _ in parts], "to": [high for _, high in parts]}
    yield Table.of_columns("choice-by-popularity", caption, limits | curves)


def helped_and_hurt(study: StudyResults) -> Iterator[Block]:
    """How many items the chosen model serves better and worse than its rival, and which."""
    pair, measure = study.chosen_and_rival, study.measure
    if pair.theirs is None:
        return
    tested, tail = pair.ours["tested"].to_numpy(), pair.ours["in_tail"].to_numpy()
    after, before = (table[measure].to_numpy() for table in (pair.ours, pair.theirs))
    # By the measure alone, the lists would hold nothing but the luck of items with one test row.
    added = totals(measure, after, tested) - totals(measure, before, tested)
    gained = np.round(added if study.measures.maximise else -added, 12)
    amount = study.words.gain
    yield Table.of(
        "helped-and-hurt",
        f"The items for which the chosen model does better or worse than the {pair.rival}, on "
        f"{pair.where}.",
        (
            {"outcome": name, "items": items.sum(), "in_the_tail": (items & tail).sum()}
            | {f"tested_{study.words.rows}": tested[items].sum(), amount: gained[items].sum()}
            for name, items in (
                ("helped", gained > 0),
                ("hurt", gained < 0),
                ("unchanged", gained == 0),
                ("all", np.ones(len(gained), bool)),
            )
            if items.any()
        ),
    )
    for name, gains in (("helped", gained), ("hurt", -gained)):
        places = np.argsort(-gains, kind="stable")[:MOST_ITEMS]
        places = places[gains[places] > 0]
        items = pair.ours.iloc[places]
        yield Table.of(
            f"items-{name}",
            f"The items that it {name} most.",
            (
                {"item": item, "title": None if title == item else title}
                | {study.words.rows: ratings, "tested": tested[place]}
                | {f"{pair.rival} {measure}": before[place], measure: after[place]}
                | {amount: gained[place]}
                for place, item, ratings, title in zip(
                    places,
                    items["item"],
                    items["ratings"],
                    study.titles(items["item"]),
                    strict=True,
                )
            ),
        )
