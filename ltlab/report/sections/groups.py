"""Some groups of the chosen grouping, with examples of their items."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ltlab.arrays import Ints
from ltlab.engine.candidate import Candidate
from ltlab.plugin import NO_GROUP, Fold, Grouping, group_items
from ltlab.report.blocks import Block, Table
from ltlab.report.paths import without_folders
from ltlab.report.results import StudyResults
from ltlab.splits import Splits
from ltlab.store import Trial

MOST_GROUPS = 12
EXAMPLES = 3


def groups(study: StudyResults) -> Iterator[Block]:
    if trial := study.best_grouped:
        try:
            ids, fold, grouping = _rebuilt(study, trial)
        except Exception as error:  # Its plugin may be gone, or have changed in any way.
            cause = without_folders(str(error), study.record)
            yield f"No groups are listed, as strategy {trial.strategy} cannot be rebuilt: {cause}"
        else:
            yield _groups(study, trial, ids, fold, grouping)


def _rebuilt(study: StudyResults, trial: Trial) -> tuple[pd.Index, Fold, Grouping]:
    """Group the first split's items again, as the record keeps no groups."""
    split = Splits(study.data, study.record.setup.protocol).search[0]
    fold, strategy = Candidate.of(trial).for_grouping(split, study.registry)
    return split.catalogues[1].ids, fold, group_items(fold, strategy)


def _groups(
    study: StudyResults, trial: Trial, ids: pd.Index, fold: Fold, grouping: Grouping
) -> Table:
    def examples(items: Ints) -> str | None:
        most_rated = items[np.argsort(-fold.popularity[items], kind="stable")[:EXAMPLES]]
        return "; ".join(study.titles(ids[most_rated])) or None

    serving = np.unique(grouping.serving[grouping.serving != NO_GROUP])
    shared = serving[np.diff(grouping.members.indptr)[serving] > 1]
    sizes, means = grouping.sizes(fold), grouping.means(fold)
    in_order = shared[np.argsort(-means[shared], kind="stable")]
    rows = []
    for group in evenly_spaced(in_order, MOST_GROUPS):
        served, members = np.flatnonzero(grouping.serving == group), grouping.items_of(group)
        rows.append(
            {
                "serves": len(served),
                "for_example": examples(served),
                "also_learns_from": examples(np.setdiff1d(members, served)),
                "members": len(members),
                study.words.rows: sizes[group],
                "mean_rating": means[group] if study.data.explicit else None,
            }
        )
    caption = (
        f"Groups that trial {trial.number} forms on the first split, with their most popular items "
        f"({len(rows)} shown of {len(shared):,} with several items). A group serves the items that "
        "it predicts or lends to, and its members are those that it learns from."
    )
    return Table.of("groups", caption, rows)


def evenly_spaced(values: Ints, most: int) -> Ints:
    """At most `most` of the values, from the first to the last."""
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)]
