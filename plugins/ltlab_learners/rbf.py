"""A normalised Gaussian radial basis function network."""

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
    Variables,
    kernel,
    param,
)
from ltlab_learners.regression import RIDGE, absorb, regress
from ltlab_learners.rows import Groups, Rows, columns_of, rows_of, scale_to_range

MOST_ROUNDS = 500
USUAL_ROUNDS = 15
CENTRE, SHARPNESS = range(2)


class RadialBasis(Learner):
    """A regression on a row's memberships of k-means clusters.

    k-means runs on variables scaled to the group's range. Each cluster becomes a Gaussian with
    independent variables, and the posterior probabilities of the clusters are the basis functions.
    """

    name = "rbf"
    independent = True

    centres: int = param(2, "Number of clusters", ge=1, le=60, search=Range(2, 30, log=True))
    least_spread: float = param(
        0.1,
        "A cluster no wider than this many standard deviations takes the whole group's width",
        ge=1e-6,
        le=1e6,
        search=Range(0.01, 3.0, log=True),
    )
    penalty: float = param(
        RIDGE,
        "The weight of the squared coefficients",
        ge=1e-10,
        search=Range(1e-8, 100.0, log=True),
    )

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        variables, shape = fold.variables, (len(grouping), self.centres)
        network = (
            np.zeros((*shape, 2, variables.width)),
            np.full(shape, -np.inf),
            np.empty((len(grouping), self.centres + 1)),
        )
        data = Rows.of(fold, variables), Groups.of(grouping), grouping.seeds(fold)
        _fit_groups(*data, self.least_spread, self.penalty, *network)
        return _Networks(variables, grouping.serving, *network)

    def restore(self, state: State, registry: Components) -> Model:
        return _Networks.from_state(state)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        per_centre = 3 * (USUAL_ROUNDS + 2) * len(fold.features.names) + self.centres
        return float(int(grouping.sizes(fold).sum()) * self.centres * per_centre)

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        return 16.0 * len(grouping) * self.centres * (len(fold.features.names) + 1)


@dataclass(frozen=True)
class _Networks(Stateful):
    variables: Variables
    serving: Ints
    gaussians: Floats
    """Groups × centres × (mean, 1 / standard deviation) × variables."""
    heights: Floats
    """The log of each Gaussian's prior times its peak density; -inf for an empty cluster."""
    coefficients: Floats

    def predict(self, pairs: Pairs) -> Floats:
        columns = self.variables.of(pairs.users, pairs.items).T.copy()
        groups = self.serving[pairs.items].astype(np.int64)
        return _predict(self.gaussians, self.heights, self.coefficients, groups, columns)


@kernel
def _predict(
    gaussians: Floats, heights: Floats, coefficients: Floats, groups: Ints, columns: Floats
) -> Floats:
    predictions, shares = np.empty(len(groups)), np.empty(heights.shape[1])
    for pair, group in enumerate(groups):
        _memberships(gaussians[group], heights[group], columns, pair, shares)
        predictions[pair] = coefficients[group, 0]
        for centre, share in enumerate(shares):
            predictions[pair] += coefficients[group, 1 + centre] * share
    return predictions


@kernel
def _memberships(
    gaussians: Floats, heights: Floats, columns: Floats, row: int, shares: Floats
) -> None:
    highest = -np.inf
    for centre in range(len(heights)):
        density = heights[centre]
        for column in range(gaussians.shape[2]):
            offset = columns[column, row] - gaussians[centre, CENTRE, column]
            density -= 0.5 * (offset * gaussians[centre, SHARPNESS, column]) ** 2
        shares[centre], highest = density, max(highest, density)
    total = 0.0
    for centre in range(len(heights)):
        shares[centre] = np.exp(shares[centre] - highest)
        total += shares[centre]
    for centre in range(len(heights)):
        shares[centre] /= total


