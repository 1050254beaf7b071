"""Fitting a learner to a split, and predicting its test rows."""

import numpy as np

from ltlab.contract.learner import Learner
from ltlab.data import Ratings
from ltlab.engine.candidate import Candidate
from ltlab.engine.pipeline import fit_predict, grouping_for
from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError
from ltlab.splits import Split
from ltlab.tasks.rating.errors import Predicted, RatingEvaluation
from ltlab.tasks.rating.rules import RatingJudge
from ltlab.tasks.rating.starting import starting_candidates
from ltlab.tasks.scope import Scope
from ltlab.tasks.task import Task
from ltlab.tasks.tested import segments_of


class RatingTask(Task):
    name = "rating"
    kind = Learner
    default_learner = "linear"
    searches_by_time = False
    counts_all_rows = True
    pools_ratings = True
    times_each_fit = True
    judge = RatingJudge
    evaluation = RatingEvaluation

    def check(self, data: Ratings) -> None:
        scoring = self.scoring
        if not data.explicit:
            raise LtlabError("The data has no ratings to predict. Leave out --task rating.")
        if not scoring.top_n and (scoring.liked is not None or scoring.search_users):
            raise LtlabError("--liked and --search-users are for lists. Add --task ranking.")

    def starting_candidates(self, scope: Scope) -> list[Candidate]:
        return starting_candidates(scope)

    def test(self, candidate: Candidate, split: Split, registry: Registry) -> Predicted:
        fold, (strategy, learner, _) = candidate.prepare(split, registry)
        pairs = split.pairs
        grouping = grouping_for(fold, strategy, learner)
        predictions = fit_predict(fold, grouping, learner, pairs)
        assert grouping.head is not None
        cost = learner.cost(fold.for_component(learner), grouping)
        if not learner.ignores_grouping:
            cost += strategy.cost(fold.for_component(strategy))
        return Predicted(
            predictions=predictions.values,
            fallback=predictions.fallback,
            segments=segments_of(fold, pairs),
            group_ratings=grouping.served_sizes(fold)[pairs.items].astype(np.int32),
            head=split.by_test_codes(grouping.head),
            head_items=int(grouping.head.sum()),
            groups=len(grouping),
            cost=cost,
        )
