"""Whatever happens to MLflow and Optuna, the record brings them back."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import optuna
import pytest

import ltlab
from ltlab import LtlabError, LtlabWarning
from ltlab.api import ui
from ltlab.store import Store
from ltlab.tracking import databases
from ltlab.tracking.databases import sqlite_url
from study.checks import assert_logs_agree, client_of


def lose(store):
    for name in ("mlflow.db", "optuna.db"):
        (store / name).unlink()


def overwrite(store):
    for name in ("mlflow.db", "optuna.db"):
        (store / name).write_bytes(b"not a database" * 999)


def cut_short(store):
    for name in ("mlflow.db", "optuna.db"):
        os.truncate(store / name, (store / name).stat().st_size // 2)


def experiment_of(store):
    return client_of(store), ltlab.open_study("shop", store).summary()["experiment_id"]


def delete_in_the_uis(store):
    client, experiment = experiment_of(store)
    client.delete_experiment(experiment)
    optuna.delete_study(study_name="shop", storage=sqlite_url(store / "optuna.db"))


def rename_and_reuse_the_name(store):
    client, experiment = experiment_of(store)
    client.rename_experiment(experiment, "renamed")
    client.create_experiment("shop")


def delete_a_run_and_all_files(store):
    client_of(store).delete_run(ltlab.open_study("shop", store).best.run_id)
    shutil.rmtree(store / "artifacts")


@pytest.mark.filterwarnings("ignore::ltlab.LtlabWarning")
@pytest.mark.parametrize(
    ("harm", "command"),
    [
        (lose, "report"),
        (overwrite, "export"),
        (cut_short, "resume"),
        (delete_in_the_uis, "resume"),
        (rename_and_reuse_the_name, "resume"),
        (delete_a_run_and_all_files, "resume"),
    ],
)
def test_the_mirrors_are_rebuilt(own_store, tmp_path, harm, command):
    mine = [own_store / name for name in ("mlflow.db.bak", "optuna.db.bak", "mlflow.db-2024")]
    for file in mine:
        file.write_text("mine")
    study = ltlab.open_study("shop", own_store)
    harm(own_store)
    getattr(study, command)(*[tmp_path / "model"] * (command == "export"))

    assert_logs_agree(study)
    client = client_of(own_store)
    ours = client.search_experiments(
        3, filter_string=f"tags.`ltlab.id` = '{study.record.setup.id}'"
    )
    assert [one.lifecycle_stage for one in ours] == ["active"]
    model = client.get_logged_model(study.summary()["model_uri"].removeprefix("models:/"))
    assert Path(model.artifact_location.removeprefix("file://"), "MLmodel").exists()
    assert [file.read_text() for file in mine] == ["mine"] * 3
    assert len(list(own_store.glob("backups/*damaged*.db"))) == 2 * (harm in (overwrite, cut_short))


def test_the_ui_brings_back_every_study(own_store):
    lose(own_store)
    ui._own_database(store := Store(own_store), store.record("Other one"))
    for name in ("shop", "Other one"):
        assert_logs_agree(ltlab.open_study(name, own_store))


def test_a_move_is_followed_by_registered_models(own_store, tmp_path):
    uri = ltlab.open_study("shop", own_store).summary()["model_uri"]
    client = client_of(own_store)
    client.create_registered_model("live")
    location = client.get_logged_model(uri.removeprefix("models:/")).artifact_location
    client.create_model_version("live", location)
    Store(moved := shutil.copytree(own_store, tmp_path / "moved"))
    with closing(sqlite3.connect(moved / "mlflow.db")) as database:
        everything = "\n".join(database.iterdump())
    assert own_store.as_uri() not in everything
    assert client_of(moved).get_model_version_download_uri("live", "1").startswith(moved.as_uri())


def test_a_deleted_study_leaves_no_byte_in_the_store(own_store):
    study = ltlab.open_study("shop", own_store)
    traces = [study.record.setup.id, study.best.run_id, study.record.setup.data.fingerprint]

    def found():
        stored = b"".join(file.read_bytes() for file in own_store.rglob("*") if file.is_file())
        return [trace.encode() in stored for trace in traces]

    assert all(found())
    study.delete()
    assert not any(found())
    assert_logs_agree(ltlab.open_study("Other one", own_store))


def test_a_users_own_run_in_a_deleted_study_can_be_restored(own_store):
    client, experiment = experiment_of(own_store)
    mine = client.create_run(experiment).info.run_id
    ltlab.open_study("shop", own_store).delete()
    client.restore_experiment(experiment)
    assert [run.info.run_id for run in client.search_runs([experiment])] == [mine]


def test_a_store_on_a_network_has_no_write_ahead_log(own_store, monkeypatch):
    def journal():
        ltlab.open_study("shop", own_store).resume()
        with closing(sqlite3.connect(own_store / "mlflow.db")) as database:
            return database.execute("PRAGMA journal_mode").fetchone()[0]

    assert journal() == "wal"
    monkeypatch.setattr(databases, "is_on_network", lambda path: True)
    assert journal() == "delete"


def test_a_study_stays_with_its_server(template, own_store, tmp_path, quick_study, monkeypatch):
    first = sqlite_url(shutil.copy(template / "mlflow.db", tmp_path / "a.db"))
    second = sqlite_url(tmp_path / "b.db")
    study = quick_study(trials=1, store=own_store, tracking_uri=first)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", second)
    for act in (lambda: study.resume(trials=2), study.delete, lambda: study.update("demo")):
        with pytest.raises(LtlabError, match=r"is logged at \S+a\.db, and not at \S+b\.db"):
            act()
    with pytest.warns(LtlabWarning, match=r"Nothing was logged.*a\.db"):
        assert Path(study.export(tmp_path / "model"), "MLmodel").exists()
    local = ltlab.open_study("shop", own_store).resume()
    with pytest.raises(LtlabError, match="is logged at"):
        local.resume(tracking_uri=second)
    assert not (tmp_path / "b.db").exists() and study.status == "finished"


def test_a_study_leaves_the_settings_of_a_notebook_as_they_were(own_store):
    """Against a process that imports the libraries and not ltlab."""
    settings = """
import json, logging, os, mlflow, optuna
names = ["", "mlflow", "optuna", "alembic", "sqlalchemy.engine"]
print(json.dumps([
    {name: value for name, value in os.environ.items() if "MLFLOW" in name},
    [logging.getLogger(name).level for name in names],
]))"""
    study = f"import ltlab; ltlab.open_study('shop', {str(own_store)!r}).resume(trials=3, jobs=1)"
    plain = {name: value for name, value in os.environ.items() if "MLFLOW" not in name}
    without, after = (
        subprocess.run(
            [sys.executable, "-c", first + settings],
            env=plain | {"DO_NOT_TRACK": "true"},
            capture_output=True,
            check=True,
        )
        for first in ("", study)
    )
    assert json.loads(after.stdout) == json.loads(without.stdout)
    assert after.stderr == without.stderr
