"""A diagonal Gaussian mixture fitted by EM.

scikit-learn's takes no weights, and its time per call would be most of a study's.
"""

import numpy as np

from ltlab.plugin import Floats, Ints, kernel

ROUNDS = 100
TOLERANCE = 1e-3
"""Stop when the mean log-likelihood gains less than this."""
# Popularity is a whole number, so without a floor a component collapses onto one value of it.
VARIANCE_FLOOR = 1e-3
NEGLIGIBLE = -15.0
"""A component this far below a point's likeliest one, in log density, gets no share of it."""


def fit_mixture(points: Floats, weights: Floats, start: Ints) -> Ints:
    """Each weighted point's likeliest component, starting from the clusters in `start`."""
    powers = np.hstack((np.ones((len(points), 1)), points, points**2))
    totals = np.column_stack([np.bincount(start, weights * column) for column in powers.T])
    floor = VARIANCE_FLOOR * max(float(points.var(axis=0).mean()), 1e-12)
    labels = start.copy()
    previous = -np.inf
    for _ in range(ROUNDS):
        coefficients = _m_step(totals[totals[:, 0] > 1e-9], floor)
        totals, likelihood = _e_step(powers, weights, coefficients, labels)
        if likelihood - previous < TOLERANCE:
            break
        previous = likelihood
    return labels


def _m_step(totals: Floats, floor: float) -> Floats:
    """Each component's log density, as coefficients of (1, x, x²) in a column."""
    mass = totals[:, :1]
    mean, mean_square = np.hsplit(totals[:, 1:] / mass, 2)
    variance = np.maximum(mean_square - mean**2, 0) + floor
    constant = np.log(mass) - 0.5 * (np.log(variance) + mean**2 / variance).sum(1, keepdims=True)
    return np.ascontiguousarray(np.hstack((constant, mean / variance, -0.5 / variance)).T)


@kernel(fastmath=True)
def _e_step(
    powers: Floats, weights: Floats, coefficients: Floats, labels: Ints
) -> tuple[Floats, float]:
    """Each component's share of Σ(1, x, x²), and the mean log-likelihood. Fills in `labels`."""
    terms, components = coefficients.shape
    totals = np.zeros((components, terms))
    density = np.empty(components)
    near = np.empty(components, np.int64)
    likelihood = mass = 0.0
    for point in range(len(powers)):
        density[:] = 0.0
        for term in range(terms):
            power = powers[point, term]
            for component in range(components):
                density[component] += power * coefficients[term, component]
        best, peak = 0, density[0]
        for component in range(components):
            if density[component] > peak:
                best, peak = component, density[component]
        labels[point] = best

        count = 0
        for component in range(components):
            near[count] = component
            count += density[component] - peak > NEGLIGIBLE
        total = 0.0
        for component in near[:count]:
            density[component] = np.exp(density[component] - peak)
            total += density[component]
        for component in near[:count]:
            share = weights[point] * density[component] / total
            for term in range(terms):
                totals[component, term] += share * powers[point, term]
        likelihood += weights[point] * (peak + np.log(total))
        mass += weights[point]
    return totals, likelihood / mass
