"""The `hybrid` learner: `bmf`, corrected by what other models and neighbours say."""

from dataclasses import dataclass

import numpy as np

from ltlab.plugin import (
    Floats,
    Fold,
    Grouping,
    Learner,
    LtlabError,
    Model,
    Pairs,
    Pipeline,
    Role,
    group_items,
    param,
)
from ltlab_latent.blend import Blend
from ltlab_latent.bmf import BayesianFactors
from ltlab_latent.clues import Clues
from ltlab_latent.sessions import times_of, usable_times

INNER_SWEEP_SHARE = 1 / 3
"""The inner chains only show how `bmf` errs, which a short one does as well as a long one."""
BYTES_PER_RATING = 1_500
CENTRED_FILTER = {
    "cf.centred": True,
    "cf.scope": "catalogue",
    "cf.shrinkage": 100,
    "cf.damping": 0.3,
    "cf.neighbours": 40,
}


class Hybrid(Learner):
    """The grouped models, collaborative filtering and bmf, weighted by the amount of data.

    The weights are learnt from predictions made out of fold: each inner fold regroups the items and
    refits every model without the ratings that it predicts.
    """

    name = "hybrid"
    role = Role.CLOSING

    base: BayesianFactors = param("bmf", "The factor model that the others correct")
    learners: tuple[Learner, ...] = param(("linear", "cf"), "The models fitted to the groups")
    centred: bool = param(True, "Whether to add cf over the catalogue, centred on the bias model")
    folds: int = param(5, "Inner folds", ge=2, le=50)
    habits: bool = param(True, "Whether to use the variables and each user's rating histogram")
    neighbours: bool = param(True, "Whether to use bmf's errors on similar items and users")
    trees: int = param(80, "Most boosted trees, for what the weighted sum leaves", ge=0)

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        if grouping.strategy is None:
            raise LtlabError(
                "hybrid regroups the items, so its grouping must come from a strategy."
            )
        dated = self.base.sessions and usable_times(fold) is not None
        short = self.base.model_copy(update={"sweeps": self._inner_sweeps()})
        held_out, ratings = [], []
        for inner, rows in fold.split(self.folds):
            clues = self._clues(inner, group_items(inner, grouping.strategy), short, dated)
            held_out.append(clues.about(fold.pairs[rows]))
            ratings.append(fold.ratings[rows])
        if not held_out:
            return self.base.fit(fold, grouping)

        def blend(parts: list[tuple[Floats, Floats]]) -> Blend:
            predictions, columns = map(np.concatenate, zip(*parts, strict=True))
            return Blend.fit(columns, np.concatenate(ratings) - predictions, self.trees, fold.seed)

        return HybridModel(
            self._clues(fold, grouping, self.base, dated),
            blend([part.undated() for part in held_out]),
            blend([part.dated() for part in held_out]) if dated else None,
        )

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        chains = 1 + (self.folds - 1) * self._inner_sweeps() / self.base.sweeps
        others = sum(learner.cost(fold, grouping) for learner in self._others(fold))
        regrouping = grouping.strategy.cost(fold) if grouping.strategy else 0.0
        pairs_of_ratings = float(fold.activity @ fold.activity + fold.popularity @ fold.popularity)
        each_fold = others + regrouping + 2 * self.neighbours * pairs_of_ratings
        blending = len(fold) * (20_000 + 200 * self.trees)
        return chains * self.base.cost(fold, grouping) + self.folds * each_fold + blending

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        parts = sum(learner.memory(fold, grouping) for learner in (self.base, *self._others(fold)))
        return parts + BYTES_PER_RATING * len(fold)

    def _others(self, fold: Fold) -> tuple[Learner, ...]:
        if not self.centred:
            return self.learners
        return *self.learners, fold.registry.create(Learner, "cf", CENTRED_FILTER)

    def _inner_sweeps(self) -> int:
        return max(round(INNER_SWEEP_SHARE * self.base.sweeps), 1)

    def _clues(self, fold: Fold, grouping: Grouping, base: BayesianFactors, dated: bool) -> Clues:
        # The plain variables, as when bmf runs alone, so that the two share one cached chain.
        posterior = base.fit(fold.plain(), grouping)
        others = [Pipeline.fit_groups(fold, grouping, learner) for learner in self._others(fold)]
        return Clues.fit(
            fold, posterior, others, habits=self.habits, neighbours=self.neighbours, dated=dated
        )


@dataclass(frozen=True)
class HybridModel:
    """Pairs without a time have a blend of their own, which never learnt to lean on one."""

    clues: Clues
    undated: Blend
    dated: Blend | None

    def predict(self, pairs: Pairs) -> Floats:
        columns = self.clues.about(pairs)
        base, clues = columns.undated()
        predictions = base + self.undated.correction(clues)
        if self.dated and (timed := ~np.isnan(times_of(pairs))).any():
            base, clues = columns.dated()
            predictions[timed] = base[timed] + self.dated.correction(clues[timed])
        return predictions
