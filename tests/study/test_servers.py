"""A Dask cluster, an MLflow server and PostgreSQL, all real and all on loopback."""

import os
import time

import pytest

import ltlab
from ltlab import LtlabError
from ltlab.secrets import redact
from study.checks import assert_logs_agree
from study.serving import free_port, serving


def test_a_cluster_gives_the_same_study_and_survives_losing_a_worker(quick_study, tmp_path):
    distributed = pytest.importorskip("distributed")
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    scheduler = ["distributed.cli.dask_scheduler", "--host", "127.0.0.1", "--port", port]
    scheduler += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["distributed.cli.dask_worker", address, "--host", "127.0.0.1", "--nthreads", 1]
    worker += ["--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with (
        serving(*scheduler, cwd=tmp_path, port=port),
        serving(*worker, cwd=tmp_path) as doomed,
        serving(*worker, cwd=tmp_path),
        distributed.Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(2, timeout=60)

        def lose_a_worker(progress):
            if progress.done == 2 and doomed.poll() is None:
                doomed.kill()

        remote = quick_study(" cluster", trials=16, scheduler=address, progress=lose_a_worker)
        assert doomed.poll() is not None
        (plugins,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
        assert not [name for name in plugins if name.startswith("ltlab")]
    local = quick_study(" local", trials=16)
    assert remote.trials[["label", "score"]].equals(local.trials[["label", "score"]])


def test_a_team_logs_to_servers_and_no_password_is_kept(small_file, tmp_path, cli, monkeypatch):
    if not (database := os.environ.get("LTLAB_TEST_POSTGRES")):
        pytest.skip("LTLAB_TEST_POSTGRES is not set")
    port, store = free_port(), tmp_path / "store"
    tracking = f"http://team:tracking-secret@127.0.0.1:{port}"
    secrets = [b"tracking-secret", database.split(":")[2].split("@")[0].encode()]
    server = ["mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    server += ["--backend-store-uri", "sqlite:///server.db"]
    lean = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    name = f"team {time.time_ns()}"
    with serving(*server, cwd=tmp_path, port=port, env=lean):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking)
        created = cli(
            *("study", "create", name, "--data", small_file, "--store", store, "--json"),
            *("--learner", "linear", "--trials", 3, "--folds", 2, "--optuna-storage", database),
        )
        assert created.json["status"] == "finished"
        study = ltlab.open_study(name, store)
        assert_logs_agree(study, tracking, database)
        assert not list(store.glob("*.db"))

        written = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
        for text in [created.out.encode(), created.err.encode(), *written]:
            assert not any(secret in text for secret in secrets)
        with pytest.raises(LtlabError, match="Set LTLAB_OPTUNA_STORAGE"):
            study.resume(trials=4)
        study.delete(optuna_storage=database)


def test_an_unreachable_database_leaves_nothing_and_shows_no_password(cli, store, small_file):
    url = f"postgresql://team:hunter2@127.0.0.1:{free_port()}/optuna"
    result = cli(
        "study", "create", "lost", "--data", small_file, "--store", store, "--optuna-storage", url
    )
    assert result.code == 2 and "team:***@" in result.err and "hunter2" not in result.err
    assert cli("study", "show", "lost", "--store", store).code == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at https://me:p@ss/w:rd@host/x failed", "at https://me:***@host/x failed"),
        (
            "postgresql://host/db?user=me&password=abc&x=1",
            "postgresql://host/db?user=me&password=***&x=1",
        ),
        ("http://host:5000/path", "http://host:5000/path"),
    ],
)
def test_redact(text, expected):
    assert redact(text) == expected
