"""The list engine against a naive version."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import ltlab
from ltlab.contract.state import state_of
from ltlab.engine.candidate import Candidate
from ltlab.engine.lists import NO_ITEM, Histories, Lists, Recommender, fit_recommender, reasons_for
from ltlab.plugin import Fold, Grouping, LtlabError, Ranker, Strategy, best_unseen, interactions

DAY, NEW = 86_400, 4


@dataclass
class Shared:
    counts: np.ndarray

    def scores(self, histories):
        return histories @ self.counts


class CoCounts(Ranker):
    name = "cocounts"

    def fit(self, fold):
        matrix = interactions(fold)
        return Shared((matrix.T @ matrix).toarray())


class Thirds(Strategy):
    name = "thirds"

    def group(self, fold):
        return Grouping.from_labels(np.arange(fold.n_items) % 3)


def test_scores_and_lists_follow_the_formulas(fold, dense):
    lists = Lists(borrow=2, exponent=0.3, approval=0.5, history_days=20, trend=0.7, trend_days=9)
    fitted = fit_recommender(fold, Thirds(), CoCounts(), lists)

    times = np.where(dense, fold.matrix(fold.times).T.toarray(), -np.inf)
    own = 0.5 ** ((times.max(1, keepdims=True).clip(0) - times) / DAY / 20) @ (dense.T @ dense)
    counts, kinds = dense.sum(0), np.arange(fold.n_items) % 3
    others = (kinds[:, None] == kinds) & ~np.eye(fold.n_items, dtype=bool)
    ages = (np.quantile(fold.times, 0.999) - times).clip(0) / DAY
    trend = ((0.5 ** (ages / 9)).sum(0) + 0.05) / (counts + 2)
    good = fold.matrix(1.0 * (fold.ratings >= np.median(fold.ratings))).sum(1)
    approval = (good * len(fold) / good.sum() + 10) / (counts + 10)
    expected = (own + 2 * own @ others / (counts @ others)) * (counts + 2) ** -0.3
    expected *= (trend / trend.max()) ** 0.7 * approval**0.5

    users = np.flatnonzero(fold.activity)
    histories, expected = Histories.of(fold)[users], expected[users]
    assert_allclose(fitted.scores(histories), expected, rtol=1e-3)
    found = fitted.lists(histories, 7)
    assert not np.take_along_axis(dense[users], found.items, 1).any()
    assert_allclose(found.scores, np.take_along_axis(expected, found.items, 1), rtol=1e-3)
    assert_allclose(found.scores, -np.sort(-expected * (1 - dense[users]))[:, :7], rtol=1e-3)


def test_ties_go_by_hash_and_a_short_list_is_padded(fold):
    class Flat(CoCounts):
        def fit(self, fold):
            return Shared(np.ones((fold.n_items, fold.n_items)))

    eligible = np.isin(np.arange(fold.n_items), [0, 10, 11, 12, 13])
    history = Histories.from_rows([0], [12])
    left = np.array([10, 11, 13])
    found = fit_recommender(fold, None, Flat()).lists(history, 5, eligible).items[0]
    assert found.tolist() == [*left[np.argsort(fold.item_hashes[left])], NO_ITEM, NO_ITEM]
    keeping = fit_recommender(fold, None, Flat(), keeps_seen=True)
    assert 12 in keeping.lists(history, 5, eligible).items


@pytest.mark.parametrize("count", [1, 7, 60])
def test_selection_equals_a_stable_sort(count):
    random = np.random.default_rng(count)
    scores = random.choice([-np.inf, -2.5, -0.0, 0.0, 1e-30, 3.0, np.nan], (70, 50))
    seen = random.random(scores.shape) < 0.3
    found = best_unseen(scores, np.ones(50), sparse.csr_array(seen), count)
    allowed = np.where(seen | np.isnan(scores), -np.inf, scores).astype(np.float32)
    allowed = np.pad(allowed, ((0, 0), (0, 10)), constant_values=-np.inf)
    best = np.argsort(-allowed, kind="stable")[:, :count]
    assert_array_equal(found.scores, np.take_along_axis(allowed, best, 1))
    assert_array_equal(found.items, np.where(found.scores > -np.inf, best, NO_ITEM))


def test_a_new_item_is_listed_for_users_of_its_kind_only_by_borrowing(fold, registry):
    candidate = Candidate.resolve(registry, "ac", "ease", {"lists.borrow": 30})
    strategy, ranker, lists, _ = candidate.ranking_parts(registry)
    users = np.flatnonzero(fold.activity > 5)
    histories, new = Histories.of(fold)[users], np.arange(fold.n_items) < NEW
    first = fit_recommender(fold, strategy, ranker, lists).lists(histories, 1, new).items[:, 0]
    assert np.mean(first % 3 == users % 3) > 0.95
    assert (fit_recommender(fold, None, ranker).lists(histories, 1, new).items == NO_ITEM).all()


def test_an_item_that_nothing_describes_is_not_listed_before_its_first_row(fold):
    bare = fold.with_features(side=False)
    found = fit_recommender(bare, Thirds(), CoCounts()).lists(Histories.of(bare), fold.n_items)
    assert not np.isin(found.items, np.arange(NEW)).any()


def test_a_newcomer_gets_the_popular_items_whatever_the_exponent(fold):
    fitted = fit_recommender(fold, Thirds(), CoCounts(), Lists(exponent=1.5, times=False))
    found = fitted.lists(Histories.from_rows([], []), 5).items[0]
    assert_array_equal(fold.popularity[found], np.sort(fold.popularity)[::-1][:5])


def test_reasons_add_up_and_similar_items_are_of_one_kind(fold, registry):
    fitted = fit_recommender(fold, Thirds(), registry.create(Ranker, "rp3"), Lists(exponent=0.2))
    history = Histories.of(fold)[[30]]
    found = fitted.lists(history, 3)
    for reasons, score in zip(
        reasons_for(fitted, history, found.items[0]), found.scores[0], strict=True
    ):
        assert_allclose(reasons.raised_by.sum(), score, rtol=1e-4)
        assert 0 < reasons.borrowed < score
        assert set(reasons.history) <= set(history.items)
    items = np.array([1, 80, 84])  # The first has no row.
    similar = fitted.similar(items, 5).items
    assert (similar % 3 == items[:, None] % 3).all() and (similar != items[:, None]).all()


def test_a_long_history_is_explained_by_its_most_similar_items(fold, registry, monkeypatch):
    fitted = fit_recommender(fold, None, registry.create(Ranker, "itemknn"))
    history, items = Histories.from_rows(np.zeros(70), np.arange(10, 80)), np.array([85, 86])
    complete = reasons_for(fitted, history, items)
    monkeypatch.setattr("ltlab.engine.lists.reasons.MOST_SCORES", 0)
    monkeypatch.setattr("ltlab.engine.lists.reasons.SHORTLIST", 8)
    for short, whole in zip(reasons_for(fitted, history, items), complete, strict=True):
        assert len(short.history) <= 16 < len(whole.history)
        assert_array_equal(short.raised_by[:3], whole.raised_by[:3])


@pytest.mark.parametrize("most_dense", [5_000, 10])
def test_a_restored_recommender_makes_the_same_lists(fold, registry, monkeypatch, most_dense):
    monkeypatch.setattr("ltlab_ranking.ease.MOST_DENSE_ITEMS", most_dense)
    ranker, histories = registry.create(Ranker, "blend"), Histories.of(fold)
    fitted = fit_recommender(fold, Thirds(), ranker)
    restored = Recommender.restore(state_of(fitted), ranker, registry)
    assert_array_equal(restored.lists(histories, 5), fitted.lists(histories, 5))


def test_list_settings_share_one_fit(fold):
    fits = []

    class Counted(CoCounts):
        def fit(self, fold):
            fits.append(1)
            return super().fit(fold)

    for strategy, lists in ((None, Lists()), (Thirds(), Lists(exponent=0.4, history_days=5))):
        fit_recommender(fold, strategy, Counted(), lists)
    assert len(fits) == 1


def test_scores_of_the_wrong_shape_are_refused(fold):
    class Short(CoCounts):
        def fit(self, fold):
            return Shared(np.ones((fold.n_items, 3)))

    with pytest.raises(LtlabError, match="returned scores of shape"):
        fit_recommender(fold, None, Short()).lists(Histories.of(fold), 3)


def test_a_folds_past_keeps_a_pair_that_was_repeated_later(registry):
    import pandas as pd

    rows = {"user": list("aaabb"), "item": list("xxyxy"), "time": [1, 8, 7, 2, 3]}
    fold = Fold.of(ltlab.load(pd.DataFrame(rows)), slice(None), registry)
    past, is_new = fold.before(5)
    assert past.times.tolist() == [1, 2, 3]
    assert fold.times[is_new].tolist() == [7]


@pytest.mark.parametrize("strategy", ["tc", "ct", "ac", "bands", "mf", "lda", "thirds"])
def test_every_strategy_lends_in_a_log(strategy):
    from synthetic_logs import synthetic_log

    data, flags = synthetic_log(3_000, 150, 120), {"folds": 2, "components": [CoCounts, Thirds]}
    lent, none = (
        ltlab.evaluate(data, strategy, "cocounts", {"lists.borrow": borrow}, jobs=1, **flags)
        for borrow in (5, 0)
    )
    assert lent.predictions["score"].sum() > none.predictions["score"].sum()
