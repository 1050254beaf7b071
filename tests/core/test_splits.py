"""Folds, windows and holdouts: what each trains on, and what it must never see."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import ltlab
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Learner, Registry
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator

DAY = 86_400


def splits_of(table, registry, **scoring):
    return Evaluator.of(ltlab.load(table), Scoring(**scoring), registry).splits


def pairs_of(rows):
    users, items = rows.user_catalogue.ids[rows.users], rows.item_catalogue.ids[rows.items]
    return set(zip(users, items, strict=True))


@pytest.fixture(scope="module")
def in_order(small_frame):
    """Every row has a time of its own."""
    table = small_frame.sort_values("time", ignore_index=True)
    return table.assign(time=1_600_000_000 + DAY * table.index)


def test_folds_are_stratified_by_item_and_ignore_the_order_of_rows(small_frame, registry):
    folds = splits_of(small_frame, registry, folds=5).search
    counts = np.array([fold.test.item_counts for fold in folds])
    assert np.ptp(counts, axis=0).max() == 1 and np.ptp(counts.sum(axis=1)) <= 1
    shuffled = splits_of(small_frame.sample(frac=1, random_state=0), registry, folds=5).search
    for fold, again in zip(folds, shuffled, strict=True):
        assert pairs_of(fold.test) == pairs_of(again.test)
        assert pairs_of(fold.train) == pairs_of(ltlab.load(small_frame)) - pairs_of(fold.test)


def test_a_random_holdout_survives_new_data(small_frame, registry):
    def held(table):
        return pairs_of(splits_of(table, registry, split="kfold", holdout=0.2).holdout.test)

    earlier = small_frame.sample(frac=0.6, random_state=0)
    assert held(earlier) == held(small_frame) & pairs_of(ltlab.load(earlier))
    assert 0.17 < len(held(small_frame)) / len(small_frame) < 0.23


def test_windows_roll_over_the_latest_rows_before_the_holdout(in_order, registry):
    splits = splits_of(in_order, registry, split="time", holdout=0.1)
    cuts = [1575, 1800, 2025, 2250, 2500]
    for split, start, end in zip([*splits.search, splits.holdout], cuts, cuts[1:], strict=False):
        assert pairs_of(split.train) == pairs_of(ltlab.load(in_order[:start]))
        assert pairs_of(split.test) == pairs_of(ltlab.load(in_order[start:end]))
    assert len(splits.search) == 3


def test_the_holdout_is_by_time_where_there_are_times(in_order, registry):
    timed = splits_of(in_order, registry, holdout=0.1)
    assert (timed.protocol.split, timed.protocol.holdout) == ("random", "time")
    assert pairs_of(timed.holdout.test) == pairs_of(ltlab.load(in_order[2250:]))
    assert sum(len(fold.test) for fold in timed.search) == 2250
    assert (
        splits_of(in_order.drop(columns="time"), registry, holdout=0.1).protocol.holdout == "random"
    )


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (lambda times: times[0] + DAY * np.searchsorted([250, 500], times.index), "would hold"),
        (lambda times: times[0], "the same time"),
        (lambda times: times.where(times.index % 9 > 0), "278 of the 2,500 rows have no time"),
    ],
)
def test_times_that_cannot_be_cut_give_a_random_split_and_say_so(in_order, registry, times, cause):
    table = in_order.assign(time=times(in_order.time))
    protocol = splits_of(table, registry, holdout=0.1).protocol
    assert protocol.holdout == "random" and cause in protocol.in_words()
    with pytest.raises(ltlab.LtlabError, match=f"{cause}.*--split kfold"):
        splits_of(table, registry, holdout=0.1, split="time")


def test_rows_of_one_instant_stay_together(in_order, registry):
    table = in_order.assign(time=in_order.time[0] + DAY * (in_order.index // 70))
    splits = splits_of(table, registry, holdout=0.1)
    assert (len(splits.holdout.test), splits.protocol.holdout_share) == (260, pytest.approx(0.104))


@pytest.mark.parametrize("learner", ["linear", "cf", "bmf"])
def test_later_rows_change_nothing_about_an_earlier_window(in_order, learner):
    """The later rows get other ratings, new ids, and pairs that repeat earlier ones."""
    later = in_order[2000:].copy()
    later[["user", "item"]] = in_order[["user", "item"]][::4][:500].to_numpy()
    later.loc[::2, "item"] = "a hit"
    later.loc[::5, "user"] = "a newcomer"
    later["rating"] = 9 - later["rating"]
    flags = {"split": "time", "min_item_ratings": 3, "min_user_ratings": 2}
    settings = {"ct.alpha": 12, "ct.clusters": 3} | ({"bmf.sweeps": 12} if learner == "bmf" else {})
    plain, changed = (
        ltlab.evaluate(table, "ct", learner, settings, **flags)
        for table in (in_order, pd.concat([in_order[:2000], later]))
    )
    for table, first in (("predictions", "fold == 0"), ("item_errors", "window == 0")):
        ours, theirs = (getattr(one, table).query(first) for one in (plain, changed))
        assert len(ours) > 50
        pd.testing.assert_frame_equal(ours.reset_index(drop=True), theirs.reset_index(drop=True))
    assert plain.metrics["rmse"] != changed.metrics["rmse"]


def test_a_windows_tail_and_segments_follow_from_the_earlier_rows(in_order):
    table = in_order.copy()
    table.loc[1750::9, "user"] = "newcomer " + table.index[1750::9].astype(str)
    result = ltlab.evaluate(table, "ei", split="time", folds=2, tail=6)
    rows = result.predictions
    for window, start in enumerate((1750, 2125)):
        own = rows.fold == window
        rows.loc[own, "count"] = rows.item.map(table.item[:start].value_counts()).fillna(0)
        rows.loc[own, "returns"] = rows.user.isin(table.user[:start]) * 1.0
    parts = {
        "tail": rows["count"] <= 6,
        "bucket.0-0": rows["count"] == 0,
        "known": (rows.returns == 1) & (rows["count"] > 0),
        "new_item": (rows.returns == 1) & (rows["count"] == 0),
        "new_user": rows.returns == 0,
    }
    for name, part in parts.items():
        errors = (rows.prediction - rows.rating)[part]
        assert result.metrics[f"{name}.rmse"] == pytest.approx((errors**2).mean() ** 0.5)
        assert result.metrics.get(f"{name}.count", part.sum()) == part.sum() > 0
    assert rows.user.tolist() == table.user[1750:].tolist()


class Clock(Learner):
    """Predicts 5 where it is told the pair's time, and else 1."""

    name = "clock"

    def fit(self, fold, grouping):
        return self

    def predict(self, pairs):
        return np.full(len(pairs), 1 if pairs.times is None else 5)


