"""Stores that earlier releases wrote. Never write an archive again: add one for a new format."""

import json
import tarfile
from pathlib import Path

import mlflow
import pandas as pd
import pytest

import ltlab
from ltlab.store.home import FORMAT
from study.checks import assert_logs_agree, client_of


def unpacked(name, store):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(store)
    return store, json.loads((store / "expected.json").read_text())


@pytest.fixture(scope="module", params=range(1, FORMAT + 1), ids="format-{}".format)
def old(request, tmp_path_factory):
    return unpacked(f"format-{request.param}", tmp_path_factory.mktemp("old"))


def test_every_study_opens_whole(old, cli):
    store, expected = old
    for name, facts in expected["studies"].items():
        study = ltlab.open_study(name, store)
        assert (study.status, study.trials["score"].tolist()) == (facts["status"], facts["scores"])
        for number, score in enumerate(facts["scores"]):
            assert study.item_errors(number)["rmse"].mean() == pytest.approx(score)
        assert cli("study", "show", name, "--store", store).code == 0
    assert ltlab.open_study("finished", store).practical_best.number == expected["practical_best"]
    assert len(ltlab.open_study("updated", store, round=1).trials) == 3


def test_it_reports_and_resumes(old):
    store, _ = old
    finished = ltlab.open_study("finished", store)
    assert finished.practical_best.label in finished.report().read_text(encoding="utf-8")
    assert_logs_agree(finished)
    stopped = ltlab.open_study("stopped", store).resume(jobs=1)
    assert len(stopped.trials) == 4
    assert_logs_agree(stopped)


def test_its_models_predict_what_they_did(old):
    store, expected = old
    study, pairs = ltlab.open_study("updated", store), pd.DataFrame(expected["pairs"])
    study.report()  # Any newer MLflow migrates its database here.
    logged = client_of(store).get_logged_model(study.summary()["model_uri"].split("/")[-1])
    for model in (study.model(), mlflow.pyfunc.load_model(logged.artifact_location)):
        assert model.predict(pairs)["prediction"].tolist() == pytest.approx(expected["predictions"])


def test_a_ranking_study_opens_whole(tmp_path):
    store, expected = unpacked("format-2", tmp_path)
    study, facts = ltlab.open_study("ranking", store), expected["ranking"]
    assert study.trials["score"].tolist() == facts["scores"]
    assert study.user_results(0)["ndcg"].mean() == pytest.approx(facts["scores"][0])
    assert study.summary()["holdout"] == facts["holdout"]
    assert study.model().recommend("u1")["item"].tolist() == facts["list"]
    assert "lists" in study.report().read_text(encoding="utf-8")


def test_a_format_1_study_by_time_keeps_its_own_splits_and_scores(tmp_path):
    """It was stopped after two trials; `expected.json` has what its release went on to give."""
    store, expected = unpacked("format-1-by-time", tmp_path)
    study = ltlab.open_study("by time", store).resume(jobs=1)
    for measure, values in expected["trials"].items():
        assert study.trials[measure].tolist() == pytest.approx(values)
    holdout = study.summary()["holdout"]
    baseline = next(row for row in holdout["rows"] if "baseline" in row["roles"])
    assert (holdout["split"], holdout["ratings"]) == ("time", expected["held"])
    assert baseline["rmse"] == pytest.approx(expected["baseline"])
    assert json.loads((store / "ltlab.json").read_text())["format"] == FORMAT


def test_a_format_1_outcome_comes_through_the_migration(tmp_path):
    store, _ = unpacked("format-1", tmp_path)
    study = ltlab.open_study("finished", store)
    old, new = json.loads((study.record.folder / "state.json").read_text()), study.summary()
    assert new["rules"] == old["outcome"]["rules"]
    assert new["holdout"]["split"] == "random"
    assert all(new[key] == old[key] for key in ("experiment_id", "summary_run_id", "model_uri"))
    for part in ("holdout", "top_n"):
        for was, row in zip(old["outcome"][part]["rows"], new[part]["rows"], strict=True):
            assert all(row[key] == was[key] for key in was.keys() - {"roles", "versus_ei"})
    errors, trial = study.item_errors(0), study.trial(0)
    tail = errors[errors.in_tail]
    assert tail.rmse.mean() == pytest.approx(trial.metrics["tail.item_rmse"])
    assert trial.run_id and not errors.grouped.equals(errors.in_tail)
