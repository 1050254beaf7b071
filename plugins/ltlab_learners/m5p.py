"""M5' model trees (Quinlan, 1992; Wang and Witten, 1997)."""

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
    Range,
    State,
    Stateful,
    kernel,
    param,
)
from ltlab_learners.linear import LinearModel
from ltlab_learners.regression import absorb, regress_selecting
from ltlab_learners.rows import (
    Groups,
    Rows,
    columns_of,
    rows_of,
    sort_entries,
    sorted_by_variable,
    zero,
)
from ltlab_learners.splits import WEIGHT
from ltlab_learners.trees import (
    LEAF,
    NODE,
    UNLIMITED,
    Forest,
    Growth,
    Nodes,
    grow,
    leaf_of,
    store,
    weighted_terms,
)

VARIANCE_SHARE = 0.05**2
MOST_LEVELS = 128
"""Each level sheds a fifth of the rows, so this many serve any group."""


class ModelTree(Learner):
    """A pruned and smoothed tree with a linear model in each leaf.

    Every node fits a model on the variables tested below it, and replaces its subtree if that is
    no worse after a penalty for parameters. A leaf's model is then blended with those above it.
    """

    name = "m5p"
    independent = True

    split_ratings: int = param(
        4, "A node with fewer ratings is not split", ge=4, le=10**9, search=Range(4, 200, log=True)
    )
    smoothing: float = param(
        15.0,
        "How many ratings a parent's model counts for in its child; 0 is no smoothing",
        ge=0,
        search=Range(1.0, 1000.0, log=True),
    )
    prune: bool = param(True, "Whether to prune the tree")

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        variables, most = fold.variables, _most_leaves(fold, grouping)
        growth = Growth(UNLIMITED, float(self.split_ratings), 1.0, VARIANCE_SHARE, True)
        nodes, roots = np.empty(2 * most, NODE), np.empty((len(grouping), 1), np.int64)
        models = np.empty((most, variables.width + 1))
        data = Rows.of(fold, variables), Rows.ranked(fold), Groups.of(grouping)
        used, leaves = _fit_groups(*data, growth, self.prune, self.smoothing, nodes, roots, models)
        forest = Forest(variables, grouping.serving, nodes[:used].copy(), roots)
        return _ModelTrees(forest, LinearModel(variables, grouping.serving, models[:leaves].copy()))

    def restore(self, state: State, registry: Components) -> Model:
        return _ModelTrees.from_state(state)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        moments = int(grouping.sizes(fold).sum()) * 3 * (len(fold.features.names) + 1) ** 2
        return 40 * super().cost(fold, grouping) + moments

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        per_leaf = 2 * NODE.itemsize + 8 * (len(fold.features.names) + 1)
        return float(_most_leaves(fold, grouping) * per_leaf)


def _most_leaves(fold: Fold, grouping: Grouping) -> int:
    return int(np.maximum(grouping.sizes(fold) // 2, 1).sum())


@dataclass(frozen=True)
class _ModelTrees(Stateful):
    forest: Forest
    """A leaf's `right` is the number of its model."""
    models: LinearModel

    def predict(self, pairs: Pairs) -> Floats:
        return self.models.predict_with(self.forest.leaves(pairs)["right"][:, 0], pairs)


@kernel
def _fit_groups(
    rows: Rows,
    ranked: Rows,
    groups: Groups,
    growth: Growth,
    prune: bool,
    smoothing: float,
    forest: Nodes,
    roots: Ints,
    leaf_models: Floats,
) -> tuple[int, int]:
    used = leaves = zero()
    for group in range(len(roots)):
        chosen = rows_of(rows, groups, group)
        columns = columns_of(rows, chosen)
        terms = weighted_terms(columns[-1], np.ones(len(chosen)))
        nodes, sums = grow(sorted_by_variable(ranked, chosen), columns, terms, growth)
        models = _fit_and_prune(nodes, sums, columns, prune)
        leaves = _smooth(nodes, sums, models, smoothing, leaf_models, leaves)
        roots[group, 0] = used
        used = store(nodes, forest, used)
    return used, leaves


@kernel
def _fit_and_prune(nodes: Nodes, sums: Floats, columns: Floats, prune: bool) -> Floats:
    """Each node's model, from the bottom up. A stack holds the moments of finished subtrees."""
    size, unread = columns.shape
    by_leaf, root = np.empty(unread, np.int64), zero()
    for row in range(unread):
        by_leaf[row] = leaf_of(nodes, root, columns, row) << 32 | row
    sort_entries(by_leaf)

    models, errors = np.zeros((len(nodes), size)), np.empty(len(nodes))
    tested, parameters = np.zeros(len(nodes), np.int64), np.empty(len(nodes), np.int64)
    stack, top, point = np.empty((MOST_LEVELS, size + 1, size)), -1, np.empty(size)
    for node in range(len(nodes) - 1, -1, -1):
        count = sums[node, WEIGHT]
        if nodes[node]["variable"] == LEAF:
            top += 1
            moments = stack[top]
            moments[:] = 0.0
            for seen in range(int(count)):
                unread -= 1
                for column in range(size):
                    point[column] = columns[column, np.uint32(by_leaf[unread])]
                absorb(moments, float(seen), point, 1.0)
            models[node, 0], errors[node] = nodes[node]["value"], moments[size - 1, size - 1]
            parameters[node] = 1
            continue

        left, right = node + 1, node + nodes[node]["right"]
        top -= 1
        _merge(stack[top], sums[right, WEIGHT], stack[top + 1], sums[left, WEIGHT])
        tested[node] = tested[left] | tested[right] | 1 << nodes[node]["variable"]
        error, own = regress_selecting(stack[top], count, tested[node], models[node])
        errors[node] = errors[left] + errors[right]
        parameters[node] = parameters[left] + parameters[right] + 1
        as_leaf = _expected_error(error, count, own)
        exact = error < 1e-12 * stack[top, size - 1, size - 1]
        if prune and (exact or as_leaf <= _expected_error(errors[node], count, parameters[node])):
            nodes[node]["variable"], errors[node], parameters[node] = LEAF, error, own
    return models


@kernel
def _merge(moments: Floats, count: float, other: Floats, other_count: float) -> None:
    for row in range(len(moments) - 1):
        for column in range(row + 1):
            moments[row, column] += other[row, column]
    absorb(moments, count, other[-1], other_count)


@kernel
def _expected_error(squared_error: float, count: float, parameters: int) -> float:
    """The training RMSE, raised by (n + 2v) / (n - v) for v parameters."""
    penalty = (count + 2 * parameters) / (count - parameters) if count > parameters else 10.0
    return float(np.sqrt(squared_error / count) * penalty)


@kernel
def _smooth(
    nodes: Nodes, sums: Floats, models: Floats, smoothing: float, leaf_models: Floats, leaves: int
) -> int:
    """Number the leaves from `leaves` on, and write their models. Returns the next number.

    On the way to the root, a node of n ratings passes on (n × own + k × parent's) / (n + k).
    """
    parents = np.empty(len(nodes), np.int64)
    waiting = [0]
    while waiting:
        node = waiting.pop()
        if nodes[node]["variable"] != LEAF:
            for child in (node + 1, node + nodes[node]["right"]):
                parents[child] = node
                waiting.append(child)
            continue
        nodes[node]["right"] = leaves
        blend = leaf_models[leaves]
        for column in range(len(blend)):
            blend[column] = models[node, column]
        while node:
            share, node = smoothing / (sums[node, WEIGHT] + smoothing), parents[node]
            for column in range(len(blend)):
                blend[column] += share * (models[node, column] - blend[column])
        leaves += 1
    return leaves
