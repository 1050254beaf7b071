"""The rows of an input before repeats are merged and the minimums applied."""

from dataclasses import dataclass, replace

import pandas as pd

from ltlab.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Events:
    """Rows in the order of the input, and the rules that make one row per pair of them."""

    users: Ints
    items: Ints
    values: Floats
    times: Floats | None
    user_ids: pd.Index
    item_ids: pd.Index
    repeats: str = "last"
    """A rule of `DataOptions.repeats`, or "sum" in a log."""
    minimums: tuple[int, int] = (1, 1)
    """The fewest pairs that a user and that an item must have."""

    def take(self, rows: Ints) -> "Events":
        """The rows at these ascending places, with the same ids."""
        if len(rows) == len(self.values):
            return self
        return replace(
            self,
            users=self.users[rows],
            items=self.items[rows],
            values=self.values[rows],
            times=None if self.times is None else self.times[rows],
        )

    def if_needed(self, pairs: int) -> "Events | None":
        """Itself, if the `pairs` rows that were made of it cannot tell how it stood earlier."""
        changed = pairs < len(self.values) or max(self.minimums) > 1
        return self if changed and self.times is not None else None
