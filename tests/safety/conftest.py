import os
import shutil

import pytest

import ltlab


@pytest.fixture(scope="session")
def template(small, small_frame, tmp_path_factory):
    """A store with two small studies, of which `shop` has two rounds."""
    root = tmp_path_factory.mktemp("template")
    settings = {"strategy": "ei,tc", "learner": "linear", "folds": 2, "jobs": 1, "report": False}
    shop = ltlab.create_study("shop", small, store=root, trials=2, **settings)
    shop.update(small_frame[100:], trials=2, jobs=1)
    ltlab.create_study("Other one", small, store=root, trials=2, **settings)
    return root


@pytest.fixture
def own_store(template, tmp_path):
    return shutil.copytree(template, tmp_path / "store")


@pytest.fixture(scope="session")
def bound():
    """The words that start a command which file permissions bind, as they do not bind root."""
    if os.geteuid() != 0:
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to give up its privileges")
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
