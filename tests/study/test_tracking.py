import json
import shutil
import sqlite3
from contextlib import closing

import mlflow
import optuna
import pandas as pd
import pytest

import ltlab
from ltlab import LtlabError
from ltlab.store import Store
from study.checks import assert_logs_agree, client_of


def test_each_run_has_what_is_needed_to_read_and_repeat_it(finished_study, store, tmp_path):
    assert_logs_agree(finished_study)
    client, trial = client_of(store), finished_study.record.trial(3)
    run = client.get_run(trial.run_id)
    assert run.info.run_name == f"3: {trial.label}"
    assert run.data.params["alpha"] == run.data.params["ct.alpha"] == str(trial.params["ct.alpha"])
    assert {"head.rmse", "tail.item_mae", "bucket.3-5.rmse", "cost"} <= run.data.metrics.keys()
    assert run.data.tags["ltlab.data"] == finished_study.summary()["data"]["fingerprint"]
    assert "numpy" in json.loads(run.data.tags["ltlab.versions"])
    curve = {
        one.step: one.value for one in client.get_metric_history(trial.run_id, "rmse_by_popularity")
    }
    assert curve[5] == trial.metrics["bucket.3-5.rmse"]

    client.download_artifacts(trial.run_id, "", str(tmp_path))
    errors = pd.read_parquet(tmp_path / "item_errors.parquet")
    assert list(errors)[:5] == ["item", "ratings", "group_ratings", "rmse", "mae"]
    assert errors.rmse.mean() == pytest.approx(trial.score)
    assert pd.read_csv(tmp_path / "summary.csv").item_rmse[0] == pytest.approx(
        trial.score, abs=1e-5
    )


def test_a_moved_store_keeps_working_without_its_ratings_file(quick_study, small_file, tmp_path):
    ratings = shutil.copy(small_file, tmp_path)
    name = quick_study(data=ratings, store=tmp_path / "old").name
    (tmp_path / "ratings.csv").unlink()
    moved = shutil.copytree(tmp_path / "old", tmp_path / "new place 100%")
    shutil.rmtree(tmp_path / "old")

    study = ltlab.open_study(name, moved).resume(trials=5, jobs=1)
    assert_logs_agree(study)
    assert not (tmp_path / "old").exists()
    assert len(study.model().recommend("u1")) == 10
    assert study.report().exists()


def test_delete_touches_one_study_and_frees_its_name(quick_study, finished_study, store, cli):
    study = quick_study(" <script>=1+1 50%_&' ../x", trials=1)
    refused = cli("study", "delete", study.name, "--store", store)
    assert refused.code == 2 and study.status == "finished"
    assert cli("study", "delete", study.name, "--store", store, "--yes").code == 0
    assert study.name not in list(ltlab.list_studies(store).name)
    assert client_of(store).get_experiment_by_name(study.name) is None
    assert study.name not in optuna.get_all_study_names(f"sqlite:///{store}/optuna.db")
    assert not (store / "artifacts" / study.record.study_folder.name).exists()
    assert_logs_agree(finished_study)
    assert_logs_agree(quick_study(" <script>=1+1 50%_&' ../x", trials=2))


def test_another_experiment_with_the_name_is_left_alone(
    quick_study, finished_study, store, request
):
    client_of(store).create_experiment(request.node.name, str(store / "elsewhere"))
    with pytest.raises(LtlabError, match="already has another experiment"):
        quick_study()
    assert not Store(store).has(request.node.name)


def test_a_newer_store_is_refused(tmp_path):
    (tmp_path / "ltlab.json").write_text('{"format": 99}')
    with pytest.raises(LtlabError, match=r"format 99.*Upgrade ltlab"):
        ltlab.list_studies(tmp_path)


def test_the_databases_are_backed_up_before_another_version_opens_them(
    finished_study, store, tmp_path
):
    copy = Store(shutil.copytree(store, tmp_path / "copy"))
    copy.update_marker(mlflow="3.0", optuna="4.0")
    ltlab.open_study("finished", copy.root).delete()
    for backup, query in (
        (f"mlflow-3.0-to-{mlflow.__version__}.db", "SELECT name FROM experiments"),
        (f"optuna-4.0-to-{optuna.__version__}.db", "SELECT study_name FROM studies"),
    ):
        with closing(sqlite3.connect(copy.root / "backups" / backup)) as database:
            assert ("finished",) in database.execute(query).fetchall()
    assert_logs_agree(finished_study)  # Deleting in the copy left the original's artifacts.
