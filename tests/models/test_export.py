"""An export that succeeds loads, and answers as the study's model does."""

import json
import sys
import zipfile
from importlib import invalidate_caches

import mlflow
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ltlab
from ltlab.model import card
from ltlab.plugin import Grouping, Strategy
from ltlab_learners.linear import Linear
from synthetic_logs import synthetic_log

PAIRS = pd.DataFrame({"user": ["u1", "u2", "new"], "item": ["i5", "new", "i9"]})
PLUGIN = """
import numpy as np
from shop_helpers import LEVEL
from ltlab.plugin import Learner, hookimpl
from ltlab_learners.linear import Linear, LinearModel

class Flat:
    def predict(self, pairs):
        return np.full(len(pairs), LEVEL)

class Plain(Learner):
    "It offers no state."
    name = "plain"
    def fit(self, fold, grouping):
        return Flat()

class Raised(LinearModel):
    def predict(self, pairs):
        return super().predict(pairs) + 0.1

class Heir(Linear):
    "It inherits a state that gives another model back."
    name = "heir"
    searched_by_default = False
    def fit(self, fold, grouping):
        return Raised(**vars(super().fit(fold, grouping)))

@hookimpl
def register_learners():
    return [Plain, Heir]
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """A package `shop` as an editable install leaves it. Gives the folder of its records."""
    project, info = tmp_path / "project", tmp_path / "site" / "shop-1.0.dist-info"
    origin = {"url": project.as_uri(), "dir_info": {"editable": True}}
    for path, text in {
        project / "shop_plugin" / "__init__.py": PLUGIN,
        project / "shop_plugin" / ".env": "TOKEN=1",
        project / "shop_helpers.py": "LEVEL = 2.5",
        project / "notes.py": "",
        info / "METADATA": f"Name: shop\nVersion: 1.0\nRequires-Dist: ltlab @ {origin['url']}\n",
        info / "entry_points.txt": "[ltlab]\nshop = shop_plugin\n",
        info / "direct_url.json": json.dumps(origin),
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    for folder in (project, info.parent):
        monkeypatch.syspath_prepend(folder)
    yield info
    for module in ("shop_plugin", "shop_helpers"):
        sys.modules.pop(module, None)


def chosen(study, learner):
    return next(trial.number for trial in study.record.trials() if trial.learner == learner)


def contents(folder):
    """Every file's bytes, with wheels unpacked."""
    found = {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
    for path in folder.glob("wheels/*"):
        with zipfile.ZipFile(path) as wheel:
            found |= {f"{path.name}/{name}": wheel.read(name) for name in wheel.namelist()}
    return found


@pytest.fixture(scope="module")
def exported(finished_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    finished_study.export(folder, chosen(finished_study, "linear"))
    return folder, mlflow.pyfunc.load_model(str(folder))


def test_the_card_says_what_the_model_holds(finished_study, exported, tmp_path):
    finished_study.export(tmp_path, chosen(finished_study, "cf"))
    for folder, holds_ratings in ((exported[0], False), (tmp_path, True)):
        found = json.loads((folder / "model.json").read_text())
        assert (found["holds_histories"], found["holds_ratings"]) == (True, holds_ratings)
        assert ("their ratings" in (folder / "README.md").read_text()) == holds_ratings
        assert not (folder / "training").exists()


def test_records_give_predictions_or_lists(finished_study, exported):
    model, served = finished_study.model(chosen(finished_study, "linear")), exported[1]
    assert served.predict(PAIRS).equals(model.predict(PAIRS))
    records = [{"history": ["i5", "i9"]}, {"user": "u1"}, {"user": "guest", "history": "i9"}]
    lists = served.predict(pd.DataFrame([*records, records[1]]), {"top": 2, "tail": True})
    assert list(lists.user[::2]) == ["", "u1", "guest", "u1"]
    for record, asked in enumerate([records[0], records[1], {"history": ["i9"]}, records[1]]):
        expected = model.recommend(top=2, tail=True, **asked)
        assert list(lists.item[lists.record == record]) == list(expected.item)
    basket = served.predict(pd.DataFrame([{"user": "u1", "history": ["i9"]}]), {"exclude": "i1"})
    assert list(basket.item) == list(model.recommend("u1", history=["i9"], exclude=["i1"]).item)
    assert list(served.predict(pd.DataFrame({"item": ["i5"]})).similar) == list(
        model.similar("i5").similar
    )
    with pytest.raises(mlflow.MlflowException, match="separate requests"):
        served.predict(pd.DataFrame([{"user": "u1"}, {"user": "u1", "item": "i5"}]))


def test_a_newer_format_and_a_wrong_folder_are_refused(exported, monkeypatch, tmp_path):
    monkeypatch.setattr(card, "FORMAT", card.FORMAT - 1)
    with pytest.raises(ltlab.LtlabError, match="has format"):
        ltlab.load_model(exported[0])
    with pytest.raises(ltlab.LtlabError, match="not a model"):
        ltlab.load_model(tmp_path)


@pytest.mark.filterwarnings("ignore:'heir' is saved as its data")
def test_a_plugin_without_state_travels_with_its_data(plugin, quick_study, small_file, tmp_path):
    study = quick_study(data=small_file, learner="plain,heir", strategy="ei", trials=3)
    for learner in ("heir", "plain"):
        study.export(folder := tmp_path / learner, number := chosen(study, learner))
        assert card.Card.read(folder).refitted == ["predictions"]
        assert ltlab.load_model(folder).predict(PAIRS).equals(study.model(number).predict(PAIRS))

    files, wheel = contents(folder), "shop-1.0-py3-none-any.whl"
    packed = {name.partition("/")[2] for name in files if name.startswith(wheel)}
    assert {name for name in packed if "-info" not in name} == {
        "shop_helpers.py",
        "shop_plugin/__init__.py",
    }
    requirements = files["requirements.txt"].decode().splitlines()
    assert f"./wheels/{wheel}" in requirements
    assert not [line for line in requirements if line.startswith(("ltlab", "shop"))]
    for private in (tmp_path.parent, ltlab.__path__[0], sys.prefix + "/lib/python3."):
        assert not [name for name, content in files.items() if str(private).encode() in content]

    plugin.rename(plugin.with_name("uninstalled"))
    invalidate_caches()
    logged = contents(study.record.home.artifacts / study.record.study_folder.name)
    reopened = ltlab.open_study(study.name, study.record.home.root)
    for attempt in (
        lambda: reopened.export(tmp_path / "again", number),
        lambda: reopened.model(number),
        lambda: ltlab.load_model(folder),
    ):
        with pytest.raises(ltlab.LtlabError, match="not installed: shop"):
            attempt()
    assert not (tmp_path / "again").exists()
    assert contents(study.record.home.artifacts / study.record.study_folder.name) == logged


class Halves(Strategy):
    """Two groups."""

    name = "halves"

    def group(self, fold):
        return Grouping.from_labels(np.arange(fold.n_items) % 2)


def test_a_strategy_from_a_script_is_not_needed_to_load(quick_study, tmp_path):
    nested = {"bands.strategies": "halves,ei", "bands.cuts": "10"}
    study = quick_study(strategy="bands", set=nested, components=[Halves], trials=3)
    number = next(one.number for one in study.record.trials() if one.strategy == "bands")
    study.export(tmp_path, number)
    expected = study.model(number).predict(PAIRS)
    assert mlflow.pyfunc.load_model(str(tmp_path)).predict(PAIRS).equals(expected)


class Mine(Linear):
    """Not installed."""

    name = "mine"


def test_a_learner_from_a_script_is_refused(quick_study, tmp_path):
    study = quick_study(learner="mine", strategy="ei", components=[Mine], trials=2)
    with pytest.raises(ltlab.LtlabError, match=r"'mine'.*components="):
        study.export(tmp_path / "model", chosen(study, "mine"))
    assert not (tmp_path / "model").exists()


def test_a_ranking_study_ships_the_lists_that_it_made(quick_study, tmp_path):
    log = synthetic_log(3_000, 120, 100)
    study = quick_study(data=log, learner="itemknn", strategy="ei", trials=2, folds=2, seen="keep")
    study.export(tmp_path, number := chosen(study, "itemknn"))
    served, model = mlflow.pyfunc.load_model(str(tmp_path)), study.model(number)
    users = pd.DataFrame({"user": log.user_catalogue.ids[:20]})
    lists = served.predict(users)
    assert "prediction" not in lists
    assert list(lists.item) == list(model.recommend(users.user).item)
    assert_allclose(served.predict(lists[["user", "item"]]).prediction, lists.score, rtol=1e-5)
    had = zip(log.user_catalogue.ids[log.users], log.item_catalogue.ids[log.items], strict=True)
    assert set(had) & set(zip(lists.user, lists.item, strict=True))
