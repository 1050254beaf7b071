"""All that it takes to fit a model again, exactly. Saved models hold this, never a pickle."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd

from ltlab.data import Catalogue, Ratings, open_snapshot, save_snapshot
from ltlab.evaluation import Candidate
from ltlab.hashing import derive_seed
from ltlab.machine import one_thread
from ltlab.model.predictor import UNKNOWN, Predictor
from ltlab.plugin import Fold, Pipeline, Registry
from ltlab.store import Ledger, Trial
from ltlab.store.files import read_json, write_json


@dataclass(frozen=True)
class Recipe:
    data: Ratings
    candidate: Candidate
    seed: int
    growth: float
    """How many times a fold's training ratings `data` holds; alpha and tier bounds grow by it."""
    tail_limit: int

    @classmethod
    def of(cls, ledger: Ledger, trial: Trial) -> "Recipe":
        data, config = ledger.data(), ledger.config
        candidate = Candidate(trial.strategy, trial.learner, trial.params)
        growth = len(data) / ledger.setup["fold_ratings"]
        return cls(data, candidate, config["seed"], growth, ledger.setup["tail_limit"])

    @classmethod
    def open(cls, folder: Path) -> "Recipe":
        stored = read_json(folder / "recipe.json")
        stored["candidate"] = Candidate(**stored["candidate"])
        return cls(open_snapshot(folder / "data"), **stored)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        save_snapshot(self.data, folder / "data")
        write_json(folder / "recipe.json", self.settings())

    def fit(self, registry: Registry) -> Predictor:
        users, items = _widened(self.data.user_catalogue), _widened(self.data.item_catalogue)
        data = replace(self.data, user_catalogue=users, item_catalogue=items)
        strategy, learner, features = self.candidate.build(registry, self.growth)
        fold = Fold.of(data, slice(None), registry, derive_seed(self.seed, "all"))
        with one_thread():  # As in the study, and so that any machine gives the same model.
            pipeline = Pipeline.fit(replace(fold, features=features), strategy, learner)
        return Predictor(pipeline, users, items, self.tail_limit)

    def settings(self) -> dict[str, object]:
        fields = {name: value for name, value in vars(self).items() if name != "data"}
        return fields | {"candidate": asdict(self.candidate)}


def _widened(catalogue: Catalogue) -> Catalogue:
    """Add the ids that only the side table knows, and one for all unknown ids."""
    ids, table = catalogue.ids, catalogue.table
    described = ids[:0] if table is None else table.index.difference(ids)
    return Catalogue(ids.append([described, pd.Index([UNKNOWN], dtype=ids.dtype)]), table)
