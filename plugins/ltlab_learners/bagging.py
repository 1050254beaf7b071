"""Bagging (Breiman, 1996) of trees with reduced-error pruning (Quinlan, 1987)."""

import numpy as np

from ltlab.plugin import (
    Choice,
    Components,
    Floats,
    Fold,
    Grouping,
    Ints,
    Learner,
    Model,
    Range,
    State,
    kernel,
    param,
)
from ltlab_learners.rows import Groups, Rows, columns_of, rows_of, sorted_by_variable, zero
from ltlab_learners.splits import TOTAL, WEIGHT
from ltlab_learners.trees import (
    LEAF,
    NODE,
    UNLIMITED,
    Forest,
    Growth,
    Nodes,
    grow,
    store,
    weighted_terms,
)

VARIANCE_SHARE = 1e-3


class Bagging(Learner):
    """The mean of pruned regression trees, each on a bootstrap sample.

    A tree grows on part of its sample, is pruned against the rest, and takes its leaves' means
    from both.
    """

    name = "bagging"
    independent = True

    trees: int = param(10, "Number of trees", ge=1, le=10_000, search=Range(5, 50, log=True))
    leaf_ratings: int = param(
        2, "Fewest ratings in a leaf", ge=1, le=10**9, search=Range(1, 50, log=True)
    )
    depth: int = param(
        0, "Most splits above a leaf; 0 is no limit", ge=0, le=10**9, search=Choice((0, 2, 4, 8))
    )
    pruning_folds: int = param(
        3, "One part in this many of a sample prunes the tree", ge=2, le=100, search=Range(2, 5)
    )

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        leaf = float(self.leaf_ratings)
        growth = Growth(self.depth or UNLIMITED, 2 * leaf, leaf, VARIANCE_SHARE, False)
        nodes = np.empty(self._most_nodes(fold, grouping), NODE)
        roots = np.empty((len(grouping), self.trees), np.int64)
        data = Rows.of(fold, fold.variables), Rows.ranked(fold), Groups.of(grouping)
        used = _fit_groups(*data, grouping.seeds(fold), growth, self.pruning_folds, nodes, roots)
        return Forest(fold.variables, grouping.serving, nodes[:used].copy(), roots)

    def restore(self, state: State, registry: Components) -> Model:
        return Forest.from_state(state)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        return 5 * self.trees * super().cost(fold, grouping)

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        return float(self._most_nodes(fold, grouping) * NODE.itemsize)

    def _most_nodes(self, fold: Fold, grouping: Grouping) -> int:
        growing = grouping.sizes(fold) * (self.pruning_folds - 1) // self.pruning_folds
        return self.trees * int((2 * (growing // self.leaf_ratings) + 1).sum())


@kernel
def _fit_groups(
    rows: Rows,
    ranked: Rows,
    groups: Groups,
    seeds: Ints,
    growth: Growth,
    pruning_folds: int,
    forest: Nodes,
    roots: Ints,
) -> int:
    used = zero()
    for group in range(len(roots)):
        np.random.seed(seeds[group])
        chosen = rows_of(rows, groups, group)
        columns, order = columns_of(rows, chosen), sorted_by_variable(ranked, chosen)
        size = len(chosen)
        growing = max(size * (pruning_folds - 1) // pruning_folds, 1)
        for tree in range(roots.shape[1]):
            # Draws are independent, so two samples are the same as one that is split at random.
            copies = np.zeros(size)
            for row in _draw(size, growing):
                copies[row] += 1
            terms = weighted_terms(columns[-1], copies)
            nodes, sums = grow(_drawn_only(order, copies), columns, terms, growth)
            _prune(nodes, sums, columns, _draw(size, size - growing))
            roots[group, tree] = used
            used = store(nodes, forest, used)
    return used


@kernel
def _draw(size: int, draws: int) -> Ints:
    """Rows, with replacement."""
    rows = np.empty(draws, np.uint32)
    for draw in range(draws):
        rows[draw] = np.random.random() * size
    return rows


@kernel
def _drawn_only(order: Ints, copies: Floats) -> Ints:
    count = 0
    for times in copies:
        count += times > 0
    drawn = np.empty(len(order) * count + 1, np.int64)
    filled = np.uint64(0)
    for entry in order.ravel():
        drawn[filled] = entry
        filled += np.uint64(copies[np.uint32(entry)] > 0)
    return drawn[:-1].reshape(len(order), count)


@kernel
def _prune(nodes: Nodes, sums: Floats, columns: Floats, held: Ints) -> None:
    """Make a leaf of each subtree that does not lower the error on the `held` rows."""
    origin, errors = columns[-1, 0], np.zeros(len(nodes))
    weights, totals = _leaf_sums(nodes, columns, held)
    for node in range(len(nodes) - 1, -1, -1):
        below = np.inf
        if nodes[node]["variable"] != LEAF:
            left, right = node + 1, node + nodes[node]["right"]
            weights[node], totals[node] = (
                weights[left] + weights[right],
                totals[left] + totals[right],
            )
            below = errors[left] + errors[right]
        # Errors leave out the held ratings' squares, which are the same with and without a split.
        mean = sums[node, TOTAL] / sums[node, WEIGHT]
        as_leaf = mean * (mean * weights[node] - 2 * totals[node])
        errors[node] = min(as_leaf, below)
        if as_leaf <= below:
            pooled = (sums[node, TOTAL] + totals[node]) / (sums[node, WEIGHT] + weights[node])
            nodes[node]["variable"], nodes[node]["value"] = LEAF, origin + pooled


@kernel
def _leaf_sums(nodes: Nodes, columns: Floats, held: Ints) -> tuple[Floats, Floats]:
    """How many of the `held` rows reach each leaf, and their ratings less the group's first.

    Each node divides its stretch of `held` in two. That is quicker than following each row down.
    """
    weights, totals = np.zeros(len(nodes)), np.zeros(len(nodes))
    stops = np.empty(len(nodes), np.uint64)
    start, stops[0] = np.uint64(0), len(held)
    for node in range(len(nodes)):
        variable, stop = nodes[node]["variable"], stops[node]
        if variable == LEAF:
            for place in range(start, stop):
                totals[node] += columns[-1, held[place]] - columns[-1, 0]
            weights[node], start = stop - start, stop
            continue
        middle, value = start, nodes[node]["value"]
        for place in range(start, stop):
            row = held[place]
            held[place], held[middle] = held[middle], row
            middle += np.uint64(columns[variable, row] <= value)
        stops[node + 1], stops[node + nodes[node]["right"]] = middle, stop
    return weights, totals
