"""The compiled steps of the sampler, which draw one coordinate of every owner at a time.

An owner is a user, an item or a session, and its ratings are a run of consecutive rows. A row's
slope is what the owner's coordinate is multiplied by there.
"""

from typing import NamedTuple

import numpy as np

from ltlab.plugin import Bools, Floats, Ints, kernel

RELAXATION = np.float32(-0.6)
"""Each draw leans to the far side of its mean (Adler, 1981), so that averages settle sooner."""
FRESH = np.float32(np.sqrt(1 - RELAXATION**2))
SPREAD_PRIOR = 0.3
"""The scale of the half-normal prior on each spread, in standard deviations of the ratings."""
SMALLEST_SPREAD = 0.003
BIASES = 2
"""The coordinates before the factors."""
CACHED_ROWS = 512
"""About this many rows go through all three passes at once, while they are in the cache."""


class Rows(NamedTuple):
    """The ratings in the order of one side's owners."""

    errors: Floats
    weights: Floats
    """The precision of each rating's noise."""
    slopes: Floats


class Effects(NamedTuple):
    """Gaussian values with their priors. The tables are coordinates × owners."""

    starts: Ints
    values: Floats
    means: Floats
    shares: Floats
    """How much of each value comes from its prior mean, not from its ratings."""
    spreads: Floats
    """Each coordinate's prior standard deviation."""
    tightness: Floats
    """Each owner's multiplier of its factors' prior precision."""


class Regression(NamedTuple):
    """The prior means as a weighted sum of dense features, then sparse ones."""

    dense: Floats
    """Features × owners."""
    label_starts: Ints
    holders: Ints
    """The owners that have each sparse feature."""
    weights: Floats
    """Coordinates × features."""
    priors: Floats
    """The prior precision of each weight."""


