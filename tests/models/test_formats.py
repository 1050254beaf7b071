"""Models that earlier releases saved. Never write an archive again: add one for a new format.

Format 1 is in the store that `tests/stores` opens.
"""

import json
import tarfile
from pathlib import Path

import mlflow
import pytest

import ltlab
from ltlab.model.card import FORMAT
from ltlab.plugin import Learner, Ranker
from models.make import PAIRS, Stateless, answers, built_in


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """Each model's folder, and what it answered when it was fitted."""
    found = {}
    for number in range(2, FORMAT + 1):
        root = tmp_path_factory.mktemp("kept")
        with tarfile.open(Path(__file__).with_name(f"format-{number}.tar.xz")) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(root)
        expected = json.loads((root / "expected.json").read_text())
        found |= {root / name: one for name, one in expected.items()}
    return found


@pytest.mark.parametrize("name", [*built_in(Learner), *built_in(Ranker), "stateless", "ranking"])
def test_it_answers_as_it_did(kept, name):
    folders = [folder for folder in kept if name in folder.name.split("-")]
    assert folders, "Add a model of it to the archive of the current format."
    for folder in folders:
        if "lightgbm" in folder.name and name != "lightgbm":
            continue  # Only a test of that name is skipped where the library cannot load.
        found = answers(ltlab.load_model(folder, components=[Stateless]))
        assert found["items"] == kept[folder]["items"]
        assert found["numbers"] == pytest.approx(kept[folder]["numbers"], rel=1e-4, abs=1e-6)


def test_mlflow_loads_it(kept):
    (folder, *_) = [one for one in kept if (one / "MLmodel").exists()]
    found = mlflow.pyfunc.load_model(str(folder)).predict(PAIRS)["prediction"].tolist()
    assert found == pytest.approx(kept[folder]["numbers"][: len(PAIRS)])