@kernel
def _fit_groups(
    rows: Rows,
    groups: Groups,
    seeds: Ints,
    least_spread: float,
    penalty: float,
    gaussians: Floats,
    heights: Floats,
    coefficients: Floats,
) -> None:
    centres = heights.shape[1]
    point = np.empty(centres + 1)
    for group in range(len(heights)):
        np.random.seed(seeds[group])
        chosen = rows_of(rows, groups, group)
        columns, scaled = columns_of(rows, chosen), columns_of(rows, chosen)[:-1]
        scale_to_range(scaled)
        labels = _k_means(scaled, _first_centres(scaled, centres))
        own_gaussians, own_heights = gaussians[group], heights[group]
        _fit_gaussians(columns, labels, least_spread, own_gaussians, own_heights)
        moments = np.zeros((centres + 2, centres + 1))
        for row in range(len(chosen)):
            _memberships(own_gaussians, own_heights, columns, row, point)
            point[-1] = columns[-1, row]
            absorb(moments, float(row), point, 1.0)
        regress(moments, float(len(chosen)), (1 << centres) - 1, penalty, coefficients[group])


@kernel
def _first_centres(points: Floats, wanted: int) -> Floats:
    """Distinct points, drawn at random."""
    width, unseen = points.shape
    centres, found = np.empty((wanted, width)), 0
    rows = np.arange(unseen)
    while unseen and found < wanted:
        drawn = int(np.random.random() * unseen)
        unseen -= 1
        for column in range(width):
            centres[found, column] = points[column, rows[drawn]]
        rows[drawn] = rows[unseen]
        is_new = True
        for earlier in range(found):
            differs = False
            for column in range(width):
                differs |= centres[earlier, column] != centres[found, column]
            is_new &= differs
        found += is_new
    return centres[:found]


@kernel
def _k_means(points: Floats, centres: Floats) -> Ints:
    """Lloyd's rounds until no point moves. A cluster that empties is dropped."""
    width, size = points.shape
    nowhere = len(centres)
    labels, nearest = np.full(size, nowhere), np.empty(size, np.int64)
    totals, counts = np.zeros((nowhere + 1, width)), np.zeros(nowhere + 1)
    for _ in range(MOST_ROUNDS):
        _find_nearest(points, centres, nearest)
        moved = False
        for row in range(size):
            old, new = labels[row], nearest[row]
            if old != new:
                moved, labels[row] = True, new
                counts[old] -= 1
                counts[new] += 1
                for column in range(width):
                    totals[old, column] -= points[column, row]
                    totals[new, column] += points[column, row]
        if not moved:
            break
        for centre in range(nowhere):
            for column in range(width):
                count = counts[centre]
                centres[centre, column] = totals[centre, column] / count if count else np.inf
    return labels


@kernel
def _find_nearest(points: Floats, centres: Floats, nearest: Ints) -> None:
    width, size = points.shape
    least, distances = np.empty(size), np.empty(size)
    least[:] = np.inf
    for centre in range(len(centres)):
        distances[:] = 0.0
        for column in range(width):
            value = centres[centre, column]
            for row in range(size):
                distances[row] += (points[column, row] - value) ** 2
        for row in range(size):
            nearest[row] = centre if distances[row] < least[row] else nearest[row]
            least[row] = min(least[row], distances[row])


@kernel
def _fit_gaussians(
    columns: Floats, labels: Ints, least_spread: float, gaussians: Floats, heights: Floats
) -> None:
    """Priors count each cluster's rows plus one. A constant variable keeps a sharpness of 0."""
    size, centres = len(labels), len(heights)
    counts, totals, squares = np.zeros(centres), np.empty(centres), np.empty(centres)
    for label in labels:
        counts[label] += 1
    for centre in range(centres):
        if counts[centre]:
            heights[centre] = np.log(counts[centre] + 1)
    for column in range(gaussians.shape[2]):
        totals[:], squares[:] = 0.0, 0.0
        origin, total, square = columns[column, 0], 0.0, 0.0
        for row, label in enumerate(labels):
            value = columns[column, row] - origin
            totals[label] += value
            squares[label] += value * value
            total, square = total + value, square + value * value
        overall = (square - total * total / size) / (size - 1)
        for centre in range(centres):
            if counts[centre] and overall > 0:
                mean = totals[centre] / counts[centre]
                variance = squares[centre] / counts[centre] - mean * mean
                if variance <= least_spread**2 * overall:
                    variance = max(least_spread**2, 1.0) * overall
                gaussians[centre, CENTRE, column] = origin + mean
                gaussians[centre, SHARPNESS, column] = 1 / np.sqrt(variance)
                heights[centre] -= 0.5 * np.log(variance)
