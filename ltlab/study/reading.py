"""Reading the data of a new study, or of an update."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ltlab.data import Catalogue, DataOptions, Ratings, load
from ltlab.errors import LtlabError
from ltlab.hashing import mix
from ltlab.settings.checking import checked
from ltlab.settings.study import TABLES, StudyConfig

LAYOUT = ("columns", "sheet", "encoding", "dates")
"""Options that described the earlier file, and may not suit the new one."""
LEAST_SHARE_KEPT = 0.25
"""An update's data must have this share of the earlier ratings, unless it replaces them."""


def load_checked(source: Any, options: Mapping[str, Any], task: str | None = None) -> Ratings:
    """Check the user's data options and load. `test`, `users` and `items` may be DataFrames."""
    tables = {key: value for key, value in options.items() if key in TABLES}
    rest = {key: value for key, value in options.items() if key not in TABLES}
    return load(source, checked(DataOptions, rest), task=task, **tables)


def read_update(
    kept: Mapping[str, Any], given: Mapping[str, Any], earlier: Ratings, replacing: bool
) -> tuple[StudyConfig, Ratings]:
    """Read an update's data, with the study's `kept` settings and the newly `given` ones.

    It tries the earlier file's layout and then none, and takes the first reading that holds the
    earlier ratings. If neither does, the file may have only the latest ratings, and a model fitted
    to it would forget the rest. That is refused, unless `replacing`.
    """
    attempts = [kept]
    if any(kept.get(key) for key in LAYOUT):
        attempts.append({key: value for key, value in kept.items() if key not in LAYOUT})
    readings, errors = [], []
    for settings in attempts:
        config = checked(StudyConfig, {**settings, **given})
        try:
            data = _with_earlier_tables(
                load_checked(config.data, config.data_options, config.task), earlier
            )
        except LtlabError as error:
            errors.append(error)
            continue
        if (share := _share_kept(earlier, data)) >= LEAST_SHARE_KEPT:
            return config, data
        readings.append((config, data))
    if not readings:
        raise errors[0]
    if not replacing:
        raise LtlabError(
            f"The new data has only {share:.0%} of the study's {len(earlier):,} ratings. Give all "
            "the ratings, old and new, or pass --replace to go on without the old ones."
        )
    if len({tuple(data.origin.get("columns", {}).items()) for _, data in readings}) > 1:
        raise LtlabError("The study's --columns may not suit the new data. State them again.")
    return readings[0]


def _share_kept(earlier: Ratings, data: Ratings) -> float:
    old, new = (mix(one.pair_hashes(0), one.values.view(np.uint64)) for one in (earlier, data))
    return float(np.isin(old, new).mean())


def _with_earlier_tables(data: Ratings, earlier: Ratings) -> Ratings:
    """New ratings keep the study's side tables, unless they bring their own."""
    if earlier.given_test is not None and data.given_test is None:
        raise LtlabError("This study is scored on a test file. Give one again with --test.")

    def merged(new: Catalogue, old: Catalogue) -> Catalogue:
        return new if new.table is not None else Catalogue(new.ids, old.table)

    kept = {
        key: earlier.origin[key]
        for role, new in (("users", data.user_catalogue), ("items", data.item_catalogue))
        for key in (role, f"{role}_key")
        if new.table is None and key in earlier.origin
    }
    return replace(
        data,
        origin=kept | data.origin,
        user_catalogue=merged(data.user_catalogue, earlier.user_catalogue),
        item_catalogue=merged(data.item_catalogue, earlier.item_catalogue),
    )
