"""A ranking study from end to end."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import ltlab
from ltlab.plugin import LtlabError, Range, Ranker, param
from ltlab.tasks.ranking.rules import RankingJudge
from synthetic_logs import synthetic_log

SETTINGS = {"trials": 30, "folds": 2, "search_users": 60, "report": False}


@pytest.fixture(scope="module")
def log():
    return synthetic_log(5_000, 200, 150)


@pytest.fixture(scope="module")
def study(log, store):
    return ltlab.create_study("lists", log, store=store, jobs=2, **SETTINGS)


def test_a_log_makes_a_ranking_study_with_its_finalists(study):
    summary, holdout = study.summary(), study.record.outcome.holdout
    assert (summary["task"], summary["objective"], holdout.split) == ("ranking", "ndcg", "time")
    assert (study.trials["status"] == "finished").all()
    assert study.best.score == study.trials["ndcg"].max()
    assert holdout.scored("baseline").label.startswith("popular")
    assert {"ndcg", "tail.recall"} <= holdout.gains["grouping"].keys()
    recalls = [study.trial(point.trial).metrics["tail.recall"] for point in holdout.frontier]
    assert len(recalls) > 1 and recalls == sorted(recalls)

    users, items = study.user_results(), study.item_errors()
    assert users.groupby("fold").size().tolist() == [60, 60]
    assert holdout.scored("best").metrics["users"] > 60
    assert users["ndcg"].mean() == pytest.approx(study.practical_best.score)
    assert users["tested"].sum() == items["tested"].sum()


def test_a_resumed_study_on_one_core_is_the_same(study, log, store):
    class Stop(Exception):
        pass

    def stop(progress):
        if progress.done == 21:
            raise Stop

    with pytest.raises(Stop):
        ltlab.create_study("lists again", log, store=store, jobs=1, progress=stop, **SETTINGS)
    again = ltlab.open_study("lists again", store).resume(jobs=1)
    columns = ["label", "score", "tail.recall"]
    pd.testing.assert_frame_equal(again.trials[columns], study.trials[columns])
    assert again.record.outcome == study.record.outcome

    updated = again.update(synthetic_log(5_000, 200, 150), jobs=1)
    assert updated.trial(0).label == study.best.label
    assert updated.record.outcome.holdout.scored("practical_best")


def test_a_strangers_ranker_is_tuned_on_dask(log, store):
    distributed = pytest.importorskip("distributed")

    class Powers(Ranker):
        name = "powers"
        power: float = param(-1.0, "Popularity's power", search=Range(-1.0, 1.0))

        def fit(self, fold):
            counts = (fold.popularity + 1.0) ** self.power
            return SimpleNamespace(
                scores=lambda histories: np.tile(counts, (histories.shape[0], 1))
            )

    settings = SETTINGS | {"strategy": "ei", "learner": "powers", "components": [Powers]}
    settings["trials"], settings["set"] = 20, {"lists.exponent": 0, "lists.trend": 0}
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        address = cluster.scheduler_address
        study = ltlab.create_study("powers", log, store=store, scheduler=address, **settings)
    own = study.trials.query("learner == 'powers'")
    assert own.loc[own["score"].idxmax(), "powers.power"] > 0
    assert study.record.outcome.holdout.scored("practical_best")


def test_the_rule_takes_the_most_tail_that_costs_no_accuracy():
    random = np.random.default_rng(0)
    best, noise = random.random(400), random.normal(0, 0.2, 400)
    noise -= noise.mean()
    by_user = [best, 0.995 * best + noise, 0.99 * best, 0.985 * best + noise, 0.97 * best + noise]
    trials = [
        SimpleNamespace(number=n, loss=-own.mean(), metrics={"tail.recall": tail})
        for n, (own, tail) in enumerate(zip(by_user, [0.1, 0.2, 0.4, 0.3, 0.5], strict=True))
    ]

    class Judge(RankingJudge):
        def column(self, trial, name, unit=None):
            return np.arange(400) if name == "user" else by_user[trial.number]

    judge = Judge(SimpleNamespace(config=SimpleNamespace(task="ranking", objective="ndcg")))
    # Trial 4 loses more than 2%, and trial 2 loses for every user.
    verdict = judge.verdicts(trials)["tail"]
    assert verdict.trial == 3
    assert verdict.test.p == pytest.approx(ttest_rel(by_user[3], best).pvalue)


def test_later_rows_change_no_list_of_an_earlier_window():
    random = np.random.default_rng(0)
    rows = {"user": random.integers(0, 80, 2_000), "item": random.zipf(1.3, 2_000) % 60}
    log = pd.DataFrame(rows | {"time": np.arange(2_000)})
    changed = log.assign(item=np.where(log["time"] < 1_700, log["item"], 100 + log["item"] % 7))
    first, second = (
        ltlab.evaluate(data, "ac", folds=2, jobs=1).predictions.query("fold == 0")
        for data in (log, changed)
    )
    pd.testing.assert_frame_equal(first, second)


def test_times_are_not_used_under_a_random_split(log):
    assert (
        ltlab.evaluate(log, learner="rp3", split="kfold").candidate.params["lists.times"] is False
    )
    assert ltlab.evaluate(log, learner="rp3").candidate.params["lists.times"] is True


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"task": "rating"}, "rating"),
        ({"liked": 4}, "--liked needs ratings"),
        ({"learner": "linear"}, "Unknown ranker 'linear'"),
        ({"objective": "rmse"}, "ranking objective"),
    ],
)
def test_what_a_log_cannot_do_is_refused(log, flags, message):
    with pytest.raises(LtlabError, match=message):
        ltlab.evaluate(log, **flags)


@pytest.mark.parametrize("flags", [{"top_n": 5}, {"liked": 4}])
def test_a_flag_for_lists_is_not_ignored_in_a_rating_evaluation(small, flags):
    with pytest.raises(LtlabError, match="--task ranking"):
        ltlab.evaluate(small, **flags)


def test_a_rating_studys_lists_stand_beside_popular(finished_study):
    lists = finished_study.record.outcome.top_n
    assert [row.label for row in lists.rows] == ["ei + blend", "popular"]
    ours, theirs = (row.metrics["ndcg"] for row in lists.rows)
    assert lists.gains["total"]["ndcg"].difference == pytest.approx(ours - theirs)
