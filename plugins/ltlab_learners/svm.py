"""Linear support vector regression, by an interior-point method."""

import numpy as np

from ltlab.plugin import (
    Components,
    Floats,
    Fold,
    Grouping,
    Learner,
    Model,
    Range,
    State,
    kernel,
    param,
)
from ltlab_learners.linear import LinearModel, solve_ridge
from ltlab_learners.rows import Groups, Rows, columns_of, rows_of, scale_to_range
from ltlab_learners.splits import bits_of, float_of

GAP = 1e-7
"""The duality gap at which to stop, for each row. It shrinks with a C below 1."""
MOST_STEPS = 200
USUAL_STEPS = 25
MULTIPLIER, SLACK, LOSS = range(3)


class SupportVectors(Learner):
    """Linear support vector regression.

    Minimises ½|w|² + C Σ max(|y - w·x - b| - ε, 0), with variables and ratings scaled to the
    group's range. A Newton step is one small weighted regression, so time is linear in the rows.
    """

    name = "svm"
    independent = True

    c: float = param(
        1.0, "The weight of the errors", ge=1e-6, le=1e4, search=Range(0.01, 100.0, log=True)
    )
    epsilon: float = param(
        0.001,
        "Errors up to this share of the group's rating range are free",
        ge=0,
        le=1,
        search=Range(0.001, 0.3, log=True),
    )

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        variables = fold.variables
        coefficients = np.empty((len(grouping), variables.width + 1))
        _fit_groups(
            Rows.of(fold, variables), Groups.of(grouping), self.c, self.epsilon, coefficients
        )
        return LinearModel(variables, grouping.serving, coefficients)

    def restore(self, state: State, registry: Components) -> Model:
        return LinearModel.from_state(state)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        per_row = (len(fold.features.names) + 2) ** 2 + 80
        return float(USUAL_STEPS * per_row * int(grouping.sizes(fold).sum()))


@kernel
def _fit_groups(rows: Rows, groups: Groups, c: float, epsilon: float, coefficients: Floats) -> None:
    for group in range(len(coefficients)):
        columns = columns_of(rows, rows_of(rows, groups, group))
        lows, factors = scale_to_range(columns)
        solution = _minimise(columns, c, epsilon)
        span = 1 / factors[-1] if factors[-1] else 0.0
        coefficients[group, 0] = lows[-1] + span * solution[0]
        for column in range(len(columns) - 1):
            weight = coefficients[group, 1 + column] = span * solution[1 + column] * factors[column]
            coefficients[group, 0] -= weight * lows[column]


@kernel
def _minimise(columns: Floats, c: float, epsilon: float) -> Floats:
    """(b, w), by following the central path of the primal and dual problems.

    A row has a constraint for each side s = ±1: slack = ε + loss - s (y - w·x - b) ≥ 0, with a
    multiplier α in (0, C). On the path, α × slack = (C - α) × loss = `target`, which falls to 0.
    """
    width, size = len(columns) - 1, columns.shape[1]
    state, moves = np.empty((2, 3, size)), np.empty((2, 3, size))
    solution, step = np.zeros(width + 1), np.empty(width + 1)
    solution[0] = 0.5
    for side in range(2):
        for row in range(size):
            outside = (1 - 2 * side) * (columns[width, row] - solution[0]) - epsilon
            state[side, MULTIPLIER, row] = c / 2
            state[side, LOSS, row] = max(outside, 0.0) + 0.1
            state[side, SLACK, row] = max(-outside, 0.0) + 0.1
    length = 0.5
    for _ in range(MOST_STEPS):
        gap = _mean_gap(state, c)
        if gap < GAP * min(c, 1.0) / 4:
            break
        # After a short step, aim nearer the path.
        target = gap * max((1 - length) ** 2, 0.05)
        _newton_step(columns, state, c, target, solution, moves, step)
        length = min(0.99 / _complete_moves(columns, state, c, target, step, moves), 1.0)
        _add(solution, length, step)
        _add(state.ravel(), length, moves.ravel())
    return solution


@kernel(fastmath=False)
def _add(total: Floats, factor: float, values: Floats) -> None:
    for place in range(len(total)):
        total[place] += factor * values[place]


@kernel(fastmath=True)
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for place in range(len(left)):
        total += left[place] * right[place]
    return total


@kernel(fastmath=True)
def _mean_gap(state: Floats, c: float) -> float:
    total = 0.0
    for side in range(2):
        for row in range(state.shape[2]):
            alpha = state[side, MULTIPLIER, row]
            total += alpha * state[side, SLACK, row] + (c - alpha) * state[side, LOSS, row]
    return float(total / (4 * state.shape[2]))


@kernel
def _newton_step(
    columns: Floats,
    state: Floats,
    c: float,
    target: float,
    solution: Floats,
    moves: Floats,
    step: Floats,
) -> None:
    """Solve for the `step` of (b, w).

    Each multiplier then moves by drift - stiffness × s × (the change in its row's prediction).
    `moves` keeps those two, in the places of the multiplier and the slack.
    """
    width, size = len(columns) - 1, columns.shape[1]
    weights, pulls = np.zeros(size), np.zeros(size)
    for side in range(2):
        for row in range(size):
            alpha, slack = state[side, MULTIPLIER, row], state[side, SLACK, row]
            room, loss = c - alpha, state[side, LOSS, row]
            inverse = 1 / (slack * room + loss * alpha)
            stiffness = alpha * room * inverse
            drift = target * (room - alpha) * inverse + stiffness * (loss - slack)
            moves[side, MULTIPLIER, row], moves[side, SLACK, row] = drift, stiffness
            weights[row] += stiffness
            pulls[row] += (1 - 2 * side) * (alpha + drift)

    total, weighted = np.zeros((width + 2) * (width + 3) // 2), np.ones(size)
    pulled = len(total) - width - 2
    total[0], total[pulled] = _dot(weights, weighted), _dot(pulls, weighted)
    for column in range(width):
        line, summed = (column + 1) * (column + 2) // 2, _dot(weights, columns[column])
        for row in range(size):
            weighted[row] = weights[row] * columns[column, row]
        total[line] = summed
        for other in range(column + 1 if summed else 0):
            total[line + 1 + other] = _dot(weighted, columns[other])
        total[pulled + 1 + column] = _dot(pulls, columns[column]) - solution[1 + column]
    solve_ridge(total, 1.0, np.empty((width + 2, width + 2)), step)


@kernel
def _complete_moves(
    columns: Floats, state: Floats, c: float, target: float, step: Floats, moves: Floats
) -> float:
    """Work out all `moves`. Returns the largest share of the way to its bound that one takes."""
    size = columns.shape[1]
    changes = np.zeros(size)
    for column in range(len(columns) - 1):
        _add(changes, step[1 + column], columns[column])
    largest = bits_of(0.5)
    for side in range(2):
        for row in range(size):
            alpha, slack = state[side, MULTIPLIER, row], state[side, SLACK, row]
            room, loss = c - alpha, state[side, LOSS, row]
            change = (1 - 2 * side) * (step[0] + changes[row])
            move = moves[side, MULTIPLIER, row] - moves[side, SLACK, row] * change
            growth, shrinkage = move / alpha, move / room
            slack_share = 1 + growth - target / (alpha * slack)
            loss_share = 1 - shrinkage - target / (room * loss)
            moves[side, MULTIPLIER, row] = move
            moves[side, SLACK, row], moves[side, LOSS, row] = (
                -slack_share * slack,
                -loss_share * loss,
            )
            share = max(max(-growth, shrinkage), max(slack_share, loss_share))
            largest = max(largest, bits_of(share))
    return float_of(largest)
