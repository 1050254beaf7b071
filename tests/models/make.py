"""Write the models that later releases must load: `python tests/models/make.py`.

Run it once for each new format. Each built-in learner and ranker is in one of them.
"""

import json
import shutil
import tempfile
from itertools import cycle
from pathlib import Path

import pandas as pd

from ltlab.data.demo import synthetic
from ltlab.engine.candidate import Candidate
from ltlab.model import Predictor, Recipe, save_model
from ltlab.model.card import FORMAT
from ltlab.model.pyfunc import add_mlflow_files
from ltlab.plugin import Learner, Ranker, Registry

PAIRS = pd.DataFrame(
    {
        "user": ["u1", "u2", "u3", "u4", "new", "u1"],
        "item": ["i3", "i7", "i11", "new", "i4", "i20"],
        "time": [None, None, None, None, None, 1_600_000_000],
    }
)
SETTINGS = {
    "ct.alpha": 12,
    "ct.clusters": 2,
    "cf.centred": True,
    "bagging.trees": 2,
    "lightgbm.trees": 3,
    "bmf.sweeps": 10,
    "hybrid.folds": 2,
    "hybrid.trees": 5,
    "lists.history_days": 200,
}


class Stateless(Learner):
    """Stands for a plugin that is stored as its data."""

    name = "stateless"

    def fit(self, fold, grouping):
        return ItemMeans(fold.mean + fold.biases.item_bias)


class ItemMeans:
    def __init__(self, means):
        self.means = means

    def predict(self, pairs):
        return self.means[pairs.items]


def built_in(kind):
    """Other libraries' models are left out: they offer no state."""
    return [one.name for one in Registry().all(kind) if "ltlab_peers" not in one.__module__]


def answers(model):
    """A list of words and a list of numbers, from every kind of question."""
    tables = [
        model.predict(PAIRS),
        model.recommend(["u1", "new"], top=3),
        model.recommend(history=["i3", "i7"], top=3, tail=True),
        model.similar("i3", top=3),
    ]

    def cells(*names):
        return [cell for table in tables for name in names for cell in table.get(name, [])]

    return {"items": cells("item", "similar"), "numbers": cells("prediction", "score")}


def make(root):
    data, registry = synthetic(ratings=600, users=40, items=40, seed=5), Registry([Stateless])
    rankers, expected = built_in(Ranker), {}
    learners = [*built_in(Learner), "stateless", None]
    assert len(learners) >= len(rankers)
    for learner, ranker in zip(learners, cycle(rankers)):
        candidates = {
            part: Candidate.resolve(registry, "ct", name, SETTINGS)
            for part, name in {"predictions": learner, "lists": ranker}.items()
            if name
        }
        model = Predictor.of(data, Recipe(candidates, 0, 1.0, 12), registry)
        save_model(model, folder := root / f"{learner or 'ranking'}-{ranker}")
        expected[folder.name] = answers(model)
        if learner == "linear":
            add_mlflow_files(folder)
            shutil.rmtree(folder / "wheels")
    (root / "expected.json").write_text(json.dumps(expected))
    archive = Path(__file__).with_name(f"format-{FORMAT}")
    shutil.make_archive(str(archive), "xztar", root, owner="nobody", group="nogroup")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
