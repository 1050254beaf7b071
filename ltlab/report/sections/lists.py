"""What only a ranking study has: its frontier, the items' exposure, and some users' lists."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ltlab.hashing import hash_ids
from ltlab.report.blocks import Block, Chart, Table
from ltlab.report.drawing import bars, bucket_axis, series_style
from ltlab.report.estimates import buckets
from ltlab.report.results import StudyResults
from ltlab.splits import Splits
from ltlab.tasks.glossary import measure_name
from ltlab.tasks.ranking.rules import frontier as search_frontier

SHOWN_USERS = 3
SHOWN_HISTORY = 10
FEWEST_IN_HISTORY = 3
STYLES: dict[str, dict[str, Any]] = {
    "other trials": series_style(8, lines=False) | {"marker": ".", "alpha": 0.7},
    "frontier": series_style(2) | {"linestyle": "-"},
    "chosen model": series_style(0, lines=False) | {"markersize": 9},
    "baseline": series_style(1, lines=False) | {"markersize": 7},
}


def frontier(study: StudyResults) -> Iterator[Block]:
    """Accuracy against the tail: for every trial in the search, and for a few on the holdout."""
    names = study.measures.in_tail, study.objective

    def point(metrics: dict[str, float]) -> tuple[float, float]:
        return metrics.get(names[0], 0.0), metrics[names[1]]

    def chart(name: str, caption: str, series: dict[str, list[dict[str, float]]]) -> Chart:
        def draw(axes: Axes) -> None:
            for label, results in series.items():
                if results:
                    axes.plot(
                        *np.transpose(sorted(map(point, results))), label=label, **STYLES[label]
                    )
            axes.set(xlabel="Recall in the tail", ylabel=measure_name(study.objective))
            axes.locator_params(nbins=5)

        return Chart(name, caption, draw)

    yield (
        "Showing more of the tail usually costs accuracy. The frontier is the candidates that no "
        "other beats at both, so up and to the right is better."
    )
    chosen, baseline = [study.chosen.metrics], [study.baseline.metrics] if study.baseline else []
    tried = {
        "other trials": [one.metrics for one in study.ranked],
        "frontier": [one.metrics for one in search_frontier(study.ranked)],
    }
    yield chart(
        "frontier",
        "Every trial, in the search.",
        tried | {"chosen model": chosen, "baseline": baseline},
    )
    if holdout := study.outcome.holdout:

        def in_role(role: str) -> list[dict[str, float]]:
            rows = (row for row in (*holdout.rows, *holdout.frontier) if row.error is None)
            return [row.metrics for row in rows if role in row.roles]

        held = {"frontier": in_role("frontier"), "chosen model": in_role("practical_best")}
        caption = "Candidates from along that frontier, on the holdout."
        yield chart("holdout-frontier", caption, held | {"baseline": in_role("baseline")})


def exposure(study: StudyResults) -> Iterator[Block]:
    """The share of the places in the lists that goes to the items of each popularity."""
    results = study.chosen_and_rival.ours
    parts = buckets(results)
    highs = [high for _, high in parts]

    def shares(metrics: dict[str, float]) -> np.ndarray:
        found = np.zeros(len(parts))
        for key, share in metrics.items():
            if key.startswith("bucket.") and key.endswith(".exposure"):
                high = int(key.split(".")[1].split("-")[1])
                found[min(bisect_left(highs, high), len(parts) - 1)] += share
        return found

    standings, tested = study.answer.standings, results["tested"].to_numpy()
    series = {
        name: shares(row.metrics)
        for name, role in (("chosen model", "practical_best"), ("baseline", "baseline"))
        if (row := standings.scored(role))
    }
    series["what users took"] = (
        np.array([tested[one].sum() for one in parts.values()]) / tested.sum()
    )

    def draw(axes: Axes) -> None:
        bars(axes, np.arange(len(parts)), series, 1)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_ylabel("Share of the places in the lists")
        bucket_axis(axes, list(parts), study.words.rows, study.tail_limit)

    caption = "Where the lists' places go, beside the items that users went on to take."
    yield Chart("exposure", caption, draw)
    limits = {"from": [low for low, _ in parts], "to": highs}
    yield Table.of_columns("exposure", caption, limits | series)


def some_lists(study: StudyResults) -> Iterator[Block]:
    """A few users' lists. They are picked by a hash of their ids, so none flatters the model."""
    row = study.outcome.holdout and study.outcome.holdout.scored("practical_best")
    if not row or not study.record.results_path(row, "lists").exists():
        return
    lists = study.record.results(row, unit="lists")
    past = Splits(study.data, study.record.setup.protocol).searched
    listed = pd.Index(lists["user"].unique())
    codes = past.user_catalogue.ids.get_indexer(listed[np.argsort(hash_ids(listed))])
    sizes = np.append(np.bincount(past.users, minlength=len(past.user_catalogue)), 0)[codes]
    yield (
        "The lists that the chosen model gave on the holdout to users picked at random, beside the "
        "latest of what they had before. A ✓ marks an item that the user went on to take."
    )
    for number, code in enumerate(codes[sizes >= FEWEST_IN_HISTORY][:SHOWN_USERS], 1):
        user, rows = past.user_catalogue.ids[code], np.flatnonzero(past.users == code)
        order = past.positions if past.times is None else past.times
        latest = rows[np.argsort(-order[rows], kind="stable")[:SHOWN_HISTORY]]
        own = lists[lists["user"] == user]
        counts = np.append(past.item_counts, 0)[past.item_catalogue.ids.get_indexer(own["item"])]
        columns = {
            "had": study.titles(past.item_catalogue.ids[past.items[latest]]),
            "recommended": study.titles(own["item"]),
            study.words.rows: counts.tolist(),
            "taken": ["✓" if hit else "" for hit in own["hit"]],
        }
        table = pd.DataFrame({name: pd.Series(one, dtype=object) for name, one in columns.items()})
        caption = f"User {user}, who had {len(rows):,} items."
        yield Table.of(f"list-{number}", caption, table.to_dict("records"))
