import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from ltlab.machine import ONE_THREAD, mlflow_environment

os.environ.update(ONE_THREAD | mlflow_environment())
for variable in ("LTLAB_STORE", "MLFLOW_TRACKING_URI", "LTLAB_OPTUNA_STORAGE", "LTLAB_MEMORY_GB"):
    os.environ.pop(variable, None)

import pandas as pd  # noqa: E402
import pytest  # noqa: E402

import ltlab  # noqa: E402
from ltlab.cli import main  # noqa: E402
from ltlab.data.demo import synthetic  # noqa: E402
from ltlab.plugin import Registry  # noqa: E402


def pytest_runtest_setup(item):
    if "lightgbm" in item.nodeid:
        try:
            import lightgbm  # noqa: F401
        except OSError:
            pytest.skip("LightGBM needs the system's OpenMP library")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def registry():
    return Registry()


@pytest.fixture(scope="session")
def small():
    """Few enough ratings for naive loops, with items that some folds never train on."""
    return synthetic(ratings=2_500, users=120, items=260, seed=1)


@pytest.fixture(scope="session")
def small_frame(small):
    return pd.DataFrame(
        {
            "user": small.user_catalogue.ids[small.users],
            "item": small.item_catalogue.ids[small.items],
            "rating": small.values,
            "time": small.times.astype(int),
        }
    )


@pytest.fixture(scope="session")
def small_file(small_frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "ratings.csv"
    small_frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds ml-100k and the other published data sets."""
    if not (folder := os.environ.get("LTLAB_TEST_DATA")):
        pytest.skip("LTLAB_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """One store for many tests, because creating MLflow's database takes seconds."""
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="session")
def finished_study(small, store):
    """Shared: read it, and copy the store before changing it."""
    settings = {"learner": "linear,cf", "trials": 24, "folds": 3, "top_n": 5, "jobs": 2}
    return ltlab.create_study("finished", small, store=store, **settings)


@pytest.fixture(scope="session")
def ranking_study(small, store):
    """Shared, as `finished_study` is."""
    settings = {"task": "ranking", "learner": "itemknn", "strategy": "ei,ct", "jobs": 1}
    grid = {"sampler": "grid", "search": {"ct.alpha": [5, 20], "lists.exponent": [0, 0.3]}}
    return ltlab.create_study("ranking", small, **grid, store=store, **settings)


@pytest.fixture
def quick_study(small, store, request):
    """Runs a small study in the shared store, named after the test."""

    def run(suffix="", data=small, **settings):
        usual = {"learner": "linear", "trials": 4, "folds": 3, "jobs": 1, "report": False}
        name = request.node.name + suffix
        return ltlab.create_study(name, data, **{"store": store} | usual | settings)

    return run


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command line in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ltlab", *map(str, arguments)])
        monkeypatch.setenv("COLUMNS", "80")
        with pytest.raises(SystemExit) as exit:
            main()
        return Finished(exit.value.code, *capsys.readouterr())

    return run
