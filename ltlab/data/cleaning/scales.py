"""Checking the values: the scale of the ratings, codes for "not rated", and returns in a log."""

from collections import Counter
from functools import reduce

import numpy as np
import pandas as pd

from ltlab.arrays import Bools, Floats, Ints
from ltlab.data.cells.numbers import parse_numbers
from ltlab.data.cleaning.rows import Rows
from ltlab.data.columns.names import WEAK, named_as, rating_rank
from ltlab.data.ratings import Ratings
from ltlab.errors import LtlabError
from ltlab.settings.data import DataOptions, listed

LARGEST_RATING = 1_000
LARGEST_UNNAMED_RATING = 100
"""Less is believed of a column whose name does not say that it holds ratings."""
MOST_CODES = 3
FEWEST_TO_CALL_CONSTANT = 10
JUDGED_ROWS = 500_000
FEW_RATINGS = 30
"""Among fewer, a gap below 10 may be chance."""


def is_not_rated(values: Floats, options: DataOptions) -> Bools:
    if not options.not_rated:
        return np.zeros(len(values), dtype=bool)
    return np.isin(values, parse_numbers(pd.Series(listed(options.not_rated), dtype=str)))


def rows_with_values(file: Rows, options: DataOptions, dropped: Counter[str]) -> Ints:
    """The rows with a rating, or with an amount above 0. The others are counted in `dropped`."""
    values = file.values
    if file.explicit:
        causes = {"empty_ratings": np.isnan(values), "not_rated": is_not_rated(values, options)}
        if options.zeros == "drop":
            causes["zeros"] = (values == 0) & ~causes["not_rated"]
    else:
        causes = {"empty_amounts": np.isnan(values), "returns": values <= 0}
    dropped.update({cause: int(rows.sum()) for cause, rows in causes.items() if rows.any()})
    kept = ~reduce(np.logical_or, causes.values())
    if not kept.any():
        if not file.explicit:
            raise LtlabError(f"{file.name} has no row with an amount above 0.")
        also = " or 0 (--zeros keep counts 0 as a rating)" if "zeros" in causes else ""
        raise LtlabError(
            f"{file.name} has no ratings: every one is empty{also}. "
            "To read it as a log of interactions, add --columns USER,ITEM."
        )
    if file.explicit and options.scale:
        _refuse_outside(file, kept, *options.scale)
    return np.flatnonzero(kept)


def _refuse_outside(file: Rows, rated: Bools, low: float, high: float) -> None:
    if (outside := rated & ((file.values < low) | (file.values > high))).any():
        value = file.values[row := int(outside.argmax())]
        flag = "--zeros drop" if value == 0 else f"--not-rated {value:.15g}"
        raise file.error(
            row,
            f"the rating {value:g} is outside the scale {low:g} to {high:g}. "
            f'If it means "not rated", add {flag}.',
        )


def confirm_scale(file: Rows, options: DataOptions, train: Rows | None = None) -> None:
    """Stop at values that may be no ratings. A test file is judged together with `train`."""
    if not file.explicit or options.scale:
        return
    values = file.values if train is None else np.append(train.values, file.values)
    levels, sizes = np.unique(values, return_counts=True)
    unrated = np.isnan(levels) | is_not_rated(levels, options)
    counts = pd.Series(sizes, levels)[~unrated & ((levels != 0) | (options.zeros != "drop"))]
    if counts.empty:
        return
    levels, label = counts.index.to_numpy(), file.columns["rating"]
    state = f"state the scale with --scale {levels[0]:.15g},{levels[-1]:.15g}"

    def stop(doubted: Floats, cause: str) -> None:
        if len(doubted) and (marked := np.isin(file.values, doubted)).any():
            row = int(marked.argmax())
            raise file.error(row, f"'{file.values[row]:.15g}' in {label} {cause}")

    if len(codes := _outlying_codes(counts)):
        rest, rows = np.setdiff1d(levels, codes), np.isin(file.values, codes)
        stated = ",".join([*listed(options.not_rated), *(f"{code:.15g}" for code in codes)])
        stop(
            codes,
            f"stands apart from the other ratings, {rest[0]:g} to {rest[-1]:g}, in {rows.sum():,} "
            f'of {len(rows):,} rows. If it means "not rated", add --not-rated {stated}; '
            f"if it is a rating, {state}.",
        )
    largest = LARGEST_RATING if named_as("rating", [label]) else LARGEST_UNNAMED_RATING
    if options.columns is None and rating_rank(label) >= WEAK and _like_counts(counts):
        largest = 10
    stop(
        levels[np.abs(levels) > largest],
        "is too large for a rating. Choose another column with --columns, or read counts with "
        f"--columns USER,ITEM,amount=COLUMN. If these are ratings, {state}.",
    )
    if options.zeros == "auto" and _zeros_in_doubt(counts, file):
        stop(
            levels[:1],
            f"is {counts[0] / counts.sum():.0%} of the ratings, which otherwise run from "
            f'{levels[1]:g} to {levels[-1]:g}. If 0 means "not rated", add --zeros drop (or '
            "--not-rated 0); if it is a rating, add --zeros keep.",
        )


