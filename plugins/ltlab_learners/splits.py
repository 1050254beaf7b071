"""The split finder of all trees: list a node's cuts, score them, take the best.

A node is a stretch of `order`, whose lines hold its rows sorted by each variable (see
`sorted_by_variable`). Listing and scoring are separate loops so that the second is vectorised.
Indices are unsigned to spare the check for negative ones.
"""

import numpy as np

from ltlab.plugin import Floats, Ints, kernel

WEIGHT, TOTAL, SQUARES, SCORE = range(4)
"""The lines of `cuts`: sums of w, wy and wy² over the rows left of each cut, and its score."""
TIED = 1 + 1e-11
"""A later choice must be this many times better, so that rounding never breaks a tie."""
ONE = np.uint64(1)

Sums = tuple[float, float, float]


@kernel
def variance_gain(left_weight: float, left_total: float, weight: float, total: float) -> float:
    """The fall in weighted squared error that a cut brings, times the whole weight."""
    excess = left_total * weight - total * left_weight
    return excess * excess / (left_weight * (weight - left_weight))


@kernel
def varies(order: Ints, variable: int, start: int, stop: int) -> bool:
    return order[variable, start] >> 32 != order[variable, stop - 1] >> 32


@kernel
def list_cuts(
    order: Ints, start: int, stop: int, margin: int, terms: Floats, cuts: Floats, places: Ints
) -> int:
    """Count the cuts between distinct values that leave `margin` rows on each side.

    `terms` has each row's (w, wy, wy²). `places` gets `variable << 32 | last place on the left`.
    """
    count, first = np.uint64(0), np.uint64(start + margin - 1)
    for variable in range(len(order)):
        if not varies(order, variable, start, stop):
            continue
        weight = total = squares = 0.0
        for place in range(np.uint64(start), np.uint64(stop - margin)):
            entry = order[variable, place]
            row = np.uint32(entry)
            weight += terms[row, WEIGHT]
            total += terms[row, TOTAL]
            squares += terms[row, SQUARES]
            cuts[WEIGHT, count], cuts[TOTAL, count], cuts[SQUARES, count] = weight, total, squares
            places[count] = variable << 32 | np.int64(place)
            # Writing always, and moving on only at a cut, avoids a branch that cannot be predicted.
            count += np.uint64(
                (entry >> 32 != order[variable, place + ONE] >> 32) & (place >= first)
            )
    return int(np.int64(count))


@kernel(fastmath={"contract"})
def _fifth_root(value: float) -> float:
    """Newton's method for value^(-1/5) from a guess at its exponent: `pow` does not vectorise."""
    value = max(value, 1e-100)
    guess = 1.2 * 1022.95 * 2.0**52 - 0.2 * np.float64(value).view(np.int64)
    inverse = np.int64(guess).view(np.float64)
    for _ in range(4):
        square = inverse * inverse
        inverse *= 1.2 - 0.2 * value * inverse * (square * square)
    square = inverse * inverse
    return float(value * square * square)


@kernel
def _impurity(weight: float, total: float, squares: float) -> float:
    """M5's measure: the weight times the fifth root of the variance."""
    spread = weight * squares - total * total
    # The root would blow the rounding error of a pure side up to a thousandth.
    spread = spread if spread > 1e-12 * weight * squares else 0.0
    return weight * _fifth_root(spread / (weight * weight))


@kernel
def best_cut(cuts: Floats, count: int, sums: Sums, by_impurity: bool) -> int:
    """The first of the cuts that most reduce the squared error, or M5's impurity."""
    weight, total, squares = sums
    if by_impurity:
        whole = _impurity(weight, total, squares)
        for cut in range(count):
            left = cuts[WEIGHT, cut], cuts[TOTAL, cut], cuts[SQUARES, cut]
            right = _impurity(weight - left[0], total - left[1], squares - left[2])
            cuts[SCORE, cut] = whole - _impurity(left[0], left[1], left[2]) - right
    else:
        for cut in range(count):
            cuts[SCORE, cut] = variance_gain(cuts[WEIGHT, cut], cuts[TOTAL, cut], weight, total)
    return _first_highest(cuts, count)


@kernel
def bits_of(value: float) -> int:
    """Positive floats are ordered like their bits, and a search for the highest bits vectorises."""
    return int(np.float64(value).view(np.int64))


@kernel
def float_of(bits: int) -> float:
    return float(np.int64(bits).view(np.float64))


@kernel
def _first_highest(cuts: Floats, count: int) -> int:
    top = 0
    for cut in range(count):
        top = max(top, bits_of(cuts[SCORE, cut]))
    tied, first = float_of(top) / TIED, count
    if top == 0:
        return int(np.argmax(cuts[SCORE, :count]))
    for cut in range(count):
        first = min(first, cut if cuts[SCORE, cut] >= tied else count)
    return first


@kernel
def partition(
    order: Ints, start: int, middle: int, stop: int, split: int, goes_left: Ints, spare: Ints
) -> None:
    """Bring the rows that variable `split` has before `middle` to the front of every line.

    A line that is constant here is never read again below this node, so it is left as it is.
    """
    for place in range(np.uint64(start), np.uint64(stop)):
        goes_left[np.uint32(order[split, place])] = place < np.uint64(middle)
    for variable in range(len(order)):
        if variable == split or not varies(order, variable, start, stop):
            continue
        left, right = np.uint64(start), np.uint64(0)
        for place in range(np.uint64(start), np.uint64(stop)):
            entry = order[variable, place]
            is_left = np.uint64(goes_left[np.uint32(entry)])
            order[variable, left] = spare[right] = entry
            left += is_left
            right += ONE - is_left
        for place in range(right):
            order[variable, left + place] = spare[place]