@kernel(fastmath=False)
def draw_coordinates(
    effects: Effects,
    regression: Regression,
    rows: Rows,
    coordinates: Ints,
    partner_values: Floats,
    partners: Ints,
    normals: Floats,
    offsets: Ints,
    regress: Bools,
    settled: bool,
) -> None:
    """Draw the given coordinates of every owner, and keep `rows.errors` true.

    Coordinate k takes its standard normal numbers from `normals[offsets[k]:]`. Its regression
    weights are drawn if `regress[k]`, and its spread if `settled`.
    """
    size = len(effects.tightness)
    work = np.empty((6, size), np.float32)
    evidence, pulls, priors, moves = work[0], work[1], work[2], work[3]
    stride = max(size * CACHED_ROWS // max(len(partners), 1), 1)
    for k in coordinates:
        values, means, noise = effects.values[k], effects.means[k], normals[offsets[k] :]
        for first in range(0, size, stride):
            owners = slice(first, first + stride)
            starts = effects.starts[first : first + stride + 1]
            if k != coordinates[0]:  # The last coordinate's moves are still to be applied.
                _subtract(starts, rows, moves[owners])
            run = slice(starts[0], starts[-1])
            gather(partner_values[k], partners[run], rows.slopes[run])
            _weigh_evidence(starts, rows, evidence[owners], pulls[owners])
        precision = np.float32(effects.spreads[k] ** -2)
        for owner in range(size):
            priors[owner] = precision * effects.tightness[owner] if k >= BIASES else precision
        moves[:] = 0
        if regress[k]:
            trust, gradients = work[4], work[5]
            _integrate_out(
                evidence, pulls, values, means, priors, effects.shares[k], trust, gradients
            )
            _draw_dense_weights(regression, k, noise[size + 1 :], trust, gradients, moves)
            _draw_label_weights(regression, k, noise[size + 1 :], trust, gradients, moves)
        _draw_values(evidence, pulls, values, means, priors, noise, moves)
        if settled:
            spread = effects.spreads[k]
            growth = _draw_growth(evidence, pulls, values, means, moves, spread, noise[size])
            _stretch(values, means, growth, moves)
            effects.spreads[k] = abs(spread * (1 + growth))
    _subtract(effects.starts, rows, moves)


@kernel(fastmath=False)
def gather(values: Floats, places: Ints, out: Floats) -> None:
    """`np.take` without its bounds checks, which would be a third of the sampler's time."""
    for row in range(len(out)):
        out[row] = values[places[row]]


@kernel(fastmath=False)
def fill_weights(starts: Ints, own: Floats, other: Floats, partners: Ints, out: Floats) -> None:
    """Set each row to its owner's value times its partner's."""
    for owner in range(len(own)):
        for row in range(starts[owner], starts[owner + 1]):
            out[row] = own[owner] * other[partners[row]]


@kernel(fastmath=False)
def squared_errors(starts: Ints, rows: Rows) -> Floats:
    """For each owner, Σ weight·error²."""
    sums = np.empty((2, len(starts) - 1), np.float32)
    _weigh_evidence(starts, Rows(rows.errors, rows.weights, rows.errors), sums[0], sums[1])
    return sums[0]


@kernel(fastmath=True)
def _weigh_evidence(starts: Ints, rows: Rows, evidence: Floats, pulls: Floats) -> None:
    """For each owner, Σ weight·slope² and Σ weight·slope·error over its run of rows."""
    errors, weights, slopes = rows
    for owner in range(len(evidence)):
        precision = pull = np.float32(0)
        for row in range(starts[owner], starts[owner + 1]):
            weighted = weights[row] * slopes[row]
            precision += weighted * slopes[row]
            pull += weighted * errors[row]
        evidence[owner], pulls[owner] = precision, pull


@kernel(fastmath=True)
def _subtract(starts: Ints, rows: Rows, moves: Floats) -> None:
    errors, _, slopes = rows
    for owner in range(len(moves)):
        move = moves[owner]
        for row in range(starts[owner], starts[owner + 1]):
            errors[row] -= move * slopes[row]


@kernel(fastmath=False)
def _integrate_out(
    evidence: Floats,
    pulls: Floats,
    values: Floats,
    means: Floats,
    priors: Floats,
    shares: Floats,
    trust: Floats,
    gradients: Floats,
) -> None:
    """The precision and the gradient of each prior mean's likelihood, whatever the value is.

    Weights are drawn from these, since given the values, owners with few ratings would pin them.
    """
    for owner in range(len(values)):
        shares[owner] = priors[owner] / (priors[owner] + evidence[owner])
        trust[owner] = shares[owner] * evidence[owner]
    for owner in range(len(values)):
        deviation = values[owner] - means[owner]
        gradients[owner] = shares[owner] * pulls[owner] + trust[owner] * deviation


@kernel(fastmath=False)
def _step(pull: float, precision: float, normal: float) -> float:
    """The over-relaxed move of a Gaussian variable whose mean lies `pull / precision` away."""
    return (np.float32(1) - RELAXATION) * pull / precision + FRESH * normal / np.sqrt(precision)


@kernel(fastmath=True)
def _draw_dense_weights(
    regression: Regression, k: int, normals: Floats, trust: Floats, gradients: Floats, moves: Floats
) -> None:
    """Draw each weight in turn, adding to `moves` how far the prior means move."""
    dense, weights, priors = regression.dense, regression.weights[k], regression.priors[k]
    for feature in range(len(dense)):
        precision, pull = priors[feature], -priors[feature] * weights[feature]
        for owner in range(len(moves)):
            amount = dense[feature, owner]
            precision += amount * amount * trust[owner]
            pull += amount * (gradients[owner] - trust[owner] * moves[owner])
        step = _step(pull, precision, normals[feature])
        weights[feature] += step
        for owner in range(len(moves)):
            moves[owner] += step * dense[feature, owner]


@kernel(fastmath=False)
def _draw_label_weights(
    regression: Regression, k: int, normals: Floats, trust: Floats, gradients: Floats, moves: Floats
) -> None:
    """The same for the sparse features, whose few holders are not worth a vector loop."""
    starts, holders = regression.label_starts, regression.holders
    weights, priors = regression.weights[k], regression.priors[k]
    for label, feature in enumerate(range(len(regression.dense), len(weights))):
        precision, pull = priors[feature], -priors[feature] * weights[feature]
        for entry in range(starts[label], starts[label + 1]):
            holder = holders[entry]
            precision += trust[holder]
            pull += gradients[holder] - trust[holder] * moves[holder]
        step = _step(pull, precision, normals[feature])
        weights[feature] += step
        for entry in range(starts[label], starts[label + 1]):
            moves[holders[entry]] += step


@kernel(fastmath=False)
def _draw_values(
    evidence: Floats,
    pulls: Floats,
    values: Floats,
    means: Floats,
    priors: Floats,
    normals: Floats,
    moves: Floats,
) -> None:
    """`moves` holds how far the prior means moved, and then how far the values did."""
    for owner in range(len(values)):
        prior, shift, mean, value = priors[owner], moves[owner], means[owner], values[owner]
        precision = prior + evidence[owner]
        pull = pulls[owner] + prior * (mean - value)
        move = shift * prior / precision + _step(pull, precision, normals[owner])
        means[owner], values[owner], moves[owner] = mean + shift, value + move, move


@kernel(fastmath=True)
def _draw_growth(
    evidence: Floats,
    pulls: Floats,
    values: Floats,
    means: Floats,
    moves: Floats,
    spread: float,
    normal: float,
) -> float:
    """The spread's relative change, drawn as the weight of the deviations from the prior means.

    On sparse data this moves it about ten times as far as a draw given the deviations would.
    """
    precision = np.float32((spread / SPREAD_PRIOR) ** 2)
    pull = -precision
    for owner in range(len(values)):
        deviation = values[owner] - means[owner]
        precision += deviation * deviation * evidence[owner]
        pull += deviation * (pulls[owner] - evidence[owner] * moves[owner])
    growth = np.float32(pull / precision + normal / np.sqrt(precision))
    return growth if abs(spread * (1 + growth)) >= SMALLEST_SPREAD else np.float32(0)  # type: ignore[return-value]


@kernel(fastmath=False)
def _stretch(values: Floats, means: Floats, growth: float, moves: Floats) -> None:
    for owner in range(len(values)):
        move = growth * (values[owner] - means[owner])
        values[owner] += move
        moves[owner] += move
