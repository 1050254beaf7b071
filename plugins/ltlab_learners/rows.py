"""A group's training rows, as kernels read them."""

from typing import NamedTuple

import numpy as np

from ltlab.plugin import Floats, Fold, Grouping, Ints, Variables, kernel


class Rows(NamedTuple):
    """A fold's ratings and their variables."""

    item_starts: Ints
    by_user: Floats
    by_item: Floats
    user_rows: Ints
    item_rows: Ints
    ratings: Floats

    @classmethod
    def of(cls, fold: Fold, variables: Variables) -> "Rows":
        tables = variables.by_user, variables.by_item, variables.user_rows, variables.item_rows
        return cls(fold.item_starts, *tables, fold.ratings).locked()

    @classmethod
    def ranked(cls, fold: Fold) -> "Rows":
        """With each value replaced by its rank, so that a group sorts in linear time.

        Users whose variables are all equal share a row of `by_user`.
        """
        return fold.shared(_ranked_rows).locked()

    def locked(self) -> "Rows":
        """Kernels compile again for writable arrays, which is what unpickling gives."""
        for array in self:
            array.setflags(write=False)
        return self


class Groups(NamedTuple):
    """Group g has the items from `items[starts[g]]` up to `items[starts[g + 1]]`."""

    starts: Ints
    items: Ints

    @classmethod
    def of(cls, grouping: Grouping) -> "Groups":
        return cls(grouping.members.indptr, grouping.members.indices)


def _ranked_rows(fold: Fold) -> Rows:
    rows = Rows.of(fold, fold.variables)
    by_user, alike = np.unique(_ranks(rows.by_user), axis=0, return_inverse=True)
    user_rows = alike.astype(rows.user_rows.dtype)[rows.user_rows]
    return rows._replace(by_user=by_user, user_rows=user_rows, by_item=_ranks(rows.by_item))


def _ranks(table: Floats) -> Floats:
    return np.column_stack([np.unique(column, return_inverse=True)[1] for column in table.T]) * 1.0


@kernel
def zero() -> int:
    """A first value for a counter. Passing on a literal 0 would compile the callee twice."""
    return int(np.int64(0))


@kernel
def rows_of(rows: Rows, groups: Groups, group: int) -> Ints:
    """The numbers of one group's rows."""
    items = groups.items[groups.starts[group] : groups.starts[group + 1]]
    count = 0
    for item in items:
        count += rows.item_starts[item + 1] - rows.item_starts[item]
    chosen = np.empty(count, np.int64)
    count = 0
    for item in items:
        for row in range(rows.item_starts[item], rows.item_starts[item + 1]):
            chosen[count] = row
            count += 1
    return chosen


@kernel
def columns_of(rows: Rows, chosen: Ints) -> Floats:
    """A line of values for each variable, and a last one of ratings."""
    user_width, item_width = rows.by_user.shape[1], rows.by_item.shape[1]
    columns = np.empty((user_width + item_width + 1, len(chosen)))
    _, by_user, by_item, user_rows, item_rows, ratings = rows
    for place, row in enumerate(chosen):
        user, item = user_rows[row], item_rows[row]
        for column in range(user_width):
            columns[column, place] = by_user[user, column]
        for column in range(item_width):
            columns[user_width + column, place] = by_item[item, column]
        columns[-1, place] = ratings[row]
    return columns


@kernel(fastmath=True)
def extent(columns: Floats) -> tuple[Floats, Floats]:
    """The lowest and the highest value of each line."""
    lows, highs = np.empty(len(columns)), np.empty(len(columns))
    for column in range(len(columns)):
        low = high = columns[column, 0]
        for place in range(columns.shape[1]):
            low, high = min(low, columns[column, place]), max(high, columns[column, place])
        lows[column], highs[column] = low, high
    return lows, highs


@kernel
def scale_to_range(columns: Floats) -> tuple[Floats, Floats]:
    """Map each line onto [0, 1], or to 0 if it is constant. Returns the offsets and factors."""
    lows, factors = extent(columns)
    for column in range(len(columns)):
        low, span = lows[column], factors[column] - lows[column]
        factor = factors[column] = 1 / span if span > 0 else 0.0
        for place in range(columns.shape[1]):
            columns[column, place] = (columns[column, place] - low) * factor
    return lows, factors


@kernel
def sort_entries(entries: Ints) -> None:
    """A stable radix sort of entries `key << 32 | place` by their keys."""
    differing = 0
    for entry in entries:
        differing |= entry ^ entries[0]
    bits = 10 if len(entries) > 150 else 5
    mask = (1 << bits) - 1
    starts, unsorted = np.empty(mask + 2, np.int64), np.empty(len(entries), np.int64)
    shift = 32
    while shift < 64 and differing >> shift:
        starts[:] = 0
        for place, entry in enumerate(entries):
            unsorted[place] = entry
            starts[(entry >> shift & mask) + 1] += 1
        for digit in range(mask):
            starts[digit + 1] += starts[digit]
        for entry in unsorted:
            digit = int(entry >> shift & mask)
            entries[starts[digit]] = entry
            starts[digit] += 1
        shift += bits


@kernel
def sorted_by_variable(ranked: Rows, chosen: Ints) -> Ints:
    """For each variable, the entries `rank << 32 | place in chosen`, in rising order."""
    ranks = columns_of(ranked, chosen)
    order = np.empty((len(ranks) - 1, len(chosen)), np.int64)
    for variable in range(len(order)):
        for place in range(len(chosen)):
            order[variable, place] = np.int64(ranks[variable, place]) << 32 | place
        sort_entries(order[variable])
    return order
