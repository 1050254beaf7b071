"""MLflow: an experiment for each study, a run for each trial, and one summary run."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ltlab.errors import LtlabError
from ltlab.evaluation.scores import MEASURES, by_popularity
from ltlab.machine import mlflow_environment, versions
from ltlab.store import Ledger, Store, Trial
from ltlab.store.files import remove
from ltlab.tracking.databases import opened_safely, reporting_failures
from ltlab.tracking.view import view_tag

os.environ.update(mlflow_environment())

import mlflow
from mlflow.entities import Metric, Param, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

CHOICES = ("best", "practical_best")
NOTE = "mlflow.note.content"
REPORT_LINK = "[Open the report]"


class Tracker:
    """Every write can be repeated, so a run that was cut short is finished on the next visit."""

    def __init__(self, ledger: Ledger, url: str | None) -> None:
        self._ledger, self._url = ledger, url
        self._runs: dict[str, Any] = {}
        self._versions = versions(ledger.setup["versions"].keys() - {"python"})
        with self._failures():
            self.client = mlflow.MlflowClient(url) if url else local_client(ledger.store)

    def require_name(self) -> None:
        """The study's name must be free in MLflow, or already the study's own."""
        with self._failures():
            experiment = self.client.get_experiment_by_name(name := self._ledger.name)
        if experiment and not self._owns(experiment):
            raise LtlabError(f"MLflow already has another experiment named {name!r}.")

    def catch_up(self, trials: Sequence[Trial]) -> list[Trial]:
        """Create or find the experiment and log what it lacks. Returns the trials with run ids."""
        with self._failures():
            self.experiment_id = self._open_experiment()
            self.client.set_experiment_tag(self.experiment_id, *view_tag(self._ledger))
            runs = self._search(f"tags.`ltlab.round` = '{self._ledger.round}'")
        self._runs = {run.data.tags["ltlab.trial"]: run.info for run in runs}
        self._ledger.update_state(experiment_id=self.experiment_id)
        return [trial if self._is_logged(trial) else self.log_trial(trial) for trial in trials]

    def log_trial(self, trial: Trial) -> Trial:
        """Log a trial that the ledger holds, and record its run id there."""
        ledger, stamp = self._ledger, int(trial.ended * 1000)
        tags = {
            "ltlab.origin": trial.origin,
            "ltlab.data": ledger.setup["data"]["fingerprint"],
            "ltlab.seed": ledger.config["seed"],
            "ltlab.protocol": json.dumps(
                {k: ledger.config[k] for k in ("split", "folds", "holdout")}
            ),
            "ltlab.versions": json.dumps(self._versions),
            "ltlab.error": trial.error and trial.error[:4000],
            "ltlab.reused": trial.reused,
        }
        metrics = [Metric(key, value, stamp, 0) for key, value in trial.metrics.items()]
        if trial.score is not None:
            metrics += [Metric("score", trial.score, stamp, 0), *_curves(trial.metrics, stamp)]
        with self._failures(), tempfile.TemporaryDirectory() as scratch:
            run_id = self._run(str(trial.number), f"{trial.number}: {trial.label}", trial.started)
            self._log(run_id, metrics, _params(trial), tags)
            if trial.score is not None:
                shutil.copyfile(
                    ledger.item_errors_path(trial), Path(scratch, "item_errors.parquet")
                )
                _write_summary(trial.metrics, Path(scratch, "summary.csv"))
                self._upload(Path(scratch), self._runs[str(trial.number)].artifact_uri)
            self.client.set_terminated(run_id, trial.status.upper(), stamp)
        trial = replace(trial, run_id=run_id)
        ledger.save_trial(trial)
        return trial

    def log_outcome(self, outcome: Mapping[str, Any] | None) -> None:
        """Tag the chosen runs, and give the summary run the selection and the holdout scores."""
        ledger, stamp = self._ledger, int(time.time() * 1000)
        with self._failures(), tempfile.TemporaryDirectory() as scratch:
            run_id = self._run("summary", "summary", time.time())
            for choice in CHOICES:
                for run in self._search(f"tags.`ltlab.{choice}` = 'true'"):
                    self.client.delete_tag(run.info.run_id, f"ltlab.{choice}")
                if outcome:
                    self.client.set_tag(
                        ledger.trial(outcome[choice]).run_id, f"ltlab.{choice}", "true"
                    )
            if outcome:
                metrics = [
                    Metric(f"holdout.{role}.{measure}", row[measure], stamp, 0)
                    for row in (outcome["holdout"] or {}).get("rows", [])
                    for role in row["roles"]
                    for measure in ("rmse", "mae")
                ]
                self._log(run_id, metrics, {}, {})
            for name, document in (
                ("selection", outcome),
                ("study", ledger.setup | {"plan": None}),
            ):
                Path(scratch, f"{name}.json").write_text(json.dumps(document, indent=2))
            self._upload(Path(scratch), self._runs["summary"].artifact_uri)
            self.client.set_terminated(run_id)
        ledger.update_state(summary_run_id=run_id)

    def log_report(self, folder: Path) -> None:
        """The summary run has no score and so comes last; the experiment's note links to it."""
        experiment_id, run_id = map(self._ledger.state.get, ("experiment_id", "summary_run_id"))
        with self._failures():
            self._upload(folder, self.client.get_run(run_id).info.artifact_uri)
            note = self.client.get_experiment(experiment_id).tags.get(NOTE, "")
            link = (
                f"{REPORT_LINK}(#/experiments/{experiment_id}/runs/{run_id}/artifacts/report.html)"
            )
            own = [line for line in note.splitlines() if not line.startswith(REPORT_LINK)]
            self.client.set_experiment_tag(experiment_id, NOTE, "\n".join([link, *own]))

    def log_model(self, trial: Trial, folder: Path) -> str:
        """Attach a saved model to the trial's run, and return its URI."""
        with self._failures():
            experiment_id = self._ledger.state["experiment_id"]
            query = f"source_run_id = '{trial.run_id}'"
            found = self.client.search_logged_models([experiment_id], query)
            model = found[0] if found else None
            model = model or self.client.create_logged_model(experiment_id, "model", trial.run_id)
            self._upload(folder, model.artifact_location)
            self.client.finalize_logged_model(model.model_id, "READY")
            return f"models:/{model.model_id}"

    def delete(self) -> None:
        with self._failures():
            experiment = self.client.get_experiment_by_name(self._ledger.name)
            if experiment and self._owns(experiment):
                # A deleted experiment keeps its name and cannot be renamed, so rename it first.
                if experiment.lifecycle_stage != "active":
                    self.client.restore_experiment(experiment.experiment_id)
                name = f"deleted {self._ledger.setup['id']} {experiment.experiment_id}"
                self.client.rename_experiment(experiment.experiment_id, name)
                self.client.delete_experiment(experiment.experiment_id)
        remove(self._artifacts)

    @property
    def _artifacts(self) -> Path:
        return self._ledger.store.artifacts / self._ledger.study_folder.name

    def _open_experiment(self) -> str:
        name = self._ledger.name
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            served = self._url is not None and self._url.startswith(("http", "databricks"))
            tags = {
                "ltlab.id": self._ledger.setup["id"],
                "mlflow.experimentKind": "custom_model_development",
            }
            return self.client.create_experiment(
                name, None if served else self._artifacts.as_uri(), tags
            )
        if experiment.lifecycle_stage != "active":
            self.client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def _owns(self, experiment: Any) -> bool:
        return experiment.tags.get("ltlab.id") == self._ledger.setup["id"]

    def _search(self, query: str) -> list[Any]:
        runs, token = [], None
        while True:
            page = self.client.search_runs([self.experiment_id], query, page_token=token)
            runs += page
            if not (token := page.token):
                return runs

    def _is_logged(self, trial: Trial) -> bool:
        run = self._runs.get(str(trial.number))
        return run is not None and (run.run_id, run.status) == (trial.run_id, trial.status.upper())

    def _run(self, which: str, name: str, started: float) -> str:
        if which not in self._runs:
            tags = {"ltlab.trial": which, "ltlab.round": str(self._ledger.round)}
            run = self.client.create_run(self.experiment_id, int(started * 1000), tags, name[:250])
            self._runs[which] = run.info
        return self._runs[which].run_id

    def _log(
        self, run_id: str, metrics: list[Any], params: Mapping[str, Any], tags: Mapping[str, Any]
    ) -> None:
        self.client.log_batch(
            run_id,
            metrics,
            [Param(key, _text(value)) for key, value in params.items()],
            [RunTag(key, str(value)) for key, value in tags.items() if value is not None],
            synchronous=True,
        )

    def _upload(self, folder: Path, address: str) -> None:
        # The client's own calls remember a run's address, which goes stale when a store is copied.
        get_artifact_repository(address, self.client.tracking_uri).log_artifacts(str(folder))

    def _failures(self) -> Any:
        return reporting_failures("MLflow", self._url or self._ledger.store.root)


