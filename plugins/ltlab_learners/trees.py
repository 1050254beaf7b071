"""Growing, storing and reading binary regression trees."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ltlab.plugin import Floats, Ints, Pairs, Stateful, Variables, kernel
from ltlab_learners.rows import zero
from ltlab_learners.splits import SQUARES, TOTAL, WEIGHT, best_cut, list_cuts, partition

NODE = np.dtype([("variable", np.int32), ("right", np.int32), ("value", np.float64)], align=True)
"""Nodes lie in preorder. Rows with `variable` up to `value` go on to the next node, and the others
`right` nodes on. A leaf has the variable `LEAF`, and its prediction as `value`."""
LEAF = -1
Nodes = NDArray[Any]


class Growth(NamedTuple):
    """How a tree chooses splits, and when it stops."""

    depth: int
    split_weight: float
    """A lighter node is a leaf."""
    leaf_weight: float
    """A node whose best cut leaves less on one side is a leaf."""
    variance_share: float
    """A node with no more than this share of the root's variance is a leaf."""
    like_m5: bool
    """Whether to cut by M5's impurity, with over a fifth of the rows on each side."""


UNLIMITED = 2**31


@kernel
def weighted_terms(ratings: Floats, weights: Floats) -> Floats:
    """Each row's (w, wy, wy²), with y counted from the first rating to keep the sums exact."""
    terms = np.empty((len(ratings), 3))
    for row in range(len(ratings)):
        weight, rating = weights[row], ratings[row] - ratings[0]
        terms[row, WEIGHT], terms[row, TOTAL] = weight, weight * rating
        terms[row, SQUARES] = weight * rating * rating
    return terms


@kernel
def grow(order: Ints, columns: Floats, terms: Floats, growth: Growth) -> tuple[Nodes, Floats]:
    """A tree on the rows in `order`, which it shuffles, and each node's sums of `terms`.

    Leaves predict their mean.
    """
    width, size = order.shape
    nodes, sums = np.empty(2 * size, NODE), np.empty((2 * size, 3))
    cuts, places = np.empty((4, width * size)), np.empty(width * size, np.int64)
    goes_left, spare = np.empty(len(terms), np.uint8), np.empty(size + 1, np.int64)
    weight = total = squares = 0.0
    for row in range(len(terms)):
        weight += terms[row, WEIGHT]
        total += terms[row, TOTAL]
        squares += terms[row, SQUARES]
    least_variance = growth.variance_share * (squares / weight - (total / weight) ** 2)

    count = zero()
    waiting = [(count, size, count, count - 1, (weight, total, squares))]
    while waiting:
        start, stop, depth, right_of, (weight, total, squares) = waiting.pop()
        node = nodes[count]
        node["variable"], node["right"], node["value"] = LEAF, 0, columns[-1, 0] + total / weight
        sums[count, WEIGHT], sums[count, TOTAL], sums[count, SQUARES] = weight, total, squares
        if right_of >= 0:
            nodes[right_of]["right"] = count - right_of
        count += 1
        variance = (weight * squares - total * total) / (weight * weight)
        if depth >= growth.depth or weight < growth.split_weight or variance <= least_variance:
            continue
        margin = max((stop - start) // 5, 1) + 1 if growth.like_m5 else 1
        found = list_cuts(order, start, stop, margin, terms, cuts, places)
        if not found:
            continue
        cut = best_cut(cuts, found, (weight, total, squares), growth.like_m5)
        left = cuts[WEIGHT, cut], cuts[TOTAL, cut], cuts[SQUARES, cut]
        right = weight - left[0], total - left[1], squares - left[2]
        if min(left[0], right[0]) < growth.leaf_weight:
            continue
        variable, middle = places[cut] >> 32, (places[cut] & 0xFFFFFFFF) + 1
        below = columns[variable, np.uint32(order[variable, middle - 1])]
        above = columns[variable, np.uint32(order[variable, middle])]
        node["variable"], node["value"] = variable, threshold(below, above)
        if depth + 1 < growth.depth and max(left[0], right[0]) >= growth.split_weight:
            partition(order, start, middle, stop, variable, goes_left, spare)
        waiting.append((middle, stop, depth + 1, count - 1, right))
        waiting.append((start, middle, depth + 1, -1, left))
    return nodes[:count], sums


@kernel
def threshold(below: float, above: float) -> float:
    """Halfway, unless the two are so close that halfway rounds up to the higher."""
    halfway = (below + above) / 2
    return halfway if halfway < above else below


@kernel
def leaf_of(nodes: Nodes, node: int, columns: Floats, row: int) -> int:
    """The leaf that a row reaches from `node`."""
    while nodes[node]["variable"] != LEAF:
        split = nodes[node]
        node += 1 if columns[split["variable"], row] <= split["value"] else split["right"]
    return node


@kernel
def store(nodes: Nodes, forest: Nodes, used: int) -> int:
    """Copy what pruning left of a tree to `forest[used:]`, and return where it ends."""
    waiting = [(0, -1)]
    while waiting:
        node, right_of = waiting.pop()
        forest[used] = nodes[node]
        if right_of >= 0:
            forest[right_of]["right"] = used - right_of
        if nodes[node]["variable"] != LEAF:
            waiting.append((node + nodes[node]["right"], used))
            waiting.append((node + 1, -1))
        used += 1
    return used


@kernel
def _leaves(nodes: Nodes, roots: Ints, columns: Floats) -> Ints:
    leaves = np.empty(roots.shape, np.int64)
    for pair in range(len(roots)):
        for tree in range(roots.shape[1]):
            leaves[pair, tree] = leaf_of(nodes, roots[pair, tree], columns, pair)
    return leaves


@dataclass(frozen=True)
class Forest(Stateful):
    """Predicts the mean of the serving group's trees."""

    variables: Variables
    serving: Ints
    nodes: Nodes
    roots: Ints
    """Groups × trees."""

    def leaves(self, pairs: Pairs) -> Nodes:
        """Pairs × trees."""
        columns = self.variables.of(pairs.users, pairs.items).T.copy()
        roots = self.roots.take(self.serving[pairs.items], axis=0)
        return self.nodes.take(_leaves(self.nodes, roots, columns))

    def predict(self, pairs: Pairs) -> Floats:
        return self.leaves(pairs)["value"].mean(axis=1)
