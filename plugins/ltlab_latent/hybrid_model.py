"""The fitted `hybrid` model, and how its corrections are learnt from held-out ratings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ltlab.plugin import Floats, Fold, Ints, Pairs, Stateful
from ltlab_latent.blend import Blend
from ltlab_latent.inputs import Columns, Inputs
from ltlab_latent.newcomers import NEW_ITEM, NEW_USER, SEGMENTS, Shrinkage
from ltlab_latent.sessions import times_of, usable_times

CORRECTION_SHARE = 0.9
"""The final `bmf` has more ratings and sweeps than the inner ones, so it leaves less to correct."""
HALF_TRUST_ROWS = 10_000
"""A correction learnt from this many ratings is about half noise, and is halved."""
FEWEST_SEGMENT_ROWS = 100
"""A segment with fewer held-out ratings is not corrected, since the blend would extrapolate."""
UNTIMED_LEVEL_SHARE = 0.5
"""A random fold's newcomers are mostly those with a single rating, whose level may not be that of
newcomers in use. With times, `bmf` has measured the latter. Without, each counts for half."""


class HeldOut(NamedTuple):
    """An inner fold's held-out ratings, with the columns of models that did not see them."""

    ratings: Floats
    segments: Ints
    untimed: Columns
    timed: Columns | None

    @classmethod
    def of(cls, inputs: Inputs, fold: Fold, rows: Ints) -> "HeldOut":
        pairs = fold.pairs[rows]
        untimed = inputs.untimed(pairs)
        timed = inputs.timed(pairs, untimed) if inputs.recent else None
        return cls(fold.ratings[rows], inputs.bmf.segments(pairs), untimed, timed)


@dataclass(frozen=True)
class HybridModel(Stateful):
    """`bmf` plus a correction, shrunk for newcomers as `bmf` is."""

    inputs: Inputs
    shrinkage: Shrinkage
    correction_weights: Floats
    """The share of the correction that each segment gets."""
    blend: Blend | None = None
    """The correction for any pair. It has never seen a time."""
    timed_blend: Blend | None = None
    """A further correction for pairs with a time."""

    @classmethod
    def fit(
        cls,
        fold: Fold,
        inputs: Inputs,
        held_out: Sequence[HeldOut],
        shrinkage: Shrinkage,
        trees: int,
    ) -> "HybridModel":
        if not held_out:
            return cls(inputs, shrinkage, np.zeros(len(SEGMENTS)))
        ratings = np.concatenate([part.ratings for part in held_out])
        segments = np.concatenate([part.segments for part in held_out])
        level_share = UNTIMED_LEVEL_SHARE if usable_times(fold) is None else 0.0

        def fit_blend(columns: Columns, trees: int) -> Blend:
            errors = ratings - columns.predictions
            for segment in (NEW_ITEM, NEW_USER):
                if (rows := segments == segment).any():
                    errors[rows] -= (1 - level_share) * errors[rows].mean()
            return Blend.fit(columns.inputs, errors, trees, fold.seed)

        untimed = _joined([part.untimed for part in held_out])
        blend, timed_blend = fit_blend(untimed, trees), None
        timed = [part.timed for part in held_out if part.timed]
        if inputs.recent and len(timed) == len(held_out):
            predictions, columns = _joined(timed)
            corrected = predictions + blend.correction(untimed.inputs)
            timed_blend = fit_blend(Columns(corrected, columns), trees=0)
        enough = np.bincount(segments, minlength=len(SEGMENTS)) >= FEWEST_SEGMENT_ROWS
        share = CORRECTION_SHARE * len(ratings) / (len(ratings) + HALF_TRUST_ROWS)
        return cls(inputs, shrinkage, share * enough, blend, timed_blend)

    def predict(self, pairs: Pairs) -> Floats:
        bmf, inputs = self.inputs.untimed(pairs)
        corrections = self.blend.correction(inputs) if self.blend else np.zeros(len(pairs))
        if self.timed_blend and (rows := ~np.isnan(times_of(pairs))).any():
            bmf[rows], inputs = self.inputs.timed(pairs[rows], Columns(bmf[rows], inputs[rows]))
            corrections[rows] += self.timed_blend.correction(inputs)
        segments = self.inputs.bmf.segments(pairs)
        corrected = bmf + self.correction_weights[segments] * corrections
        return self.shrinkage.apply(pairs, segments, corrected)


def _joined(parts: Sequence[Columns]) -> Columns:
    return Columns(*map(np.concatenate, zip(*parts, strict=True)))
