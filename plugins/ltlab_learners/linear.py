"""Ridge regression for all groups at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ltlab.plugin import (
    Components,
    Floats,
    Fold,
    Grouping,
    Index,
    Ints,
    Learner,
    Model,
    Pairs,
    State,
    Stateful,
    Variables,
    kernel,
    param,
)
from ltlab_learners.rows import Groups, Rows

SUMMED_FROM = 4
"""Items with this many ratings keep their sums. For the others, summing again is quicker."""


class Linear(Learner):
    """Ridge regression with a free intercept, on standardised variables.

    A group's normal equations are the sum of its items', so the ratings are read once per fold
    however the groups overlap.
    """

    name = "linear"
    independent = True
    searched_by_default = True

    penalty: float = param(1.0, "The weight of the squared coefficients", gt=0)

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        variables, moments = fold.shared(item_moments)
        coefficients = _fit_groups(moments, Groups.of(grouping), self.penalty)
        coefficients[:, 0] += fold.mean
        return LinearModel(variables, grouping.serving, coefficients)

    def restore(self, state: State, registry: Components) -> Model:
        return LinearModel.from_state(state)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        width = len(fold.features.names) + 1
        return float((grouping.sizes(fold).sum() + len(grouping) * width / 3) * width**2 / 2)


@dataclass(frozen=True)
class LinearModel(Stateful):
    variables: Variables
    serving: Ints
    coefficients: Floats
    """Groups × (intercept, then a weight for each variable)."""

    def predict(self, pairs: Pairs) -> Floats:
        return self.predict_with(self.serving[pairs.items], pairs)

    def predict_with(self, models: Ints, pairs: Pairs) -> Floats:
        """Each pair's prediction by the given row of `coefficients`."""
        chosen = self.coefficients.take(models, axis=0)
        inputs = self.variables.of(pairs.users, pairs.items)
        return chosen[:, 0] + np.einsum("pv,pv->p", chosen[:, 1:], inputs)


class ItemMoments(NamedTuple):
    """Items' sums of z zᵀ, where z = (1, standardised variables, rating - `mean`).

    A sum holds the lower triangle, row by row.
    """

    rows: Rows
    mean: float
    size: int
    """The length of z."""
    slots: Ints
    """Each item's row of `sums`, or -1 for none."""
    sums: Floats


def item_moments(fold: Fold) -> tuple[Variables, ItemMoments]:
    variables = fold.variables.standardised()
    summed = np.flatnonzero(fold.popularity >= SUMMED_FROM)
    slots = np.full(fold.n_items, -1)
    slots[summed] = np.arange(len(summed))
    rows, size = Rows.of(fold, variables), variables.width + 2
    sums = _sum_items(summed, rows, fold.mean, size)
    return variables, ItemMoments(rows, fold.mean, size, slots, sums)


@kernel
def _add_item(total: Floats, item: Index, rows: Rows, mean: float, row_values: Floats) -> None:
    item_starts, by_user, by_item, user_rows, item_rows, ratings = rows
    user_width = by_user.shape[1]
    for row in range(item_starts[item], item_starts[item + 1]):
        row_values[0] = 1.0
        for column in range(user_width):
            row_values[1 + column] = by_user[user_rows[row], column]
        for column in range(by_item.shape[1]):
            row_values[1 + user_width + column] = by_item[item_rows[row], column]
        row_values[-1] = ratings[row] - mean
        cell = np.uint64(0)  # Unsigned indices spare the check for negative ones.
        for left in range(np.uint64(len(row_values))):
            value = row_values[left]
            for right in range(left + np.uint64(1)):
                total[cell] += value * row_values[right]
                cell += np.uint64(1)


@kernel
def _sum_items(items: Ints, rows: Rows, mean: float, size: int) -> Floats:
    sums = np.zeros((len(items), size * (size + 1) // 2))
    row_values = np.empty(size)
    for slot, item in enumerate(items):
        _add_item(sums[slot], item, rows, mean, row_values)
    return sums


@kernel
def sum_group(
    moments: ItemMoments, groups: Groups, group: int, total: Floats, row_values: Floats
) -> None:
    """Set `total` to the sum over a group's items. `row_values` is room for one z."""
    total[:] = 0.0
    for item in groups.items[groups.starts[group] : groups.starts[group + 1]]:
        slot = moments.slots[item]
        if slot < 0:
            _add_item(total, np.int64(item), moments.rows, moments.mean, row_values)
        else:
            for cell in range(len(total)):
                total[cell] += moments.sums[slot, cell]


@kernel
def _fit_groups(moments: ItemMoments, groups: Groups, penalty: float) -> Floats:
    size = moments.size
    coefficients = np.empty((len(groups.starts) - 1, size - 1))
    total, row_values = np.empty(moments.sums.shape[1]), np.empty(size)
    factor = np.empty((size, size))
    for group in range(len(coefficients)):
        sum_group(moments, groups, group, total, row_values)
        solve_ridge(total, penalty, factor, coefficients[group])
    return coefficients


@kernel(fastmath=False)  # Or it would take the setting of whichever caller compiles first.
def solve_ridge(total: Floats, penalty: float, factor: Floats, solution: Floats) -> None:
    """Cholesky's method. Factoring the rating's row too does the forward substitution."""
    last = len(factor) - 1
    cell = 0
    for row in range(last + 1):
        for column in range(min(row + 1, last)):
            value = total[cell]
            cell += 1
            for earlier in range(column):
                value -= factor[row, earlier] * factor[column, earlier]
            if column < row:
                factor[row, column] = value / factor[column, column]
            else:
                factor[row, row] = np.sqrt(max(value, 0.0) + (penalty if row else 0.0))
    for row in range(last - 1, -1, -1):
        value = factor[last, row]
        for later in range(row + 1, last):
            value -= factor[later, row] * solution[later]
        solution[row] = value / factor[row, row]
