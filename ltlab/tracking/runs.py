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
from pathlib import Path
from typing import Any

from ltlab.errors import LtlabError, reporting_failures
from ltlab.machine import mlflow_environment, versions
from ltlab.store import Record, Trial
from ltlab.store.files import remove
from ltlab.store.home import Home
from ltlab.store.outcome import Outcome
from ltlab.store.record import as_json
from ltlab.tasks.measures import Measures, measures_of
from ltlab.tracking.databases import opened_safely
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

    def __init__(self, record: Record, url: str | None) -> None:
        self._record, self._url = record, url
        self._runs: dict[str, Any] = {}
        self._measures = measures_of(record.config.task)
        self._versions = versions(record.setup.versions.keys() - {"python"})
        with self._failures():
            self.client = mlflow.MlflowClient(url) if url else local_client(record.home)

    def require_name(self) -> None:
        """The study's name must be free in MLflow, or already the study's own."""
        with self._failures():
            experiment = self.client.get_experiment_by_name(name := self._record.name)
        if experiment and not self._owns(experiment):
            raise LtlabError(f"MLflow already has another experiment named {name!r}.")

    def catch_up(self, trials: Sequence[Trial]) -> None:
        """Create or find the experiment, and log the trials that it lacks."""
        with self._failures():
            self.experiment_id = self._open_experiment()
            self.client.set_experiment_tag(self.experiment_id, *view_tag(self._record))
            runs = self._search(f"tags.`ltlab.round` = '{self._record.round}'")
        self._runs = {run.data.tags["ltlab.trial"]: run.info for run in runs}
        self._record.links.add({"experiment_id": self.experiment_id})
        for trial in trials:
            if not self._is_logged(trial):
                self.log_trial(trial)

    def log_trial(self, trial: Trial) -> str:
        """Log a trial that the record holds, and return its run's id."""
        record, stamp = self._record, int(trial.ended * 1000)
        tags = {
            "ltlab.origin": trial.origin,
            "ltlab.data": record.setup.data.fingerprint,
            "ltlab.seed": record.config.seed,
            "ltlab.protocol": json.dumps(as_json(record.setup.protocol)),
            "ltlab.split": record.setup.protocol.in_words(),
            "ltlab.task": record.config.task,
            "ltlab.versions": json.dumps(self._versions),
            "ltlab.error": trial.error and trial.error[:4000],
            "ltlab.reused": trial.reused,
        }
        metrics = [Metric(key, value, stamp, 0) for key, value in trial.metrics.items()]
        if trial.score is not None:
            metrics += [
                Metric("score", trial.score, stamp, 0),
                *_curves(trial, self._measures, stamp),
            ]
        with self._failures(), tempfile.TemporaryDirectory() as scratch:
            run_id = self._run(str(trial.number), f"{trial.number}: {trial.label}", trial.started)
            self._log(run_id, metrics, _params(trial), tags)
            if trial.score is not None:
                shutil.copyfile(record.results_path(trial), Path(scratch, "item_errors.parquet"))
                _write_summary(trial, self._measures, Path(scratch, "summary.csv"))
                self._upload(Path(scratch), self._runs[str(trial.number)].artifact_uri)
            self.client.set_terminated(run_id, trial.status.upper(), stamp)
        record.links.add({f"run.{trial.number}": run_id})
        return run_id

    def log_outcome(self, outcome: Outcome | None) -> None:
        """Tag the chosen runs, and give the summary run the selection and the holdout scores."""
        record, stamp = self._record, int(time.time() * 1000)
        with self._failures(), tempfile.TemporaryDirectory() as scratch:
            run_id = self._run("summary", "summary", time.time())
            for choice in CHOICES:
                for run in self._search(f"tags.`ltlab.{choice}` = 'true'"):
                    self.client.delete_tag(run.info.run_id, f"ltlab.{choice}")
                if outcome:
                    self.client.set_tag(
                        record.trial(getattr(outcome, choice)).run_id, f"ltlab.{choice}", "true"
                    )
            if outcome and outcome.holdout:
                metrics = [
                    Metric(f"holdout.{role}.{measure}", row.metrics[measure], stamp, 0)
                    for row in outcome.holdout.rows
                    for role in row.roles
                    for measure in (*self._measures.names, self._measures.in_tail)
                    if measure in row.metrics
                ]
                self._log(run_id, metrics, {}, {})
            for name, document in (
                ("selection", outcome and as_json(outcome)),
                ("study", as_json(record.setup)),
            ):
                Path(scratch, f"{name}.json").write_text(json.dumps(document, indent=2))
            self._upload(Path(scratch), self._runs["summary"].artifact_uri)
            self.client.set_terminated(run_id)
        record.links.add({"summary_run_id": run_id})

    def log_report(self, folder: Path) -> None:
        """The summary run has no score and so comes last; the experiment's note links to it."""
        experiment_id, run_id = map(
            self._record.mirror_ids().get, ("experiment_id", "summary_run_id")
        )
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
            experiment_id = self._record.mirror_ids()["experiment_id"]
            query = f"source_run_id = '{trial.run_id}'"
            found = self.client.search_logged_models([experiment_id], query)
            model = found[0] if found else None
            model = model or self.client.create_logged_model(experiment_id, "model", trial.run_id)
            self._upload(folder, model.artifact_location)
            self.client.finalize_logged_model(model.model_id, "READY")
            return f"models:/{model.model_id}"

    def delete(self) -> None:
        with self._failures():
            experiment = self.client.get_experiment_by_name(self._record.name)
            if experiment and self._owns(experiment):
                # A deleted experiment keeps its name and cannot be renamed, so rename it first.
                if experiment.lifecycle_stage != "active":
                    self.client.restore_experiment(experiment.experiment_id)
                name = f"deleted {self._record.setup.id} {experiment.experiment_id}"
                self.client.rename_experiment(experiment.experiment_id, name)
                self.client.delete_experiment(experiment.experiment_id)
        remove(self._artifacts)

    @property
    def _artifacts(self) -> Path:
        return self._record.home.artifacts / self._record.study_folder.name

    def _open_experiment(self) -> str:
        name = self._record.name
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            served = self._url is not None and self._url.startswith(("http", "databricks"))
            tags = {
                "ltlab.id": self._record.setup.id,
                "mlflow.experimentKind": "custom_model_development",
            }
            return self.client.create_experiment(
                name, None if served else self._artifacts.as_uri(), tags
            )
        if experiment.lifecycle_stage != "active":
            self.client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def _owns(self, experiment: Any) -> bool:
        return experiment.tags.get("ltlab.id") == self._record.setup.id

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
            tags = {"ltlab.trial": which, "ltlab.round": str(self._record.round)}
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
        return reporting_failures("MLflow", self._url or self._record.home.root)


def local_client(store: Home) -> Any:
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


def _curves(trial: Trial, measures: Measures, stamp: int) -> list[Any]:
    """A measure by popularity, as a stepped metric. A step is the most ratings in its bucket."""
    name = measures.by_popularity[0]
    return [
        Metric(f"{name}_by_popularity", value, stamp, int(key.split(".")[1].split("-")[1]))
        for key, value in trial.metrics.items()
        if key.startswith("bucket.") and key.endswith(f".{name}")
    ]


def _write_summary(trial: Trial, measures: Measures, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["items", *measures.by_popularity])
        for name, values in measures.table(trial.metrics).items():
            writer.writerow([name, *(round(value, 5) for value in values)])
