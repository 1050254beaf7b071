"""The users and items of a data set."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ltlab.arrays import Hashes, read_only
from ltlab.hashing import hash_ids


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Text ids in code order, and what is known about them.

    `table` is indexed by id, and may lack some ids and describe others that have no rating. Its
    columns are floats (numbers), categoricals (one label each) or strings (free text), any of them
    with missing values. Four names have a meaning: `title`, `genres` (labels joined by "|"),
    `year`, and `location` (a postcode, or "city, region, country").
    """

    ids: pd.Index
    table: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def described(self) -> int:
        """How many of the ids the table has."""
        return 0 if self.table is None else int((self.table.index.get_indexer(self.ids) >= 0).sum())

    @cached_property
    def hashes(self) -> Hashes:
        return read_only(hash_ids(self.ids))

    @cached_property
    def attributes(self) -> pd.DataFrame | None:
        """`table` with one row per code."""
        return None if self.table is None else self.table.reindex(self.ids)
