"""What past newcomers show about a user or an item that has no training rating."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ltlab.plugin import BiasModel, Bools, Floats, Fold, Ints, Model, Pairs, starts_of
from ltlab_latent.sessions import usable_times

KNOWN, NEW_ITEM, NEW_USER = SEGMENTS = range(3)
FIRST_CUT = 0.5
"""Earlier than this share of the ratings, nearly everyone is new."""
HORIZON = 0.25
"""How long a model stays in use, as a share of its training ratings."""
PRIOR_NEWCOMERS = 3
"""How many observed newcomers it takes to count as much as the raters at large."""
FEWEST_NEWCOMERS = 10
"""Fewer give no usable standard error."""
STANDARD_ERRORS = 1.645
"""For a one-sided bound of 95%."""
UNTESTED_WEIGHT = 0.8
"""Costs 4% of the gain if the model is right about newcomers; saves 36% of the harm if not."""


def segments_of(new_users: Bools, new_items: Bools) -> Ints:
    return np.where(new_users, NEW_USER, np.where(new_items, NEW_ITEM, KNOWN))


def newcomer_weights(owners: Ints, moments: Floats | None) -> Floats:
    """How much each rating resembles a newcomer's; the weights sum to 1.

    `moments` gives each rating's time as the share of ratings before it. Imagine a model trained at
    any moment after `FIRST_CUT` and used for `HORIZON`: a rating's weight is how often it would
    have been asked about while its owner was unknown. Without times, every owner was a newcomer
    once, and counts once.
    """
    if moments is None:
        weights = 1 / np.bincount(owners)[owners]
        return weights / weights.sum()
    arrivals = np.ones(owners.max() + 1)
    np.minimum.at(arrivals, owners, moments)
    weights = np.maximum(arrivals[owners] - np.maximum(moments - HORIZON, FIRST_CUT), 0)
    if not weights.any():
        return np.full(len(owners), 1 / len(owners))
    weights /= weights.sum()
    effective_newcomers = 1 / (np.bincount(owners, weights) ** 2).sum()
    weights = effective_newcomers * weights + PRIOR_NEWCOMERS / len(owners)
    return weights / weights.sum()


def moments_of(times: Floats) -> Floats:
    """The share of ratings that came before each. A rating without a time counts as earliest."""
    times = np.nan_to_num(times, nan=-np.inf)
    _, places, counts = np.unique(times, return_inverse=True, return_counts=True)
    return starts_of(counts)[places] / len(times)


@dataclass(frozen=True)
class Shrinkage:
    """Pulls a newcomer's prediction towards the bias model's, as far as later ratings warrant."""

    biases: BiasModel
    weights: Floats
    """For each segment, the share that is kept of the difference from the bias model."""

    @classmethod
    def fit(cls, fold: Fold, fit_model: Callable[[Fold], Model]) -> "Shrinkage":
        return cls(fold.biases, _weights_on_later_ratings(fold, fit_model))

    def apply(self, pairs: Pairs, segments: Ints, predictions: Floats) -> Floats:
        usual = self.biases.predict(pairs)
        return usual + self.weights[segments] * (predictions - usual)


def _weights_on_later_ratings(fold: Fold, fit: Callable[[Fold], Model]) -> Floats:
    """Fit a model to the earlier ratings, and test it on the newcomers of the latest `HORIZON`.

    A segment's weight is a lower confidence bound on the slope of the bias model's residuals on the
    difference between the two models.
    """
    weights = np.full(len(SEGMENTS), UNTESTED_WEIGHT)
    weights[KNOWN] = 1
    times = usable_times(fold)
    if times is None or not (is_later := moments_of(times) >= 1 - HORIZON).any():
        return weights
    earlier, pairs = fold.keep(~is_later), Pairs(fold.users, fold.items)[is_later]
    segments = segments_of(earlier.activity[pairs.users] == 0, earlier.popularity[pairs.items] == 0)
    newcomers = {
        segment: codes[segments == segment]
        for segment, codes in ((NEW_ITEM, pairs.items), (NEW_USER, pairs.users))
        if len(np.unique(codes[segments == segment])) >= FEWEST_NEWCOMERS
    }
    if newcomers:
        usual = earlier.biases.predict(pairs)
        differences, residuals = fit(earlier).predict(pairs) - usual, fold.ratings[is_later] - usual
        for segment, codes in newcomers.items():
            rows = segments == segment
            weights[segment] = lowest_slope(differences[rows], residuals[rows], codes)
    return weights


def lowest_slope(x: Floats, y: Floats, clusters: Ints) -> float:
    """A lower bound, within 0 to 1, on the slope of y on x, allowing for clusters of rows."""
    squares = float((x * x).sum())
    if not squares:
        return UNTESTED_WEIGHT
    slope = (x * y).sum() / squares
    error = np.sqrt((np.bincount(clusters, x * (y - slope * x)) ** 2).sum()) / squares
    return float(np.clip(slope - STANDARD_ERRORS * error, 0, 1))
