"""Least squares on some of the variables, from centred moments.

Moments are a (size + 1) × size array for points (variables, rating): the lower triangle holds the
sums of products about the means, and the last line the means. Sets of variables are bit masks.
"""

import numpy as np

from ltlab.plugin import Floats, kernel
from ltlab_learners.linear import solve_ridge

RIDGE = 1e-8
COLLINEAR = 1.5
"""A standardised coefficient above this is taken as a sign of collinearity."""


@kernel
def absorb(moments: Floats, count: float, point: Floats, weight: float) -> None:
    """Add `weight` copies of a point to the moments of `count` points (Welford's update)."""
    size = len(point)
    share = weight / (count + weight)
    for row in range(size):
        scaled = (point[row] - moments[size, row]) * count * share
        for column in range(row + 1):
            moments[row, column] += scaled * (point[column] - moments[size, column])
    for row in range(size):
        moments[size, row] += (point[row] - moments[size, row]) * share


@kernel
def regress(moments: Floats, count: float, used: int, ridge: float, coefficients: Floats) -> float:
    """Ridge on the standardised `used` variables. Returns the squared error.

    `coefficients` gets the intercept, then a weight for each variable, in the variables' own units.
    """
    rating = moments.shape[1] - 1
    columns, scales = np.empty(rating + 1, np.int64), np.empty(rating + 1)
    width = 0
    for column in range(rating):
        coefficients[1 + column] = 0.0
        if used >> column & 1 and moments[column, column] > 0:
            columns[width], scales[width] = column, np.sqrt((count - 1) / moments[column, column])
            width += 1
    columns[width], scales[width] = rating, 1.0

    total = np.zeros((width + 2) * (width + 3) // 2)
    total[0], cell = count, 1
    for row in range(width + 1):
        for column in range(row + 1):
            product = moments[columns[row], columns[column]]
            total[cell + 1 + column] = product * scales[row] * scales[column]
        cell += row + 2
    solution = np.empty(width + 1)
    solve_ridge(total, ridge, np.empty((width + 2, width + 2)), solution)

    error, coefficients[0] = moments[rating, rating], moments[-1, rating]
    for place in range(width):
        column, weight = columns[place], solution[1 + place] * scales[place]
        coefficients[1 + column] = weight
        coefficients[0] -= weight * moments[-1, column]
        error -= weight * moments[rating, column] + ridge * solution[1 + place] ** 2
    return max(error, 1e-15 * moments[rating, rating])


@kernel
def regress_selecting(
    moments: Floats, count: float, used: int, coefficients: Floats
) -> tuple[float, int]:
    """M5's model for a node. Returns its squared error and its number of parameters.

    The strongest variable goes while it looks collinear. Then the weakest goes while that lowers
    Mallows' Cp.
    """
    while True:
        error = regress(moments, count, used, RIDGE, coefficients)
        parameters, weakest, strongest, strength = _survey(moments, used, coefficients)
        if not strength > COLLINEAR:
            break
        used ^= 1 << strongest
    noise = error / (count - parameters)
    fewer = np.empty(len(coefficients))
    while used:
        used ^= 1 << weakest
        worse = regress(moments, count, used, RIDGE, fewer)
        if worse - error >= 2 * noise:
            break
        error = worse
        for column in range(len(fewer)):
            coefficients[column] = fewer[column]
        parameters, weakest, _, _ = _survey(moments, used, coefficients)
    return error, parameters


@kernel
def _survey(moments: Floats, used: int, coefficients: Floats) -> tuple[int, int, int, float]:
    """The number of parameters, the weakest and the strongest variable, and the latter's size."""
    rating = moments.shape[1] - 1
    parameters, weakest, strongest, least, most = 1, 0, 0, np.inf, 0.0
    for column in range(rating):
        if used >> column & 1:
            parameters += 1
            strength = coefficients[1 + column] ** 2 * moments[column, column]
            if strength < least:
                weakest, least = column, strength
            if strength > most:
                strongest, most = column, strength
    return parameters, weakest, strongest, np.sqrt(most / moments[rating, rating])
