"""The `hybrid` learner: `bmf`, corrected by what other models and neighbours say."""

from itertools import islice
from math import ceil

from ltlab.plugin import (
    Components,
    Fold,
    Grouping,
    Learner,
    LtlabError,
    Model,
    Pipeline,
    Role,
    State,
    group_items,
    param,
)
from ltlab_latent.bmf import BayesianFactors
from ltlab_latent.hybrid_model import HeldOut, HybridModel
from ltlab_latent.inputs import Inputs

ENOUGH_HELD_OUT = 150_000
"""Further inner folds are skipped once this many ratings have been predicted."""
INNER_SWEEP_SHARE = 2 / 3
"""What the inner chains together get of `bmf.sweeps`. A short chain shows well how `bmf` errs."""
BYTES_PER_RATING = 200
BYTES_PER_HELD_OUT = 1_500
CENTRED_FILTER = {
    "cf.centred": True,
    "cf.scope": "catalogue",
    "cf.shrinkage": 100,
    "cf.damping": 0.3,
    "cf.neighbours": 40,
}


class Hybrid(Learner):
    """Matrix factorisation, corrected by what similar items and users suggest.

    It is `bmf` plus the grouped models and collaborative filtering, weighted by the counts.
    The correction is learnt from predictions made out of fold: each inner fold regroups the items
    and refits every model without the ratings that it predicts.
    """

    name = "hybrid"
    role = Role.CLOSING

    base: BayesianFactors = param("bmf", "The factor model that the others correct")
    learners: tuple[Learner, ...] = param(("linear",), "The models fitted to the groups")
    centred: bool = param(True, "Whether to add cf over the catalogue, centred on the bias model")
    folds: int = param(4, "Inner folds; on large data only the first few are fitted", ge=2, le=50)
    habits: bool = param(True, "Whether to use the variables, and how ratings are distributed")
    neighbours: bool = param(True, "Whether to use bmf's errors on similar items and users")
    trees: int = param(50, "Most boosted trees, for what the weighted sum leaves", ge=0)

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        strategy = grouping.strategy
        if strategy is None:
            raise LtlabError(
                "hybrid regroups the items, so its grouping must come from a strategy."
            )
        inputs, fits = self._inputs(fold, grouping, self.base), self._fitted_folds(fold)
        short = self._inner_base(fits)
        held_out = [
            HeldOut.of(self._inputs(inner, group_items(inner, strategy), short), fold, rows)
            for inner, rows in islice(fold.split(self.folds), fits)
        ]
        shrinkage = self.base.shrinkage(fold.plain(), grouping)
        return HybridModel.fit(fold, inputs, held_out, shrinkage, self.trees)

    def restore(self, state: State, registry: Components) -> Model:
        parts = zip(state["inputs"]["others"], self._others(registry), strict=True)
        others = [Pipeline.restore(part, learner, registry) for part, learner in parts]
        return HybridModel.from_state(
            state, inputs=Inputs.from_state(state["inputs"], others=others)
        )

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        fits = self._fitted_folds(fold)
        others = sum(learner.cost(fold, grouping) for learner in self._others(fold.registry))
        regrouping = grouping.strategy.cost(fold) if grouping.strategy else 0.0
        pairs_of_ratings = float(fold.activity @ fold.activity + fold.popularity @ fold.popularity)
        chain = self._inner_base(fits).cost(fold, grouping)
        each_fold = chain + others + regrouping + self.neighbours * pairs_of_ratings
        blending = len(fold) * fits / self.folds * (20_000 + 200 * self.trees)
        return self.base.cost(fold, grouping) + fits * each_fold + blending

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        learners = self.base, *self._others(fold.registry)
        held_out = len(fold) * self._fitted_folds(fold) / self.folds
        own = BYTES_PER_RATING * len(fold) + BYTES_PER_HELD_OUT * held_out
        return own + sum(learner.memory(fold, grouping) for learner in learners)

    def _others(self, registry: Components) -> tuple[Learner, ...]:
        if not self.centred:
            return self.learners
        return *self.learners, registry.create(Learner, "cf", CENTRED_FILTER)

    def _fitted_folds(self, fold: Fold) -> int:
        return min(self.folds, ceil(self.folds * ENOUGH_HELD_OUT / len(fold)))

    def _inner_base(self, chains: int) -> BayesianFactors:
        return self.base.shortened(INNER_SWEEP_SHARE / max(chains, 2))

    def _inputs(self, fold: Fold, grouping: Grouping, base: BayesianFactors) -> Inputs:
        # The plain variables, as when bmf runs alone, so that the two share one cached chain.
        sample = base.sample_with(fold.plain(), grouping)
        others = [Pipeline.fit_groups(fold, grouping, one) for one in self._others(fold.registry)]
        timed = bool(sample.posterior.sessions)
        return Inputs.fit(
            fold, sample, others, habits=self.habits, neighbours=self.neighbours, timed=timed
        )
