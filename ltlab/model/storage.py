"""A model's folder.

model.json                    the card, with the format's number; written last
users.parquet, items.parquet  ids in code order, and the items' titles
predictions/, lists/          each part's state
training/                     the data, only if a part has no state
"""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow.parquet import ParquetFile

from ltlab.arrays import Floats
from ltlab.contract.component import Component
from ltlab.contract.rows import Pairs
from ltlab.contract.state import NoState, personal_data
from ltlab.data import Catalogue, open_snapshot, save_snapshot
from ltlab.engine.candidate import Candidate
from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError, warn
from ltlab.model.card import CARD, Card, require_packages
from ltlab.model.parts import Parts
from ltlab.model.predictor import Predictor
from ltlab.model.recipe import LISTS, PREDICTIONS, Recipe
from ltlab.model.state_files import read_state, write_state
from ltlab.store.files import read_json, remove

TRAINING = "training"
CHECKED_ANSWERS = 16


def save_model(model: Predictor, folder: Path) -> Card:
    """Fit a model that has its data, and write it into `folder`."""
    parts, recipe, registry = model.parts, model.parts.recipe, model.parts.registry
    parts.fit()
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"id": model.users.ids}).to_parquet(folder / "users.parquet")
    titles = {} if model.titles is None else {"title": model.titles}
    pd.DataFrame({"id": model.items.ids} | titles).to_parquet(folder / "items.parquet")

    refitted, held = [], set()
    for part in recipe.candidates:
        try:
            held |= _save_part(parts, part, folder / part)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # A stranger's state can fail in any way.
            if not isinstance(error, NoState):
                cause = (
                    "it answers differently" if isinstance(error, AssertionError) else repr(error)
                )
                name = recipe.candidates[part].learner
                warn(f"{name!r} is saved as its data, as its state does not restore it: {cause}.")
            remove(folder / part)
            refitted.append(part)
    if refitted:
        assert parts.data is not None
        # The origin names files on this machine.
        save_snapshot(replace(parts.data, origin={}, events=None), folder / TRAINING)
        held |= {"histories", "ratings"} if parts.data.explicit else {"histories"}

    names = recipe.component_names(registry) - registry.uninstalled
    libraries = {one for name in names for one in registry.find(Component, name).libraries}
    packages = sorted({registry.packages[name] for name in names} | {"ltlab", *libraries})
    card = Card(recipe, packages, refitted, "histories" in held, "ratings" in held)
    card.write(folder)
    return card


def load_model(folder: Path, registry: Registry) -> Predictor:
    """A saved model of any format. It runs no code from the folder, and then needs it no more."""
    if not (folder / CARD).exists():
        return _load_format_1(folder, registry)
    card = Card.read(folder)
    data = open_snapshot(folder / TRAINING) if card.refitted else None
    parts = Parts(card.recipe, registry, data)
    try:
        for part in card.recipe.candidates:
            if part in card.refitted:
                card.recipe.component_names(registry)
            else:
                parts.restore(part, read_state(folder / part))
        return Predictor(parts, _catalogue(folder, "users"), _catalogue(folder, "items"))
    except LtlabError:
        require_packages(card.packages)
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise LtlabError(f"The model in {folder} is incomplete or damaged: {error}") from error


def _save_part(parts: Parts, part: str, folder: Path) -> set[str]:
    """Write a part's state, check that it gives the same answers, and say what it holds."""
    write_state(state := parts.state(part), folder)
    restored = Parts(parts.recipe, parts.registry, None)
    restored.restore(part, read_state(folder))
    np.testing.assert_allclose(_answers(restored, part), _answers(parts, part), 1e-5, 1e-7)
    return set(personal_data(state))


def _answers(parts: Parts, part: str) -> Floats:
    def spread(count: int) -> np.ndarray:
        return np.linspace(0, count - 1, CHECKED_ANSWERS).astype(np.int32)

    if part == LISTS:
        return parts.recommender.scores(parts.histories[spread(len(parts.histories))])
    fold = parts.pipeline.fold
    pairs = Pairs(spread(len(fold.activity)), spread(len(fold.popularity)))
    return parts.pipeline.predict(pairs).values


def _catalogue(folder: Path, side: str) -> Catalogue:
    with ParquetFile(folder / f"{side}.parquet") as file:
        table = file.read(use_threads=False).to_pandas(use_threads=False).set_index("id")
    return Catalogue(table.index.rename(None), table if "title" in table else None)


def _load_format_1(folder: Path, registry: Registry) -> Predictor:
    """A model of release 0.1, which is ratings and a candidate to fit.

    `folder` is the exported one, or the one inside it that MLflow hands to its loader.
    """
    from ltlab.tasks.ranking.task import default_ranking  # Slow to import, and seldom needed.

    inner = folder if (folder / "recipe.json").exists() else folder / "data" / "recipe"
    if not (inner / "recipe.json").exists():
        raise LtlabError(f"{folder} is not a model that `ltlab study export` wrote.")
    stored, data = read_json(inner / "recipe.json"), open_snapshot(inner / "data")
    lists = default_ranking(registry, uses_times=data.times is not None)
    candidates = {PREDICTIONS: Candidate(**stored.pop("candidate")), LISTS: lists}
    return Predictor.of(data, Recipe(candidates, **stored), registry)
