"""Gradient boosting of oblivious trees: all the nodes of one level test the same input.

scikit-learn's trees took a quarter of `hybrid`'s time, and have no public form as arrays.
"""

from dataclasses import dataclass

import numpy as np

from ltlab.plugin import Floats, Ints, kernel

DEPTH = 4
BINS = 32
LEARNING_RATE = 0.15
LEAF_PENALTY = 200.0
INPUT_SHARE = 0.2
"""The share of the inputs among which each level chooses."""
VALIDATION_SHARE = 0.15
QUANTILE_ROWS = 4_000


@dataclass(frozen=True)
class Trees:
    """A row's leaf has a bit for each level, first level highest: whether input > threshold."""

    inputs: Ints
    """Trees × levels."""
    thresholds: Floats
    leaves: Floats
    """Trees × 2^levels."""

    @classmethod
    def fit(cls, inputs: Floats, targets: Floats, most: int, seed: int) -> "Trees":
        """Up to `most` trees: as many as do best on rows that are set aside."""
        rng = np.random.default_rng(seed)
        aside, used = np.split(rng.permutation(len(inputs)), [int(VALIDATION_SHARE * len(inputs))])
        sample = np.sort(inputs[used[:QUANTILE_ROWS]], axis=0)
        cuts = np.ascontiguousarray(sample[np.arange(1, BINS) * len(sample) // BINS].T)
        width = inputs.shape[1]
        tried = rng.random((most, DEPTH, width)).argsort()[:, :, : max(int(INPUT_SHARE * width), 3)]
        bins = _bin(inputs[used], cuts)
        chosen, last_bins, leaves = _boost(bins, targets[used], np.ascontiguousarray(tried))
        thresholds = cuts[chosen, last_bins]
        steps = _leaf_values(inputs[aside], chosen, thresholds, leaves).cumsum(axis=1)
        gains = (steps * (2 * targets[aside, None] - steps)).sum(axis=0)
        count = np.argmax(np.append(0, gains))
        return cls(chosen[:count], thresholds[:count], leaves[:count])

    def predict(self, inputs: Floats) -> Floats:
        return _leaf_values(inputs, self.inputs, self.thresholds, self.leaves).sum(axis=1)


@kernel
def _bin(inputs: Floats, cuts: Floats) -> Ints:
    """Inputs × rows: how many of its input's cuts each value exceeds."""
    bins = np.empty(inputs.shape[::-1], np.uint8)
    for row in range(len(inputs)):
        for column in range(len(cuts)):
            exceeded = 0
            for cut in range(BINS - 1):
                exceeded += inputs[row, column] > cuts[column, cut]
            bins[column, row] = exceeded
    return bins


@kernel
def _boost(bins: Ints, residuals: Floats, tried: Ints) -> tuple[Ints, Ints, Floats]:
    """Each level's input and the last bin of its left side, and each tree's leaves."""
    chosen, last_bins = np.zeros((2, len(tried), DEPTH), np.int64)
    leaves = np.empty((len(tried), 2**DEPTH))
    for tree in range(len(tried)):
        nodes = np.zeros(len(residuals), np.uint8)
        for level in range(DEPTH):
            best = -1.0
            for column in tried[tree, level]:
                gain, last_bin = _best_cut(bins[column], nodes, 2**level, residuals)
                if gain > best:
                    best, chosen[tree, level], last_bins[tree, level] = gain, column, last_bin
            values, last_bin = bins[chosen[tree, level]], last_bins[tree, level]
            for row in range(len(nodes)):
                nodes[row] = 2 * nodes[row] + (values[row] > last_bin)
        sums, counts = np.zeros((2, 2**DEPTH))
        for row, node in enumerate(nodes):
            sums[node] += residuals[row]
            counts[node] += 1
        for leaf in range(2**DEPTH):
            leaves[tree, leaf] = LEARNING_RATE * sums[leaf] / (counts[leaf] + LEAF_PENALTY)
        for row, node in enumerate(nodes):
            residuals[row] -= leaves[tree, node]
    return chosen, last_bins, leaves


@kernel
def _best_cut(values: Ints, nodes: Ints, width: int, residuals: Floats) -> tuple[float, int]:
    """The cut of one binned input that, made in every node, lowers the squared error most."""
    # The sum of the residuals and their count as one complex number, to add both at once.
    histogram = np.zeros((width, BINS), np.complex128)
    for row in range(len(values)):
        histogram[nodes[row], values[row]] += complex(residuals[row], 1.0)
    gains = np.zeros(BINS - 1)
    for node in range(width):
        left, right = 0j, histogram[node].sum()
        for cut in range(BINS - 1):
            left += histogram[node, cut]
            right -= histogram[node, cut]
            gains[cut] += left.real**2 / (left.imag + LEAF_PENALTY)
            gains[cut] += right.real**2 / (right.imag + LEAF_PENALTY)
    return gains.max(), int(gains.argmax())


@kernel
def _leaf_values(inputs: Floats, chosen: Ints, thresholds: Floats, leaves: Floats) -> Floats:
    """Rows × trees."""
    values = np.empty((len(inputs), len(leaves)))
    for row in range(len(inputs)):
        for tree in range(len(leaves)):
            node = 0
            for level in range(chosen.shape[1]):
                node = 2 * node + (inputs[row, chosen[tree, level]] > thresholds[tree, level])
            values[row, tree] = leaves[tree, node]
    return values
