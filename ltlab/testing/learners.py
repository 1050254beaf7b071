"""The contract of learners."""

import pickle
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose

from ltlab.plugin import (
    NO_GROUP,
    Floats,
    Fold,
    Grouping,
    Learner,
    NoState,
    Pairs,
    Pipeline,
    Strategy,
    group_items,
    state_of,
)
from ltlab.testing.contracts import CONSTANT, VARIED, Contract, tiny

CLOSE = 1e-5


class LearnerContract(Contract):
    recipes = ("paper", "shrunk", "crossfit")

    def pipeline(self, fold: Fold, grouping: Grouping | None = None) -> Pipeline:
        """The learner, fitted without the shortcuts that its own declarations allow."""
        learner = self.create(Learner)
        grouping = self.grouping(fold) if grouping is None else grouping
        return Pipeline(fold, grouping, learner, learner.fit(fold.for_component(learner), grouping))

    def grouping(self, fold: Fold) -> Grouping:
        return group_items(fold, self.create(Strategy, self.strategy))

    def answers(self, fold: Fold, pairs: Pairs) -> Floats:
        return self.pipeline(fold).answers(pairs)

    def test_answers_are_ratings(self) -> None:
        """Answers lie near the mean rating. For a new user or item, NaN is also allowed."""
        fold, pairs = self.case()
        answers = self.answers(fold, pairs)
        assert not np.isinf(answers).any(), "An answer is infinite. NaN means no answer."
        new_item, new_user = fold.popularity[pairs.items] == 0, fold.activity[pairs.users] == 0
        known, answered = ~new_item & ~new_user, ~np.isnan(answers)
        assert (known & answered).any(), "No pair has an answer."
        for name, rows in (
            ("Known pairs", known),
            ("New items", new_item),
            ("New users", new_user),
        ):
            if (rows & answered).any():
                error = abs(np.median(answers[rows & answered]) - fold.mean)
                assert error < 1, f"{name} are predicted {error:.2f} away from the mean rating."

    def test_tiny_data_and_constant_ratings(self) -> None:
        varied = self.answers(*self.case(tiny(VARIED)))
        assert not np.isinf(varied).any(), "An answer is infinite. NaN means no answer."
        fold, _ = self.case(tiny(CONSTANT))
        constant = self.answers(fold, fold.pairs)
        assert not (abs(constant - 4) > 0.5).any(), f"Every rating is 4, and it answers {constant}."

    def test_an_answer_does_not_depend_on_the_other_pairs(self) -> None:
        fold, pairs = self.case()
        pipeline, some = self.pipeline(fold), np.arange(len(pairs))[::-3]
        expected = pipeline.answers(pairs)[some]
        message = "Answers depend on which other pairs are asked about."
        assert_allclose(pipeline.answers(pairs[some]), expected, atol=CLOSE, err_msg=message)

    def test_a_saved_model_answers_as_fitted(self) -> None:
        """It is saved by pickling and, if it offers one, as its state."""
        fold, pairs = self.case()
        pipeline = self.pipeline(fold)
        expected = pipeline.answers(pairs)
        saved = {"pickled": pickle.loads(pickle.dumps(pipeline.model))}
        with suppress(NoState):  # Then it is refitted on loading.
            saved["restored"] = pipeline.learner.restore(state_of(pipeline.model), self.registry)
        for how, model in saved.items():
            answers = replace(pipeline, model=model).answers(pairs)
            assert_allclose(answers, expected, atol=CLOSE, err_msg=f"The {how} model differs.")

    def test_its_declarations_hold(self) -> None:
        """ltlab skips work if `independent`, `ignores_grouping` or `ignores_variables` is set."""
        learner, (fold, pairs) = self.create(Learner), self.case()
        expected, grouping = self.answers(fold, pairs), self.grouping(fold)

        def check(declared: str, fold: Fold, grouping: Grouping, rows: slice | np.ndarray) -> None:
            answers = self.pipeline(fold, grouping).answers(pairs)[rows]
            message = f"It declares `{declared}`, which does not hold."
            assert_allclose(answers, expected[rows], atol=CLOSE, err_msg=message)

        fresh, _ = self.case()
        if learner.independent:
            fewer = grouping.only(np.arange(len(grouping))[1::2])
            check("independent", fresh, fewer, fewer.serving[pairs.items] != NO_GROUP)
        if learner.ignores_grouping:
            rated = fold.popularity > 0
            pooled = Grouping.from_labels(np.where(rated, 0, NO_GROUP), np.zeros_like(rated))
            check("ignores_grouping", fresh, pooled, rated[pairs.items])
        if learner.ignores_variables:
            other = "paper" if fold.features.recipe == "shrunk" else "shrunk"
            check("ignores_variables", fresh.with_features(recipe=other), grouping, slice(None))
