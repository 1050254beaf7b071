"""The columns from which `hybrid` learns to correct `bmf`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ltlab.plugin import Floats, Fold, Pairs, Pipeline
from ltlab_latent.neighbours import Recent, Similar
from ltlab_latent.posterior import Posterior
from ltlab_latent.sessions import times_of

REACHES = (0.0, 40.0, 150.0, 900.0, 86_400.0, 2_000_000.0)
"""Seconds, from one instant to three weeks."""
SCALE_STEPS = (0.2, 0.45, 0.6, 0.75, 0.95)
"""Where on the rating scale a user's histogram is cut."""


@dataclass(frozen=True)
class Columns:
    """For some pairs: `bmf`'s prediction, and the clues to its error, with and without times."""

    lasting: Floats
    passing: Floats
    clues: Floats
    """The first two columns say how many ratings the user and the item have."""
    timely: Floats

    def undated(self) -> tuple[Floats, Floats]:
        return self.lasting, self.clues

    def dated(self) -> tuple[Floats, Floats]:
        return self.lasting + self.passing, np.hstack((self.clues, self.timely))


@dataclass(frozen=True)
class Clues:
    """Everything is fitted to `fold`, so it is honest only about pairs outside it."""

    fold: Fold
    bmf: Posterior
    others: Sequence[Pipeline]
    habits: Floats | None
    similar: tuple[Similar, Similar] | None
    recent: Recent | None

    @classmethod
    def fit(
        cls,
        fold: Fold,
        bmf: Posterior,
        others: Sequence[Pipeline],
        *,
        habits: bool,
        neighbours: bool,
        dated: bool,
    ) -> "Clues":
        surprises = fold.ratings - fold.biases.predict(fold.pairs)
        similar = recent = None
        if neighbours:
            by_item = fold.matrix(np.arange(len(fold), dtype=np.int32))
            by_user, values = by_item.T.tocsr(), np.column_stack((bmf.residuals, surprises))
            similar = Similar(by_user, by_item, values), Similar(by_item, by_user, values)
        if dated:
            values = np.column_stack((bmf.residuals, surprises + fold.biases.item_bias[fold.items]))
            recent = Recent.of(fold.users, times_of(fold.pairs), values, REACHES)
        return cls(fold, bmf, others, _habits(fold, bmf) if habits else None, similar, recent)

    def about(self, pairs: Pairs) -> Columns:
        fold, users, items = self.fold, pairs.users, pairs.items
        lasting, passing = self.bmf.lasting(pairs), self.bmf.passing(pairs)
        clues = [np.log1p(fold.activity[users]), np.log1p(fold.popularity[items]), lasting]
        clues += [other.predict(pairs).values - lasting for other in self.others]
        if self.habits is not None:
            habits = self.habits[users]
            habits[:, :3] -= lasting[:, None]
            biases = fold.biases.user_bias[users], fold.biases.item_bias[items]
            clues += [habits, *biases, fold.variables.of(users, items)]
        if self.similar:
            clues += [self.similar[0].columns(users, items), self.similar[1].columns(items, users)]
        timely = [passing, *([self.recent.columns(users, times_of(pairs))] if self.recent else [])]
        joined = (np.column_stack(parts).astype(np.float32) for parts in (clues, timely))
        return Columns(lasting, passing, *joined)


def _habits(fold: Fold, bmf: Posterior) -> Floats:
    """For each user: mean, lowest and highest rating; their spread, skew and histogram."""
    users, ratings = fold.users, fold.ratings

    def mean(values: Floats, pseudo: float = 1.0) -> Floats:
        sums = np.bincount(users, values, fold.n_users)
        return (sums + pseudo * values.mean()) / (fold.activity + pseudo)

    usual = mean(ratings, 1e-3)
    lowest, highest = usual.copy(), usual.copy()
    np.minimum.at(lowest, users, ratings)
    np.maximum.at(highest, users, ratings)
    deviations = ratings - usual[users]
    shape = np.sqrt(mean(deviations**2)), mean(deviations**3), mean(bmf.residuals, 3)
    histogram = (mean(ratings <= cut) for cut in np.interp(SCALE_STEPS, (0, 1), fold.scale))
    return np.column_stack((usual, lowest, highest, *shape, *histogram))
