import mlflow
import optuna

from ltlab.tracking.databases import sqlite_url


def client_of(store):
    return mlflow.MlflowClient(sqlite_url(store / "mlflow.db"))


def assert_logs_agree(study, tracking_uri=None, optuna_url=None):
    """MLflow and Optuna each hold every trial once, with its score, and nothing is running."""
    root, trials = study.store.root, study.record.trials()
    client = mlflow.MlflowClient(tracking_uri) if tracking_uri else client_of(root)
    runs = client.search_runs([client.get_experiment_by_name(study.name).experiment_id])
    assert {run.info.status for run in runs} <= {"FINISHED", "FAILED"}
    scores = {run.info.run_id: run.data.metrics.get("score") for run in runs}
    summary_run = {study.summary()["summary_run_id"]: None}
    assert scores == {trial.run_id: trial.score for trial in trials} | summary_run
    for choice in ("best", "practical_best"):
        tagged = [run.info.run_id for run in runs if f"ltlab.{choice}" in run.data.tags]
        assert tagged == [getattr(study, choice).run_id]
    for trial in (trials[0], trials[-1]):
        assert "item_errors.parquet" in [file.path for file in client.list_artifacts(trial.run_id)]

    logged = optuna.load_study(
        study_name=study.name, storage=optuna_url or sqlite_url(root / "optuna.db")
    )
    assert [one.value for one in logged.trials] == [trial.score for trial in trials]
