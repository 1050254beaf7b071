"""The chosen grouping by example, and the items that it matters most to."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ltlab.arrays import Ints
from ltlab.engine.candidate import Candidate
from ltlab.plugin import NO_GROUP, Fold, Grouping, group_items
from ltlab.report.blocks import Block, Table
from ltlab.report.evidence import Evidence
from ltlab.splits import Splits
from ltlab.store import Trial

MOST_GROUPS = 12
EXAMPLES = 3
MOST_ITEMS = 10


def groups_and_items(study: Evidence) -> Iterator[Block]:
    if trial := study.grouped:
        try:
            ids, fold, grouping = _rebuilt(study, trial)
        except Exception as error:  # Its plugin may be gone, or have changed in any way.
            yield f"No groups are listed, as strategy {trial.strategy} cannot be rebuilt: {error}"
        else:
            yield _groups(study, trial, ids, fold, grouping)
    subject = study.grouped or study.practical
    if alone := study.twin(subject):
        yield from _helped_and_hurt(study, subject, alone)


def _rebuilt(study: Evidence, trial: Trial) -> tuple[pd.Index, Fold, Grouping]:
    split = Splits(study.data, study.record.setup.protocol).search[0]
    fold, parts = Candidate.of(trial).prepare(split, study.registry)
    return split.catalogues[1].ids, fold, group_items(fold, parts.strategy)


def _groups(study: Evidence, trial: Trial, ids: pd.Index, fold: Fold, grouping: Grouping) -> Table:
    def examples(items: Ints) -> str | None:
        most_rated = items[np.argsort(-fold.popularity[items], kind="stable")[:EXAMPLES]]
        return "; ".join(study.titles(ids[most_rated])) or None

    serving = np.unique(grouping.serving[grouping.serving != NO_GROUP])
    shared = serving[np.diff(grouping.members.indptr)[serving] > 1]
    sizes, means = grouping.sizes(fold), grouping.means(fold)
    in_order = shared[np.argsort(-means[shared], kind="stable")]
    rows = []
    for group in evenly(in_order, MOST_GROUPS):
        served, members = np.flatnonzero(grouping.serving == group), grouping.items_of(group)
        rows.append(
            {
                "serves": len(served),
                "for_example": examples(served),
                "also_learns_from": examples(np.setdiff1d(members, served)),
                "members": len(members),
                "ratings": sizes[group],
                "mean_rating": means[group],
            }
        )
    caption = (
        f"{len(rows)} of the {len(shared):,} groups of several items that trial {trial.number} "
        "forms on the first fold, from the best liked to the least, with their most rated items."
    )
    return Table.of("groups", caption, rows)


def evenly(values: Ints, most: int) -> Ints:
    """At most `most` of the values, from the first to the last."""
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)]


def _helped_and_hurt(study: Evidence, trial: Trial, alone: Trial) -> Iterator[Table]:
    before, after = study.errors(alone, "rmse"), study.errors(trial, "rmse")
    # By RMSE alone, the lists would hold nothing but the luck of items with one rating.
    saved = study.items["tested"].to_numpy() * (before**2 - after**2)
    for name, gains in (("helped", saved), ("hurt", -saved)):
        places = np.argsort(-gains, kind="stable")[:MOST_ITEMS]
        items = study.items.iloc[places[gains[places] > 0]]
        yield Table.of(
            f"items-{name}",
            f"The items that trial {trial.number} {name} most, by their summed squared error, "
            f"against trial {alone.number} ({alone.label}).",
            (
                {"item": item, "title": None if title == item else title, "ratings": ratings}
                | {"rmse_alone": before[place], "rmse": after[place]}
                | {"difference": after[place] - before[place]}
                for place, item, ratings, title in zip(
                    items.index,
                    items["item"],
                    items["ratings"],
                    study.titles(items["item"]),
                    strict=True,
                )
            ),
        )
