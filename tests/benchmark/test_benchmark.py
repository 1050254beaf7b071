"""Whole benchmarks, with their statistics worked out again by SciPy."""

import os

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ltlab
from ltlab.plugin import Learner, Registry, Strategy
from ltlab.store import Store
from ltlab.tasks.paired import holm

QUICK = {"folds": 2, "jobs": 1}


class Copy(Registry().find(Strategy, "ct")):
    """Its parameters sort after `features.recipe`, and those of `ct` before."""

    name = "twin"


class Failing(Learner):
    name = "failing"
    ignores_grouping = True

    def fit(self, fold, grouping):
        raise ValueError(f"in process {os.getpid()}")


@pytest.fixture(scope="module")
def run(small_frame, store):
    data = {"=<b>100%_": small_frame.drop(columns="time")}
    usual = QUICK | {"strategy": "ct,twin,ei", "trials": 7, "batch": 1, "components": [Copy]}
    return lambda **more: ltlab.run_benchmark("copies", data, store=store, **usual | more)


@pytest.fixture(scope="module")
def benchmark(run):
    return run()


def test_each_method_has_its_own_budget_and_score(benchmark, store):
    results = benchmark.results
    assert results.groupby("method")["trials"].agg(set).to_dict() == {
        "ct": {7},
        "twin": {7},
        "ei": {3},
    }
    for row in results.itertuples():
        study = ltlab.open_study(row.study, store)
        assert set(study.trials["strategy"] + " " + study.trials["learner"]) == {
            f"{row.method} linear"
        }
        assert row.chosen == study.best.label
        assert not (study.record.folder / "model").exists()
    client = mlflow.MlflowClient(f"sqlite:///{store / 'mlflow.db'}")
    assert client.get_run(study.best.run_id).data.metrics["rmse"] == study.best.score


def test_two_copies_of_a_strategy_are_not_different(benchmark, store):
    first, second = (
        [
            ltlab.open_study(name, store).trials["score"].tolist()
            for name in benchmark.results.query("method == @method")["study"]
        ]
        for method in ("ct", "twin")
    )
    assert first == second
    assert len({score for seed in first for score in seed}) == 21
    tests = benchmark.tests.set_index("method")
    assert tests.loc["twin", "p_holm"].tolist() == [1, 1]
    assert not tests.loc["twin", "different"].any()


def test_shared_settings_are_tried_alike_and_no_winner_is_named_by_luck(benchmark, store):
    for name in benchmark.results["study"]:
        recipes = ltlab.open_study(name, store).trials["features.recipe"]
        assert recipes[:3].tolist() == ["shrunk", "paper", "crossfit"]
    headline = benchmark.summary()["findings"][0]
    assert "beats twin" not in headline and "be told from" in headline


def test_the_statistics_agree_with_scipy(benchmark):
    for measure, tests in benchmark.tests.groupby("measure"):
        scores = benchmark.results.pivot(index="seed", columns="method", values=measure)
        means = benchmark.means.query("measure == @measure").set_index("method")
        assert means["mean"].to_dict() == pytest.approx(scores.mean().to_dict())
        assert means["sd"].to_dict() == pytest.approx(scores.std().to_dict())
        assert set(means.query("best").index) == {"ct", "twin"}
        expected, own = stats.ttest_rel(scores["ei"], scores["ct"]), tests.iloc[-1]
        assert own["p_seeds"] == pytest.approx(expected.pvalue)
        assert own["p"] == max(own["p_seeds"], own["p_rows"])
        assert own["high"] >= expected.confidence_interval().high - 1e-12
        assert tests["p_holm"].tolist() == holm(tests["p"].to_numpy()).tolist()
    for result in benchmark.statistics.results:
        for measure in result.measures:
            mean = result.terms(measure)["value"].mean()
            assert mean**0.5 == pytest.approx(result.score(measure))


def test_the_report_marks_the_best_and_keeps_names_as_text(benchmark):
    best, page = benchmark.means.iloc[0], benchmark.report.read_text()
    figures = f"{best['mean']:.4f} ± {best['sd']:.4f}"
    latex = (benchmark.tables / "results.tex").read_text()
    assert "\\textbf{" + figures.replace("±", "$\\pm$") + "}" in latex
    assert "100\\%" in latex and latex.isascii()
    assert figures in page and 'class="best"' in page and "<b>" not in page
    assert "too little to conclude" in page
    table = pd.read_csv(benchmark.tables / "results.csv")
    assert table.columns[1].startswith("'=") and table.iloc[0, 1] == pytest.approx(best["mean"])


