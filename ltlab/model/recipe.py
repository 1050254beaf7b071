"""All that it takes to fit a model again, exactly. Saved models hold this, never a pickle."""

from dataclasses import asdict, dataclass
from pathlib import Path

from ltlab.data import Ratings, open_snapshot, save_snapshot
from ltlab.engine.candidate import Candidate
from ltlab.machine import one_thread
from ltlab.model.predictor import Predictor
from ltlab.plugin import Pipeline, Registry
from ltlab.splits import Training
from ltlab.store import Record, Trial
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
    def of(cls, record: Record, trial: Trial) -> "Recipe":
        data, config = record.data(), record.config
        candidate = Candidate(trial.strategy, trial.learner, trial.params)
        growth = len(data) / record.setup.fold_ratings
        return cls(data, candidate, config.seed, growth, record.setup.tail_limit)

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
        training = Training.on_all(self.data, self.seed, self.growth)
        fold, (strategy, learner, _) = self.candidate.prepare(training, registry)
        with one_thread():  # As in the study, and so that any machine gives the same model.
            pipeline = Pipeline.fit(fold, strategy, learner)
        return Predictor(pipeline, *training.catalogues, self.tail_limit)

    def settings(self) -> dict[str, object]:
        fields = {name: value for name, value in vars(self).items() if name != "data"}
        return fields | {"candidate": asdict(self.candidate)}
