"""A connection to MLflow, in the store or on a server, and the removal of an experiment."""

import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ltlab.errors import LtlabError, warn
from ltlab.store.home import Home
from ltlab.tracking.databases import Database, commit_lazily
from ltlab.tracking.library import mlflow
from ltlab.tracking.servers import is_served, with_driver

ALL = mlflow.entities.ViewType.ALL


class Client:
    """Use it inside `calling_mlflow`. `api` is MLflow's own client."""

    def __init__(self, store: Home, url: str | None) -> None:
        self.is_served = is_served(url)
        self.api = mlflow.MlflowClient(with_driver(url) if url else DATABASE.ready(store))
        self.close()  # MLflow keeps connections for the process, even to a file since replaced.
        if not url:
            commit_lazily(self.api._tracking_client.store.engine)

    def close(self) -> None:
        _disconnect(self.api)

    def experiments(self, query: str | None = None) -> list[Any]:
        """Oldest first, with the deleted ones."""
        order = ["creation_time ASC"]
        return _pages(self.api.search_experiments, ALL, filter_string=query, order_by=order)

    def runs(self, experiment_id: str) -> list[Any]:
        return _pages(self.api.search_runs, [experiment_id], run_view_type=ALL)

    def models(self, experiment_id: str) -> list[Any]:
        return _pages(self.api.search_logged_models, [experiment_id])

    def upload(self, folder: Path, address: str) -> None:
        self._files(address).log_artifacts(str(folder))

    def purge(self, experiment: Any) -> None:
        """Remove an experiment as far as MLflow lets a client, and free its name.

        Runs that the user added to it are only marked as deleted, and can be restored.
        """
        identity = experiment.experiment_id
        runs = self.runs(identity)
        ours = {run.info.run_id: run.info for run in runs if "ltlab.trial" in run.data.tags}
        if experiment.lifecycle_stage != "active":
            self.api.restore_experiment(identity)
        if self.is_served:
            self._delete_files(identity, ours)
        # A deleted experiment keeps its name and cannot be renamed, so rename it first.
        self.api.rename_experiment(identity, f"deleted {experiment.tags['ltlab.id']} {identity}")
        self.api.delete_experiment(identity)
        if not self.is_served:
            # `mlflow gc` does the same, but to all that the user has deleted as well.
            backend = self.api._tracking_client.store
            _delete_inputs(backend, ours)
            for run_id in ours:
                backend._hard_delete_run(run_id)
            if len(ours) == len(runs):
                backend._hard_delete_experiment(identity)

    def _delete_files(self, experiment_id: str, ours: dict[str, Any]) -> None:
        for model in self.models(experiment_id):
            if model.source_run_id not in ours:
                continue
            if self.api.search_model_versions(f"run_id = '{model.source_run_id}'"):
                warn(f"Model {model.model_id} is registered, so its files stay on the server.")
            else:
                self._files(model.artifact_location).delete_artifacts()
                self.api.delete_logged_model(model.model_id)
        for run in ours.values():
            self._files(run.artifact_uri).delete_artifacts()

    def _files(self, address: str) -> Any:
        # The client's own calls remember a run's address, which goes stale when a store is copied.
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        return get_artifact_repository(address, self.api.tracking_uri)


def _pages(search: Callable[..., Any], *arguments: Any, **keywords: Any) -> list[Any]:
    found, token = [], None
    while True:
        found += (page := search(*arguments, **keywords, page_token=token))
        if not (token := page.token):
            return found


def _delete_inputs(backend: Any, run_ids: Iterable[str]) -> None:
    """MLflow leaves the rows that tie a run to its data set and its model."""
    from sqlalchemy import text

    own = "FROM inputs WHERE source_id = :run OR destination_id = :run"
    tags = f"FROM input_tags WHERE input_uuid IN (SELECT input_uuid {own})"
    with backend.engine.begin() as connection:
        for run_id in run_ids:
            for rows in (tags, own):
                connection.execute(text(f"DELETE {rows}"), {"run": run_id})


def _disconnect(api: Any) -> None:
    if engine := getattr(api._tracking_client.store, "engine", None):
        engine.dispose()


def _upgrade(url: str) -> None:
    command = [sys.executable, "-m", "mlflow", "db", "upgrade", url]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise LtlabError(
            f"MLflow {mlflow.__version__} cannot migrate {url}; a newer one may have written it. "
            f"{done.stderr.strip().splitlines()[-1]}"
        )


DATABASE = Database(
    "mlflow",
    ("alembic_version", "experiments", "runs", "metrics", "latest_metrics", "params", "tags"),
    create=lambda url: _disconnect(mlflow.MlflowClient(url)),
    upgrade=_upgrade,
)