def test_copies_in_the_home_folder_are_where_the_result_says(benchmark, run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    copied = run(output="~/page.html", export="~/paper")
    assert copied.report.read_bytes() == benchmark.report.read_bytes()
    assert (copied.tables / "results.tex").exists()


def test_a_repeat_runs_only_what_is_missing(benchmark, run, store):
    def begun(result):
        return {name: ltlab.open_study(name, store).trial(0).started for name in result["study"]}

    calls, before = [], begun(benchmark.results)
    assert run(progress=calls.append).results.equals(benchmark.results)
    assert not calls
    longer = run(strategy="ct", seeds=1, trials=8).results
    assert longer["trials"].tolist() == [8]
    assert begun(longer).items() <= before.items()
    with pytest.raises(ltlab.LtlabError, match="already has 8 trials"):
        run()
    with pytest.raises(ltlab.LtlabError, match="Repeat its whole command"):
        ltlab.run_benchmark("copies", store=store)


def test_an_interrupted_benchmark_resumes_and_is_deleted_whole(small, store, cli):
    def interrupt(progress):
        if progress.done == 4:
            raise KeyboardInterrupt

    settings = QUICK | {"strategy": "ct,ac", "seeds": 1, "trials": 3, "store": store}
    with pytest.raises(KeyboardInterrupt):
        ltlab.run_benchmark("stopped", small, progress=interrupt, **settings)
    resumed = ltlab.run_benchmark("stopped", small, **settings)
    assert resumed.results["trials"].tolist() == [3, 3]
    assert not resumed.tests["different"].any()
    assert "One seed is too little" in resumed.summary()["cautions"][0]

    assert cli("benchmark", "stopped", "--delete", "-y", "--store", store).code == 0
    assert not resumed.report.exists()
    assert not any(map(Store(store).has, resumed.results["study"]))


def test_a_failing_method_costs_only_its_own_scores_and_workers_are_shared(small, store):
    methods = ["ct", "failing"]
    result = ltlab.run_benchmark(
        "fails",
        small,
        method=methods,
        seeds=2,
        trials=1,
        components=[Failing],
        store=store,
        **QUICK,
    )
    assert set(result.means["method"]) == {"ct"}
    assert result.results["error"].dropna().nunique() == 1
    assert any("failing has no score" in line for line in result.summary()["cautions"])


def test_a_ranking_from_the_command_line(small_file, store, cli):
    command = ["benchmark", "lists", "--data", small_file, "--learner", "implicit_knn,popular"]
    command += ["--seeds", 2, "--trials", 2, "--folds", 2, "--jobs", 1, "--store", store]
    summary = cli(*command, "--json").json
    rows = pd.DataFrame(summary["results"])
    assert summary["measures"] == ["ndcg", "tail.recall"]
    assert rows[["data", "seed", "method"]].to_numpy().tolist() == [
        ["ratings", seed, method] for seed in (0, 1) for method in ("implicit_knn", "popular")
    ]
    best = next(one for one in summary["means"] if one["best"])
    assert best["mean"] == pytest.approx(rows.groupby("method")["ndcg"].mean().max())
    # The library runs as it is.
    assert not rows.query("method == 'implicit_knn'")[["lists.exponent", "lists.trend"]].any(
        axis=None
    )

    users = []
    for name in rows["study"]:
        record = ltlab.open_study(name, store).record
        best = record.outcome.holdout.finalist("best")
        users.append(record.results(best, unit="users")["ndcg"].to_numpy())
        hits = record.results(best, unit="tail_terms")["value"]
        assert hits.mean() == pytest.approx(best.metrics["tail.recall"])
    by_user = stats.ttest_rel(np.mean(users[1::2], axis=0), np.mean(users[::2], axis=0))
    assert summary["tests"][0]["p_rows"] == pytest.approx(by_user.pvalue)
    assert "tail recall" in cli(*command).out