def _like_counts(counts: pd.Series) -> bool:
    """Whether three quarters of many values lie in the lowest third of their range."""
    low = counts[counts.index <= counts.index[-1] / 3].sum()
    return bool(counts.index[0] >= 0 and low >= max(0.75 * counts.sum(), FEW_RATINGS))


def _outlying_codes(counts: pd.Series) -> Floats:
    """Find the few values at either end of the scale that look like codes, such as -1 or 99.

    `counts` has the number of rows of each value, in ascending order of value.
    """
    levels = counts.index.to_numpy()
    negative = levels[levels < 0]
    few = 0 < len(negative) <= MOST_CODES and (negative % 1 == 0).all()
    if list(negative) == [-1] and (levels > 0).sum() > MOST_CODES:
        return negative
    if few and levels[-1] >= -3 * negative[-1] and -levels[0] != levels[-1]:
        return negative  # A scale that runs below zero is about even on both sides.
    for count in range(min(MOST_CODES, len(levels) - 2), 0, -1):
        for codes, rest in ((levels[-count:], levels[:-count]), (levels[:count], levels[count:])):
            gap = max(codes[0] - rest[-1], rest[0] - codes[-1])
            far = gap >= rest[-1] - rest[0] and gap > 2 * np.diff(rest).max()
            if codes[0] > rest[-1]:
                unusual = codes[0] > (5 if counts.sum() >= FEW_RATINGS else 10)
                # A step is skipped above a usual top, and that is no chance if the top is busy.
                skips = rest[-1] in (5, 10) and len(rest) > 3 and gap > np.diff(rest).max()
                if skips and (counts[rest[-1]] >= FEW_RATINGS or (far and codes[0] == 9)):
                    return codes
            else:
                unusual = codes[-1] < 0 and -codes[0] > 1.5 * abs(rest[-1])
            if far and unusual and len(rest) >= count:
                return codes
    return levels[:0]


def _zeros_in_doubt(counts: pd.Series, file: Rows) -> bool:
    """Whether 0 may mean "not rated": it far outnumbers the lowest steps, or is unlike them."""
    levels = counts.index.to_numpy()
    if len(levels) < 3 or levels[0] != 0 or levels[1] < 0.5 or levels[-1] <= 2:
        return False
    zeros, share = counts.iloc[0], counts.iloc[0] / counts.sum()
    first_step = 1 if levels[-1] <= 10 else max(levels[1], levels[-1] / 10)
    lowest = max(counts[(levels > 0) & (levels <= n * first_step)].sum() / n for n in (1, 2))
    # A scale from 0 to 10 is common, and its angriest users skip the 1.
    many = share >= (0.1 if levels[-1] == 10 else 0.05) and zeros > 1.5 * lowest
    beyond_chance = zeros - lowest > 3 * np.sqrt(zeros + lowest)
    if (many and beyond_chance) or (share >= 0.25 and zeros >= max(3, 3 * lowest)):
        return True
    return bool(share >= 0.01) and _zeros_fall_anywhere(file, levels[1:])


def _zeros_fall_anywhere(file: Rows, steps: Floats) -> bool:
    """Whether zeros fall on good and bad items alike, where true zeros fall on the bad ones.

    A row's quality is the mean of its item's other ratings, which are among `steps`. The zeros'
    must be clearly nearer to that of all the ratings than to that of the lowest tenth.
    """
    items, values = file.items[:JUDGED_ROWS], file.values[:JUDGED_ROWS]
    rated = np.isin(values, steps)
    own = np.where(rated, values, 0)
    others = np.bincount(items, rated)[items] - rated
    quality = (np.bincount(items, own)[items] - own) / np.maximum(others, 1)
    zeros, rated = quality[(values == 0) & (others > 0)], rated & (others > 0)
    if min(len(zeros), rated.sum() / 10) < FEW_RATINGS:
        return False
    lowest = quality[rated & (values <= np.quantile(values[rated], 0.1))]
    midway = (lowest.mean() + quality[rated].mean()) / 2
    error = np.sqrt(zeros.var() / len(zeros) + lowest.var() / len(lowest) / 4)
    return bool(zeros.mean() - midway > 3 * error and lowest.mean() < midway)


def is_constant(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) == np.fmax.reduce(values))


def refuse_constant(data: Ratings, train: Rows) -> None:
    values = data.values if data.given_test is None else data.values[~data.given_test]
    checked = data.explicit and not data.scale and len(values) >= FEWEST_TO_CALL_CONSTANT
    if checked and is_constant(values):
        raise LtlabError(
            f"{train.name}: every rating in {train.columns['rating']} is {values[0]:g}, which "
            "leaves nothing to predict. To read the file as a log of interactions, add --columns "
            "USER,ITEM or --task ranking. If it is the wrong column, name another with --columns."
        )
