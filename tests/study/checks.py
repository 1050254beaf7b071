import mlflow
import optuna
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from ltlab.tracking.databases import sqlite_url
from ltlab.tracking.optuna_log import study_name


def client_of(store):
    return mlflow.MlflowClient(sqlite_url(store / "mlflow.db"))


def assert_logs_agree(study, tracking_uri=None, optuna_url=None):
    """MLflow and Optuna each hold every trial once, with its score, and nothing is running."""
    root, rounds = study.store.root, [*study.record.earlier_rounds(), study.record]
    client = mlflow.MlflowClient(tracking_uri) if tracking_uri else client_of(root)
    runs = client.search_runs([study.summary()["experiment_id"]])
    assert {run.info.status for run in runs} <= {"FINISHED", "FAILED"}
    scores = {run.info.run_id: run.data.metrics.get("score") for run in runs}
    expected = {record.mirror_ids()["summary_run_id"]: None for record in rounds}
    assert scores == expected | {t.run_id: t.score for record in rounds for t in record.trials()}
    for choice in ("best", "practical_best"):
        tagged = [run.info.run_id for run in runs if f"ltlab.{choice}" in run.data.tags]
        assert tagged == [getattr(study, choice).run_id]

    addresses = {run.info.run_id: run.info.artifact_uri for run in runs}
    for record in rounds:
        trials = record.trials()
        for trial in (trials[0], trials[-1]):
            # The client remembers a run's address, even across copies of a store.
            files = get_artifact_repository(addresses[trial.run_id], client.tracking_uri)
            assert "item_errors.parquet" in [file.path for file in files.list_artifacts()]
        logged = optuna.load_study(
            study_name=study_name(record), storage=optuna_url or sqlite_url(root / "optuna.db")
        )
        assert [(one.value, one.user_attrs["run_id"]) for one in logged.trials] == [
            (trial.score, trial.run_id) for trial in trials
        ]
