"""The input columns from which `hybrid` learns to correct `bmf`."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ltlab.plugin import Floats, Fold, Ints, Pairs, Pipeline, Stateful
from ltlab_latent.bmf import Sample
from ltlab_latent.neighbours import Recent, Similar
from ltlab_latent.posterior import Posterior
from ltlab_latent.sessions import times_of

TIME_RADII = (0.0, 40.0, 150.0, 900.0, 86_400.0, 2_000_000.0)
"""Seconds, from one instant to three weeks."""
SCALE_STEPS = (0.2, 0.45, 0.6, 0.75, 0.95)
"""Where on the rating scale a user's histogram is cut."""


class Columns(NamedTuple):
    """`bmf`'s predictions for some pairs, and pairs × inputs to their correction."""

    predictions: Floats
    inputs: Floats
    """The first two columns are the log counts of the user and of the item."""


@dataclass(frozen=True)
class Inputs(Stateful):
    """Models and tables fitted to one fold. Only for pairs outside it are the columns unbiased."""

    bmf: Posterior
    others: list[Pipeline]
    user_levels: Floats
    """Users × levels on the rating scale, which enter as differences from `bmf`'s prediction."""
    user_features: Floats
    item_features: Floats
    """The first column of each of these is log(1 + count)."""
    similar: Similar | None
    recent: Recent | None

    @classmethod
    def fit(
        cls,
        fold: Fold,
        bmf: Sample,
        others: list[Pipeline],
        *,
        habits: bool,
        neighbours: bool,
        timed: bool,
    ) -> "Inputs":
        biases = fold.biases
        residuals = fold.ratings - biases.predict(fold.pairs)
        levels = np.empty((fold.n_users, 0))
        by_user, by_item = [np.log1p(fold.activity)], [np.log1p(fold.popularity)]
        if habits:
            levels, shapes = _habits(fold, bmf.residuals)
            by_user += [shapes, biases.user_bias, fold.variables.by_user[: fold.n_users]]
            by_item += [
                *_reception(fold, residuals, bmf.residuals),
                biases.item_bias,
                fold.variables.by_item[: fold.n_items],
            ]
        similar = recent = None
        if neighbours:
            similar = Similar.of(fold, np.column_stack((bmf.residuals, residuals)))
        if timed:
            values = np.column_stack((bmf.residuals, residuals + biases.item_bias[fold.items]))
            recent = Recent.of(fold.users, times_of(fold.pairs), values, TIME_RADII)
        tables = _table([levels]), _table(by_user), _table(by_item)
        return cls(bmf.posterior, others, *tables, similar, recent)

    def untimed(self, pairs: Pairs) -> Columns:
        """What is known of the pairs whatever their times."""
        pairs = Pairs(pairs.users, pairs.items)
        predictions = self.bmf.without_sessions(pairs)
        by_user, by_item = self.user_features[pairs.users], self.item_features[pairs.items]
        parts = [by_user[:, 0], by_item[:, 0], predictions, by_user[:, 1:], by_item[:, 1:]]
        parts.append(self.user_levels[pairs.users] - predictions[:, None])
        parts += [other.predict(pairs).values - predictions for other in self.others]
        if self.similar:
            parts.append(self.similar.columns(pairs.users, pairs.items))
        return Columns(predictions, _table(parts))

    def timed(self, pairs: Pairs, untimed: Columns) -> Columns:
        """The same with what the pairs' times add."""
        assert self.recent is not None
        effects = self.bmf.session_effects(pairs)
        recent = self.recent.columns(pairs.users, times_of(pairs))
        return Columns(untimed.predictions + effects, _table([untimed.inputs, effects, recent]))


def _table(parts: list[Floats]) -> Floats:
    return np.hstack([part if part.ndim > 1 else part[:, None] for part in parts], dtype=np.float32)


def _shrunk_means(codes: Ints, counts: Ints, values: Floats, pseudo: float = 1.0) -> Floats:
    return (np.bincount(codes, values, len(counts)) + pseudo * values.mean()) / (counts + pseudo)


def _reception(fold: Fold, errors: Floats, residuals: Floats) -> list[Floats]:
    """By item: the spread and skew of the bias model's `errors`, and what its raters are like."""
    mean = partial(_shrunk_means, fold.items.astype(np.intp), fold.popularity, pseudo=2.0)
    raters = fold.biases.user_bias[fold.users], np.log1p(fold.activity)[fold.users]
    terms = errors**2 * errors, residuals, *raters, fold.ratings >= fold.scale[1]
    return [np.sqrt(mean(errors**2)), *map(mean, terms)]


def _habits(fold: Fold, residuals: Floats) -> tuple[Floats, Floats]:
    """By user: mean, lowest and highest rating; and spread, skew, mean residual and histogram."""
    users, ratings = fold.users.astype(np.intp), fold.ratings

    mean = partial(_shrunk_means, users, fold.activity)

    usual = mean(ratings, 1e-3)
    lowest, highest = usual.copy(), usual.copy()
    np.minimum.at(lowest, users, ratings)
    np.maximum.at(highest, users, ratings)
    deviations = ratings - usual[users]
    squares = deviations**2
    shape = np.sqrt(mean(squares)), mean(squares * deviations), mean(residuals, 3)
    histogram = (mean(ratings <= cut) for cut in np.interp(SCALE_STEPS, (0, 1), fold.scale))
    return np.column_stack((usual, lowest, highest)), np.column_stack((*shape, *histogram))
