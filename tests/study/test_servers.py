"""A Dask cluster, an MLflow server and PostgreSQL, all real and all on loopback."""

import os
import signal
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import ltlab
from ltlab import LtlabError, LtlabWarning
from ltlab.secrets import redact
from ltlab.tracking import mirrors
from study.checks import assert_logs_agree
from study.serving import free_port, serving


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler with one worker, which its nanny restarts when it dies."""
    distributed = pytest.importorskip("distributed")
    port, folder = free_port(), tmp_path_factory.mktemp("cluster")
    address = f"tcp://127.0.0.1:{port}"
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    impatient = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    scheduler = ["distributed.cli.dask_scheduler", "--port", port, *quiet]
    with (
        serving(*scheduler, cwd=folder, port=port, env=impatient),
        serving("distributed.cli.dask_worker", address, "--nthreads", 1, *quiet, cwd=folder),
        distributed.Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(1, timeout=60)
        yield address, client


def test_a_benchmark_runs_on_a_cluster(cluster, small, store):
    settings = {"strategy": "ct,ac", "seeds": 1, "trials": 1, "folds": 2, "store": store}
    remote = ltlab.run_benchmark("remote", small, scheduler=cluster[0], **settings)
    local = ltlab.run_benchmark("local", small, jobs=1, **settings)
    assert remote.results["rmse"].tolist() == local.results["rmse"].tolist()


def test_a_cluster_gives_the_same_study_though_its_only_worker_restarts(cluster, quick_study):
    address, client = cluster
    (first,) = client.run(os.getpid).values()

    def lose_the_worker(progress):
        if progress.done == 2 and progress.stage == "Searching":
            os.kill(first, signal.SIGKILL)

    remote = quick_study(" cluster", trials=16, scheduler=address, progress=lose_the_worker)
    assert first not in client.run(os.getpid).values()
    (plugins,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    assert not [name for name in plugins if name.startswith("ltlab")]
    local = quick_study(" local", trials=16)
    assert remote.trials[["label", "score"]].equals(local.trials[["label", "score"]])


def test_a_task_that_kills_its_worker_fails_no_other(cluster):
    from ltlab.workers.cluster import DaskWorkers

    def task(evaluator, number):
        time.sleep(0.02)
        return os._exit(1) if number == 3 else number

    with closing(DaskWorkers(None, cluster[0], "crash")) as workers:
        assert workers.submit(0, task, 99).cancel()  # It must not be waited for.
        futures = [workers.submit(0, task, number) for number in range(40)]
        replies = [future.result(120) for future in futures]
    assert "worker died" in str(replies.pop(3))
    assert replies == [number for number in range(40) if number != 3]


@pytest.fixture(scope="module")
def tracking_server(tmp_path_factory):
    """Its URL, its folder and its process."""
    port, folder = free_port(), tmp_path_factory.mktemp("server")
    server = ["mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    server += ["--backend-store-uri", "sqlite:///server.db"]
    lean = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with serving(*server, cwd=folder, port=port, env=lean) as process:
        yield f"http://127.0.0.1:{port}", folder, process


def test_a_team_logs_to_servers_and_no_password_is_kept(
    tracking_server, small_file, tmp_path, cli, monkeypatch
):
    if not (database := os.environ.get("LTLAB_TEST_POSTGRES")):
        pytest.skip("LTLAB_TEST_POSTGRES is not set")
    tracking, store = (
        tracking_server[0].replace("//", "//team:tracking-secret@"),
        tmp_path / "store",
    )
    secrets = [b"tracking-secret", database.split(":")[2].split("@")[0].encode()]
    name, without_driver = f"team {time.time_ns()}", database.replace("+psycopg2", "")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking)
    created = cli(
        *("study", "create", name, "--data", small_file, "--store", store, "--json"),
        *("--learner", "linear", "--trials", 3, "--folds", 2, "--optuna-storage", without_driver),
    )
    assert created.json["status"] == "finished"
    study = ltlab.open_study(name, store)
    assert_logs_agree(study, tracking, database)
    assert not list(store.glob("*.db"))

    for text in [created.out.encode(), created.err.encode(), *texts(store, tracking_server[1])]:
        assert not any(secret in text for secret in secrets)
    with pytest.raises(LtlabError, match="Set LTLAB_OPTUNA_STORAGE"):
        study.resume(trials=4)
    study.delete(optuna_storage=database)


def texts(*folders):
    """What each file holds, with tables unpacked."""
    for file in (file for folder in folders for file in folder.rglob("*") if file.is_file()):
        is_table = file.suffix == ".parquet"
        yield pd.read_parquet(file).to_csv().encode() if is_table else file.read_bytes()


@pytest.mark.parametrize(
    "model", [{}, {"task": "ranking", "learner": "itemknn"}], ids=["rating", "ranking"]
)
def test_a_server_learns_of_no_user_unless_it_is_given_the_model(
    tracking_server, quick_study, small_frame, tmp_path, model
):
    url, folder, _ = tracking_server
    data = small_frame.assign(user="private-" + small_frame["user"])

    def names_users(place):
        return any(b"private-" in text for text in texts(place))

    study = quick_study(data=data, trials=2, report=True, tracking_uri=url, **model)
    assert Path(study.export(tmp_path / "model"), "MLmodel").exists()
    assert names_users(study.record.folder) and not names_users(folder)
    assert not list(folder.rglob("MLmodel")) and study.summary()["model_uri"] is None

    study.resume(trials=3, jobs=1, upload_model=True)
    assert names_users(folder) and study.summary()["model_uri"].startswith("models:/")
    assert bool(list(folder.rglob("user_results.parquet"))) == bool(model)
    study.delete()
    assert not names_users(folder) and not list(folder.rglob("MLmodel"))


def test_a_study_goes_on_through_an_outage(tracking_server, quick_study, monkeypatch):
    url, _, server = tracking_server
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setattr(mirrors, "PATIENCE", 0)
    processes = [server, *server.children(recursive=True)]

    def stop_answering(progress):
        if progress.done == 2:
            monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
            for process in processes:
                process.suspend()

    try:
        with pytest.warns(LtlabWarning, match="resume` will log what is missing"):
            study = quick_study(trials=5, tracking_uri=url, progress=stop_answering)
    finally:
        for process in processes:
            process.resume()
    assert study.status == "finished" and study.record.trial(4).run_id is None
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "60")
    assert_logs_agree(study.resume(), url)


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
