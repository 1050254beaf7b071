"""The compiled steps of the sampler. Each handles one coordinate of every owner.

An owner is a user, an item or a session, and its ratings are a run of consecutive rows. A row's
slope is what the owner's coordinate is multiplied by there.
"""

import numpy as np

from ltlab.plugin import Floats, Ints, kernel

RELAXATION = np.float32(-0.6)
"""Each draw leans to the far side of its mean (Adler, 1981), so that averages settle sooner."""
FRESH = np.float32(np.sqrt(1 - RELAXATION**2))
SPREAD_PRIOR = 0.3
"""The scale of the half-normal prior on each spread, in standard deviations of the ratings."""
SMALLEST_SPREAD = 0.003


@kernel
def gather(values: Floats, places: Ints, out: Floats) -> None:
    """`np.take` without its bounds checks, which would be a third of the sampler's time."""
    for row in range(len(out)):
        out[row] = values[places[row]]


@kernel(fastmath=True)
def weigh_evidence(
    starts: Ints, slopes: Floats, weights: Floats, errors: Floats, sums: Floats
) -> None:
    """For each owner, Σ weight·slope² and Σ weight·slope·error over its run of rows."""
    for owner in range(len(sums)):
        precision = pull = np.float32(0)
        for row in range(starts[owner], starts[owner + 1]):
            weighted = weights[row] * slopes[row]
            precision += weighted * slopes[row]
            pull += weighted * errors[row]
        sums[owner, 0], sums[owner, 1] = precision, pull


@kernel(fastmath=True)
def subtract(starts: Ints, slopes: Floats, moves: Floats, errors: Floats) -> None:
    for owner in range(len(moves)):
        move = moves[owner]
        for row in range(starts[owner], starts[owner + 1]):
            errors[row] -= move * slopes[row]


@kernel
def integrate_out(
    sums: Floats,
    values: Floats,
    means: Floats,
    precisions: Floats,
    shares: Floats,
    trust: Floats,
    pulls: Floats,
) -> None:
    """The precision and the gradient of each prior mean's likelihood, whatever the value is."""
    for owner in range(len(values)):
        share = shares[owner] = precisions[owner] / (precisions[owner] + sums[owner, 0])
        trust[owner] = share * sums[owner, 0]
        pulls[owner] = share * sums[owner, 1] + trust[owner] * (values[owner] - means[owner])


@kernel(fastmath=False)
def _step(pull: float, precision: float, normal: float) -> float:
    """The over-relaxed move of a Gaussian variable whose mean lies `pull / precision` away."""
    return (np.float32(1) - RELAXATION) * pull / precision + FRESH * normal / np.sqrt(precision)


@kernel(fastmath=True)
def draw_dense_weights(
    features: Floats,
    weights: Floats,
    priors: Floats,
    normals: Floats,
    trust: Floats,
    pulls: Floats,
    shifts: Floats,
) -> None:
    """Draw each feature's weight in turn, adding to `shifts` how far the prior means move."""
    for feature in range(len(features)):
        column = features[feature]
        precision, pull = priors[feature], -priors[feature] * weights[feature]
        for owner in range(len(column)):
            precision += column[owner] * column[owner] * trust[owner]
            pull += column[owner] * (pulls[owner] - trust[owner] * shifts[owner])
        step = _step(pull, precision, normals[feature])
        weights[feature] += step
        for owner in range(len(column)):
            shifts[owner] += step * column[owner]


@kernel(fastmath=True)
def draw_label_weights(
    starts: Ints,
    holders: Ints,
    amounts: Floats,
    weights: Floats,
    priors: Floats,
    normals: Floats,
    trust: Floats,
    pulls: Floats,
    shifts: Floats,
) -> None:
    """The same for sparse features, given by column."""
    for label in range(len(weights)):
        precision, pull = priors[label], -priors[label] * weights[label]
        for entry in range(starts[label], starts[label + 1]):
            owner, amount = holders[entry], amounts[entry]
            precision += amount * amount * trust[owner]
            pull += amount * (pulls[owner] - trust[owner] * shifts[owner])
        step = _step(pull, precision, normals[label])
        weights[label] += step
        for entry in range(starts[label], starts[label + 1]):
            shifts[holders[entry]] += step * amounts[entry]


@kernel
def draw_values(
    sums: Floats, values: Floats, means: Floats, precisions: Floats, normals: Floats, moves: Floats
) -> None:
    """`moves` holds how far the prior means moved, and then how far the values did."""
    for owner in range(len(values)):
        prior = precisions[owner]
        precision = prior + sums[owner, 0]
        pull = sums[owner, 1] + prior * (means[owner] - values[owner])
        means[owner] += moves[owner]
        moves[owner] = moves[owner] * prior / precision + _step(pull, precision, normals[owner])
        values[owner] += moves[owner]


@kernel(fastmath=True)
def draw_spread(
    sums: Floats, values: Floats, means: Floats, spread: float, normal: float, moves: Floats
) -> float:
    """Draw the spread as the weight of the standardised deviations, and stretch them with it.

    On sparse data this moves it about ten times as far as a draw given the deviations would.
    """
    precision = np.float32((spread / SPREAD_PRIOR) ** 2)
    pull = -precision
    for owner in range(len(values)):
        deviation = values[owner] - means[owner]
        precision += deviation * deviation * sums[owner, 0]
        pull += deviation * (sums[owner, 1] - sums[owner, 0] * moves[owner])
    growth = np.float32(pull / precision + normal / np.sqrt(precision))
    if abs(spread * (1 + growth)) < SMALLEST_SPREAD:
        return spread
    for owner in range(len(values)):
        move = growth * (values[owner] - means[owner])
        values[owner] += move
        moves[owner] += move
    return float(abs(spread * (1 + growth)))
