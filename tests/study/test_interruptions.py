"""Real processes, really killed."""

import multiprocessing
import os
import random
import resource
import signal
import sys
import time

import psutil
import pytest

import ltlab
from ltlab.store import Store
from study.checks import assert_logs_agree
from study.child import run_command

TRIALS = 36


@pytest.fixture(scope="module")
def start(small_file):
    """Starts the command line in a new process, forked from one that has done the imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["ltlab.api.running", "ltlab.study.runner", "mlflow.store.tracking.sqlalchemy_store"]
    )

    def start_study(store, name="study", trials=TRIALS, file_limit=None):
        arguments = ["study", "resume", name]
        if not Store(store).has(name):
            arguments = ["study", "create", name, "--data", small_file, "--folds", 2, "--no-report"]
            arguments += ["--strategy", "ct,ac", "--learner", "linear", "--set", "ct.clusters=1"]
            arguments += ["--trials", trials]
        arguments += ["--jobs", 1, "--store", store]
        process = context.Process(target=run_command, args=(list(map(str, arguments)), file_limit))
        process.start()
        return process

    return start_study


@pytest.fixture(scope="module")
def unbroken(start, store):
    start(store, "unbroken").join()
    return ltlab.open_study("unbroken", store)


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition() and process.is_alive():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stored_trials(store):
    return sum(1 for _ in store.glob("studies/*/round-1/trials/[0-9]*.json"))


def assert_same(study, unbroken):
    assert study.status == "finished"
    for one in ("key", "score"):
        assert [getattr(trial, one) for trial in study.record.trials()] == [
            getattr(trial, one) for trial in unbroken.record.trials()
        ]
    assert study.record.state.outcome == unbroken.record.state.outcome
    assert_logs_agree(study)


def test_twenty_kills_lose_and_repeat_nothing(start, unbroken, tmp_path):
    chance, ended, workers = random.Random(0), {}, []
    # While the databases are made, all through the search, and while the study concludes.
    moments = [0, 0, *sorted(chance.sample(range(1, TRIALS), 15)), TRIALS, TRIALS, TRIALS]
    for place, count in enumerate(moments):
        process = start(tmp_path)
        wait_for(
            lambda count=count: Store(tmp_path).has("study") and stored_trials(tmp_path) >= count,
            process,
        )
        time.sleep(chance.uniform(0, 0.08 if 0 < count < TRIALS else 1.0))
        if process.is_alive():
            workers += psutil.Process(process.pid).children()
            os.kill(process.pid, signal.SIGINT if place % 4 == 3 else signal.SIGKILL)
        process.join()
        for trial in Store(tmp_path).record("study").trials():
            assert ended.setdefault(trial.number, trial.ended) == trial.ended
    start(tmp_path).join()
    assert_same(ltlab.open_study("study", tmp_path), unbroken)
    assert all(one.status() == "zombie" for one in psutil.wait_procs(workers, timeout=5)[1])


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_stops_the_study_and_resume_finishes_it(start, unbroken, tmp_path):
    """Writes beyond a process's file size limit fail part-way, as they do on a full disk."""
    for limit in (2_000, 300_000):
        process = start(tmp_path, file_limit=limit)
        process.join()
        assert process.exitcode == 2
    process = start(tmp_path)
    wait_for(lambda: stored_trials(tmp_path) > 2, process)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
    process.join()
    assert process.exitcode == 2 and stored_trials(tmp_path) < TRIALS
    start(tmp_path).join()
    assert_same(ltlab.open_study("study", tmp_path), unbroken)


def test_two_studies_start_at_once_and_a_second_process_on_one_is_told(start, tmp_path, cli):
    processes = [start(tmp_path, name, trials=3) for name in ("one", "two")]
    wait_for(lambda: Store(tmp_path).has("one"), processes[0])
    second = cli("study", "resume", "one", "--store", tmp_path)
    for process in processes:
        process.join()
    assert (second.code, second.err) == (2, "Error: Another process is running study 'one'.\n")
    for name in ("one", "two"):
        assert_logs_agree(ltlab.open_study(name, tmp_path))