def local_client(store: Store) -> Any:
    def connect(url: str) -> Any:
        client = mlflow.MlflowClient(url)
        client.get_experiment_by_name("Default")  # The first call is what creates the tables.
        return client

    def upgrade(url: str) -> None:
        command = [sys.executable, "-m", "mlflow", "db", "upgrade", url]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise LtlabError(
                f"MLflow {mlflow.__version__} cannot migrate {store.mlflow_database}; a newer one "
                f"may have written it. {done.stderr.strip().splitlines()[-1]}"
            )

    return opened_safely(store, "mlflow", connect, upgrade)


def _params(trial: Trial) -> dict[str, Any]:
    """The strategy's parameters also go by their bare names, so that strategies plot together."""
    prefix = f"{trial.strategy}."
    shared = {
        key.removeprefix(prefix): value
        for key, value in trial.params.items()
        if key.startswith(prefix) and trial.uses_grouping
    }
    return shared | {"strategy": trial.strategy, "learner": trial.learner} | trial.params


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _curves(metrics: Mapping[str, float], stamp: int) -> list[Any]:
    """RMSE by popularity as a stepped metric. A step is the most ratings in its bucket."""
    return [
        Metric("rmse_by_popularity", value, stamp, int(key.split(".")[1].split("-")[1]))
        for key, value in metrics.items()
        if key.startswith("bucket.") and key.endswith(".rmse")
    ]


def _write_summary(metrics: Mapping[str, float], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["items", *MEASURES])
        for name, values in by_popularity(metrics).items():
            writer.writerow([name, *(round(value, 5) for value in values)])
