"""What a reader finds in MLflow: names, the note, inputs, outputs and the model's snippet."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ltlab.store.trial import ranked
from ltlab.tracking.runs import NOTE
from study.checks import client_of


@pytest.fixture
def client(store):
    return client_of(store)


def test_the_choices_and_each_strategys_leader_show_by_name(finished_study, client):
    trials, experiment = finished_study.record.trials(), finished_study.summary()["experiment_id"]
    names = {run.info.run_id: run.info.run_name for run in client.search_runs([experiment])}
    note = client.get_experiment(experiment).tags[NOTE]
    assert "practical best" in names[finished_study.practical_best.run_id]
    for strategy in ("ei", "tc", "ct", "ac"):
        query, order = f"params.strategy = '{strategy}'", ["metrics.score"]
        found = client.search_runs([experiment], query, order_by=order)[0].info
        leader = next(one for one in ranked(trials) if f" {one.label}".startswith(f" {strategy} "))
        assert found.run_id == leader.run_id and f"best {strategy}" in found.run_name
        assert f"/runs/{found.run_id}" in note
    assert "`score` is per-item RMSE" in note and "the tail: the items with at most" in note


def test_extending_a_study_moves_the_marks_and_keeps_the_users_words(quick_study, client):
    study = quick_study(strategy="ct", trials=1)
    experiment, first = study.summary()["experiment_id"], study.best.run_id
    client.set_experiment_tag(
        experiment, NOTE, client.get_experiment(experiment).tags[NOTE] + "\nMine."
    )
    study.resume(trials=4, jobs=1)
    note = client.get_experiment(experiment).tags[NOTE]
    assert study.best.run_id != first and "practical" not in client.get_run(first).info.run_name
    assert note.endswith("Mine.") and note.count("`score` is") == 1
    assert f"practical best, best: trial {study.best.number}]" in note


def test_a_run_has_its_data_and_items_that_preview_and_pool(finished_study, client):
    trial = next(one for one in finished_study.record.trials() if one.strategy == "ct")
    run = client.get_run(trial.run_id)
    (dataset,) = run.inputs.dataset_inputs
    assert finished_study.summary()["data"]["fingerprint"].startswith(dataset.dataset.digest)
    assert run.data.metrics["alpha"] == trial.params["ct.alpha"]
    errors = pd.read_parquet(client.download_artifacts(trial.run_id, "item_errors.parquet"))
    tail = errors[errors.in_tail]
    assert np.average(tail.rmse**2, weights=tail.tested) ** 0.5 == pytest.approx(
        trial.metrics["tail.rmse"]
    )
    sample = pd.read_csv(client.download_artifacts(trial.run_id, "item_errors_sample.csv"))
    titles = finished_study.record.data().item_catalogue.table.title
    assert sample.title.tolist() == titles[sample.item].tolist()
    assert sample.ratings.is_monotonic_decreasing and len(sample) == len(errors)


def test_the_model_is_its_runs_output_and_its_snippet_runs(finished_study, client, tmp_path):
    chosen = finished_study.practical_best
    (output,) = client.get_run(chosen.run_id).outputs.model_outputs
    model = client.get_logged_model(output.model_id)
    assert model.name == f"finished-trial-{chosen.number}"
    snippet = re.fullmatch(r"```python\n(.*)```", model.tags[NOTE], re.S)[1]
    snippet += f"mlflow.pyfunc.load_model('runs:/{chosen.run_id}/{model.name}')"
    done = subprocess.run(
        [sys.executable, "-c", snippet], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert "a user id" in done.stdout
