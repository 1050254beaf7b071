"""The three learners that use one variable or none."""

from dataclasses import dataclass

import numpy as np

from ltlab.plugin import (
    Components,
    Floats,
    Fold,
    Grouping,
    Ints,
    Learner,
    Model,
    Pairs,
    State,
    Stateful,
    kernel,
)
from ltlab_learners.linear import ItemMoments, LinearModel, item_moments, sum_group
from ltlab_learners.rows import Groups, Rows, columns_of, rows_of, sorted_by_variable
from ltlab_learners.splits import TIED
from ltlab_learners.trees import NODE, Forest, Growth, Nodes, grow, store, weighted_terms


class ZeroR(Learner):
    """The group's mean rating."""

    name = "zeror"
    independent = True

    @property
    def ignores_variables(self) -> bool:
        return True

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        return _Means(grouping.serving, grouping.means(fold))

    def restore(self, state: State, registry: Components) -> Model:
        return _Means.from_state(state)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        return float(len(fold) + grouping.members.nnz)


@dataclass(frozen=True)
class _Means(Stateful):
    serving: Ints
    means: Floats

    def predict(self, pairs: Pairs) -> Floats:
        return self.means[self.serving[pairs.items]]


class SimpleLinear(Learner):
    """The least-squares line on the one variable that fits best."""

    name = "slr"
    independent = True

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        variables, moments = fold.shared(item_moments)
        return LinearModel(variables, grouping.serving, _fit_lines(moments, Groups.of(grouping)))

    def restore(self, state: State, registry: Components) -> Model:
        return LinearModel.from_state(state)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        return (len(fold) + grouping.members.nnz) * (len(fold.features.names) + 2) ** 2 / 2


@kernel
def _fit_lines(moments: ItemMoments, groups: Groups) -> Floats:
    width = moments.size - 2
    coefficients = np.zeros((len(groups.starts) - 1, width + 1))
    total, row_values = np.empty(moments.sums.shape[1]), np.empty(moments.size)
    with_rating = len(total) - moments.size
    for group in range(len(coefficients)):
        sum_group(moments, groups, group, total, row_values)
        count, mean = total[0], total[with_rating] / total[0]
        chosen, slope, centre, to_beat = 0, 0.0, 0.0, 0.0
        for column in range(1, width + 1):
            line = column * (column + 1) // 2
            values, squares = total[line], total[line + column]
            spread = squares - values * values / count
            together = total[with_rating + column] - values * mean
            # What is left of a constant variable's spread is rounding error.
            if spread > 1e-10 * squares and together * together / spread > to_beat:
                chosen, slope, centre = column, together / spread, values / count
                to_beat = together * slope * TIED
        coefficients[group, chosen] = slope
        coefficients[group, 0] = moments.mean + mean - slope * centre
    return coefficients


class Stump(Learner):
    """One split, at the cut that most reduces the squared error."""

    name = "stump"
    independent = True

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        nodes, roots = np.zeros(3 * len(grouping), NODE), np.empty((len(grouping), 1), np.int64)
        rows, growth = Rows.of(fold, fold.variables), Growth(1, 2.0, 1.0, 0.0, False)
        _fit_stumps(rows, Rows.ranked(fold), Groups.of(grouping), growth, nodes, roots)
        return Forest(fold.variables, grouping.serving, nodes, roots)

    def restore(self, state: State, registry: Components) -> Model:
        return Forest.from_state(state)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        return 10.0 * int(grouping.sizes(fold).sum()) * len(fold.features.names)


@kernel
def _fit_stumps(
    rows: Rows, ranked: Rows, groups: Groups, growth: Growth, forest: Nodes, roots: Ints
) -> None:
    for group in range(len(roots)):
        chosen = rows_of(rows, groups, group)
        columns = columns_of(rows, chosen)
        terms = weighted_terms(columns[-1], np.ones(len(chosen)))
        nodes, _ = grow(sorted_by_variable(ranked, chosen), columns, terms, growth)
        roots[group, 0] = 3 * group
        store(nodes, forest, 3 * group)
