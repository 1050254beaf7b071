"""Keeping MLflow in step with a study: an experiment, a run for each trial, and a summary run.

Every write can be repeated, and the last one of a step marks it as done. So whatever was cut
short, lost or deleted is logged again by the next `catch_up`.
"""

import hashlib
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ltlab.drafts import copy_files, draft_folder
from ltlab.errors import LtlabError
from ltlab.secrets import redact, without_credentials
from ltlab.store import Record, Trial
from ltlab.store.outcome import Outcome
from ltlab.store.setup import Servers
from ltlab.study.answer import Answer
from ltlab.tracking.client import Client
from ltlab.tracking.contents import (
    CHOICES,
    Contents,
    dataset_of,
    marks_of,
    model_name,
    run_name,
    summary_contents,
    trial_contents,
)
from ltlab.tracking.library import mlflow
from ltlab.tracking.note import model_note, note_of
from ltlab.tracking.view import view_tag

NOTE = "mlflow.note.content"
SUMMARY = "summary"
PAGE_WITHOUT_USERS = "report-without-users.html"
"""A report whose page shows users also has this copy without them. No other file shows any."""
WriteModel = Callable[[Record, Trial, Path], bool]
"""Saves a trial's model in an empty folder, or returns False."""


class Tracker:
    """The experiment of the study whose latest round is `record`."""

    def __init__(self, record: Record, servers: Servers, write_model: WriteModel) -> None:
        self._record, self._write_model = record, write_model
        self._may_upload = servers.upload_model
        self._client = Client(record.home, servers.tracking)
        self._api = self._client.api
        self._runs: dict[tuple[str, str], Any] = {}

    def close(self) -> None:
        self._client.close()

    def require_name(self) -> None:
        name = self._record.name
        if not self._found() and self._api.get_experiment_by_name(name):
            raise LtlabError(f"MLflow already has another experiment named {name!r}.")

    def catch_up(self, rounds: Sequence[Record]) -> None:
        self._open_experiment()
        self._read_runs()
        for record in rounds:
            key, view = view_tag(record)
            if self._experiment.tags.get(key) != view:
                self._api.set_experiment_tag(self._id, key, view)
            _link(record, experiment_id=self._id)
            for trial in record.trials():
                if not self._holds(record, trial):
                    self.add(record, trial)
            if record.outcome or record.state.finished:
                self._catch_up_summary(record)
            if record.outcome:
                self._catch_up_model(record, record.trial(record.outcome.practical_best))
                self._name_runs(record, record.outcome)
        if concluded := [record for record in rounds if record.outcome]:
            self._tag_choices(concluded[-1])
            self._write_note(concluded[-1])

    def add(self, record: Record, trial: Trial) -> str:
        """Log a trial, and return its run's id."""
        run = self._run(record, str(trial.number), run_name(trial), trial.started).info
        self._write(run, trial_contents(record, trial, self._with_users), trial.ended)
        entities = mlflow.entities
        context = [entities.InputTag("mlflow.data.context", "training")]
        dataset = entities.DatasetInput(entities.Dataset(**dataset_of(record)), context)
        self._api.log_inputs(run.run_id, [dataset])
        self._api.set_terminated(run.run_id, trial.status.upper(), int(trial.ended * 1000))
        record.links.add({f"run.{trial.number}": run.run_id})
        return run.run_id

    def add_model(self, record: Record, trial: Trial, folder: Path) -> str | None:
        """Attach a saved model to the trial's run, and return its URI; None if it may not go."""
        if not self._with_users:
            return None
        run_id = self._runs[str(record.round), str(trial.number)].info.run_id
        name = model_name(record, trial)
        model = self._model_of(record, trial, run_id) or self._api.create_logged_model(
            self._id, name, run_id, params={"candidate": trial.label}
        )
        if not _is_whole(model):  # One that is may be registered and in use.
            self._client.upload(folder, model.artifact_location)
            self._describe(model)
            outputs = self._api.get_run(run_id).outputs
            if not (
                outputs and any(one.model_id == model.model_id for one in outputs.model_outputs)
            ):
                self._api.log_outputs(
                    run_id, [mlflow.entities.LoggedModelOutput(model.model_id, 0)]
                )
            self._api.finalize_logged_model(model.model_id, "READY")
        return f"models:/{model.model_id}"

    @property
    def _id(self) -> str:
        return self._experiment.experiment_id

    @property
    def _with_users(self) -> bool:
        """Whether files about individual users may be logged: unasked, only within the store."""
        own = self._record.home.artifacts.as_uri() + "/"
        return self._may_upload or self._experiment.artifact_location.startswith(own)

    def _found(self) -> Any:
        """By the study's id, since an experiment can be renamed and its number used again."""
        found = self._client.experiments(f"tags.`ltlab.id` = '{self._record.setup.id}'")
        linked = self._record.mirror_ids().get("experiment_id")
        return min(found, key=lambda one: one.experiment_id != linked, default=None)

    def _open_experiment(self) -> None:
        record = self._record
        if experiment := self._found():
            if experiment.lifecycle_stage != "active":
                self._api.restore_experiment(experiment.experiment_id)
        else:
            name, identity = record.name, record.setup.id
            if self._api.get_experiment_by_name(name):  # It was taken while ours was lost.
                name = f"{name} ({identity[:8]})"
            tags = {"ltlab.id": identity, "mlflow.experimentKind": "custom_model_development"}
            own = record.home.artifacts / record.study_folder.name
            location = None if self._client.is_served else own.as_uri()
            experiment = self._api.get_experiment(self._api.create_experiment(name, location, tags))
        self._experiment = experiment

    def _read_runs(self) -> None:
        self._runs = {}
        runs = [run for run in self._client.runs(self._id) if "ltlab.trial" in run.data.tags]
        # A request that was answered too late may have made a second run for a trial.
        for run in sorted(runs, key=lambda run: run.info.status == "RUNNING"):
            key = run.data.tags.get("ltlab.round", "1"), run.data.tags["ltlab.trial"]
            is_kept, is_active = key not in self._runs, run.info.lifecycle_stage == "active"
            if is_kept != is_active:
                (self._api.restore_run if is_kept else self._api.delete_run)(run.info.run_id)
            self._runs.setdefault(key, run)

    def _holds(self, record: Record, trial: Trial) -> bool:
        if not (run := self._runs.get((str(record.round), str(trial.number)))):
            return False
        if (run.info.run_id, run.info.status) != (trial.run_id, trial.status.upper()):
            return False
        return trial.score is None or not _is_lost(run.info.artifact_uri)

    def _catch_up_summary(self, record: Record) -> None:
        run = self._run(record, SUMMARY, SUMMARY, time.time())
        contents = summary_contents(record)
        done = {} if _is_lost(run.info.artifact_uri) else run.data.tags
        if done.get("ltlab.outcome") != (digest := _digest(repr(contents).encode())):
            self._write(run.info, contents, time.time())
            self._api.set_terminated(run.info.run_id)
            self._api.set_tag(run.info.run_id, "ltlab.outcome", digest)
        _link(record, summary_run_id=run.info.run_id)
        if (page := record.report_page).exists():
            digest = _digest(page.read_bytes())
            if done.get("ltlab.report") != digest:
                self._add_report(record, run.info)
                self._api.set_tag(run.info.run_id, "ltlab.report", digest)

    def _add_report(self, record: Record, run: Any) -> None:
        with draft_folder(self._record.home.root) as folder:
            copy_files(record.report_page.parent, folder)
            if (anonymous := folder / PAGE_WITHOUT_USERS).exists():
                if not self._with_users:
                    shutil.copyfile(anonymous, folder / record.report_page.name)
                anonymous.unlink()
            self._client.upload(folder, run.artifact_uri)

    def _catch_up_model(self, record: Record, trial: Trial) -> None:
        model, uri = self._model_of(record, trial, trial.run_id), None
        if model and _is_whole(model):
            uri = f"models:/{model.model_id}"
            self._describe(model)
        elif self._with_users:
            with draft_folder(self._record.home.root) as folder:
                if self._write_model(record, trial, folder):
                    uri = self.add_model(record, trial, folder)
        _link(record, model_uri=uri)

    def _model_of(self, record: Record, trial: Trial, run_id: str | None) -> Any:
        names = model_name(record, trial), "model"  # The second is format 1's.
        models = self._client.models(self._id)
        return next((m for m in models if m.source_run_id == run_id and m.name in names), None)

    def _describe(self, model: Any) -> None:
        """Written again after a move, as it holds the store's address."""
        address = redact(without_credentials(self._api.tracking_uri))
        if model.tags.get(NOTE) != (note := model_note(address, model.model_id)):
            self._api.set_logged_model_tags(model.model_id, {NOTE: note})

    def _name_runs(self, record: Record, outcome: Outcome) -> None:
        """A name that the user gave a run in MLflow stays."""
        marks = marks_of(trials := record.trials(), outcome)
        for trial in trials:
            run = self._runs[str(record.round), str(trial.number)].info
            name = run_name(trial, marks.get(trial.number, ()))
            if run.run_name != name and run.run_name.startswith(f"{trial.number}: "):
                self._api.update_run(run.run_id, name=name)

    def _write_note(self, record: Record) -> None:
        answer, present = Answer.of(record), self._experiment.tags.get(NOTE, "")
        if answer and (note := note_of(answer, record.mirror_ids(), present)) != present:
            self._api.set_experiment_tag(self._id, NOTE, note)

    def _tag_choices(self, record: Record) -> None:
        for choice in CHOICES:
            tag, chosen = f"ltlab.{choice}", getattr(record.outcome, choice)
            for key, run in self._runs.items():
                if key != (str(record.round), str(chosen)):
                    if tag in run.data.tags:
                        self._api.delete_tag(run.info.run_id, tag)
                elif tag not in run.data.tags:
                    self._api.set_tag(run.info.run_id, tag, "true")

    def _run(self, record: Record, which: str, name: str, started: float) -> Any:
        if (key := (str(record.round), which)) not in self._runs:
            tags = {"ltlab.round": key[0], "ltlab.trial": which}
            self._runs[key] = self._api.create_run(self._id, int(started * 1000), tags, name)
        return self._runs[key]

    def _write(self, run: Any, contents: Contents, moment: float) -> None:
        entities, stamp = mlflow.entities, int(moment * 1000)
        self._api.log_batch(
            run.run_id,
            [entities.Metric(key, value, stamp, step) for key, value, step in contents.metrics],
            [entities.Param(key, _text(value)) for key, value in contents.params.items()],
            [entities.RunTag(k, str(v)) for k, v in contents.tags.items() if v is not None],
            synchronous=True,
        )
        with draft_folder(self._record.home.root) as folder:
            for name, source in contents.files.items():
                if isinstance(source, str):
                    (folder / name).write_bytes(source.encode())
                elif source.exists():
                    shutil.copyfile(source, folder / name)
            if contents.files:
                self._client.upload(folder, run.artifact_uri)


def _link(record: Record, **ids: str | None) -> None:
    known = record.mirror_ids()
    if changed := {key: value for key, value in ids.items() if known.get(key) != value}:
        record.links.add(changed)


def _is_whole(model: Any) -> bool:
    return model.status == "READY" and not _is_lost(model.artifact_location)


def _is_lost(address: str) -> bool:
    parts = urlsplit(address)
    return parts.scheme == "file" and not Path(url2pathname(parts.path)).exists()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
