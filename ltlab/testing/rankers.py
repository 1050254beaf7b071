"""The contract of rankers."""

import pickle
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from ltlab.plugin import (
    Floats,
    Fold,
    NoState,
    Pairs,
    Ranker,
    Scorer,
    fit_ranker,
    interactions,
    state_of,
)
from ltlab.testing.contracts import CONSTANT, Contract, sample, tiny

CLOSE = 1e-4
"""The tolerance, as a share of the largest score."""


class RankerContract(Contract):
    def scorer(self, fold: Fold) -> Scorer:
        return fit_ranker(fold, self.create(Ranker))

    def answers(self, fold: Fold, pairs: Pairs) -> Floats:
        return _scores(self.scorer(fold), interactions(fold))

    def test_scores_tell_items_apart(self) -> None:
        fold, pairs = self.case()
        scores = self.answers(fold, pairs)[fold.activity > 0][:, fold.popularity > 0]
        assert np.ptp(scores, axis=1).any(), "Every item has the same score."
        assert scores.max() > 0, "No score is above 0, which means no evidence."

    def test_any_history_gets_scores(self) -> None:
        """It tries an empty history, one of an item that nobody took, and weights below 1."""
        fold, _ = self.case()
        histories = np.zeros((3, fold.n_items), np.float32)
        histories[1, fold.popularity.argmin()] = 1
        histories[2, :40] = 0.25
        _scores(self.scorer(fold), sparse.csr_array(histories))

    def test_scores_do_not_depend_on_the_other_histories(self) -> None:
        fold, _ = self.case()
        scorer, histories = self.scorer(fold), interactions(fold)
        some = np.arange(fold.n_users)[::-7]
        _assert_close(
            _scores(scorer, histories[some]),
            _scores(scorer, histories)[some],
            "Scores depend on a history's place among the others. A row is not a user's code.",
        )

    def test_a_saved_model_scores_as_fitted(self) -> None:
        """It is saved by pickling and, if it offers one, as its state."""
        fold, _ = self.case()
        scorer, histories = self.scorer(fold), interactions(fold)
        saved = {"pickled": pickle.loads(pickle.dumps(scorer))}
        with suppress(NoState):  # Then it is refitted on loading.
            saved["restored"] = self.create(Ranker).restore(state_of(scorer), self.registry)
        for how, model in saved.items():
            expected = _scores(scorer, histories)
            _assert_close(_scores(model, histories), expected, f"The {how} model differs.")

    def test_tiny_data_and_logs_without_times(self) -> None:
        self.answers(*self.case(tiny(CONSTANT)))
        log = replace(sample(), values=np.ones(len(sample())), times=None, explicit=False)
        self.answers(*self.case(log))


def _scores(scorer: Scorer, histories: sparse.csr_array) -> Floats:
    given = scorer.scores(histories.copy())
    scores = sparse.csr_array(given).toarray() if sparse.issparse(given) else np.asarray(given)
    assert scores.shape == histories.shape, "Give a score for each history and each item."
    assert np.isfinite(scores).all(), "A score is not finite. 0 means no evidence."
    return scores


def _assert_close(scores: Floats, expected: Floats, message: str) -> None:
    assert_allclose(scores, expected, atol=CLOSE * np.abs(expected).max(), err_msg=message)