def test_only_the_users_own_test_file_states_the_time_of_a_pair(in_order):
    def told(table, **flags):
        return set(
            ltlab.evaluate(table, "ei", "clock", components=[Clock], **flags).predictions.prediction
        )

    assert told(in_order) == told(in_order, split="time") == {1}
    assert told(in_order[:2000], test=in_order[2000:]) == {5}


class Hoarder(Learner):
    """Keeps the users' mean ratings under a key that others use too."""

    name = "hoarder"

    def fit(self, fold, grouping):
        sums = np.bincount(fold.users, fold.ratings, fold.n_users)
        means = fold.cached("by user", lambda: sums / np.maximum(fold.activity, 1))
        return type("Means", (), {"predict": lambda _, pairs: means[pairs.users]})()


class Squatter(Hoarder):
    name = "squatter"

    def fit(self, fold, grouping):
        fold.cached("by user", lambda: np.zeros(fold.n_users))
        return fold.biases


def test_components_do_not_share_cache_keys(small):
    registry = Registry([Hoarder, Squatter])

    def last_of(*learners):
        evaluator = Evaluator.of(small, Scoring(folds=2), registry)
        return [evaluator.evaluate(Candidate.resolve(registry, "ei", one)) for one in learners][-1]

    assert_array_equal(last_of("cf", "squatter", "hoarder").errors, last_of("hoarder").errors)
    assert_array_equal(last_of("hoarder", "cf").errors, last_of("cf").errors)


def test_splits_that_share_a_cache_keep_their_own_rows(small, small_frame, registry):
    cases = [(small, 3, 0), (small, 3, 1), (small, 4, 0), (ltlab.load(small_frame[9:]), 3, 0)]
    candidate, cache = Candidate.resolve(registry, "ei", "linear"), None
    for data, folds, seed in cases:
        alone, sharing = (
            Evaluator.of(data, Scoring(folds=folds, seed=seed), registry) for _ in "ab"
        )
        cache = sharing.splits.cache = cache or sharing.splits.cache
        assert_array_equal(sharing.evaluate(candidate).errors, alone.evaluate(candidate).errors)
