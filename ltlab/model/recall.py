"""Slow fits, kept so that the next command need not repeat them.

They are pickles, so they live in the user's own cache folder and never in a store, which may have
come from someone else.
"""

import hashlib
import inspect
import json
import os
import pickle
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from ltlab.data import fingerprint
from ltlab.machine import versions
from ltlab.model.predictor import Predictor
from ltlab.model.recipe import Recipe
from ltlab.plugin import Component, Registry
from ltlab.store.files import replacing

SLOW_SECONDS = 3.0
MODELS_KEPT = 5


def fit_or_recall(recipe: Recipe, registry: Registry) -> Predictor:
    if registry.extra:  # Classes from a script or a notebook can change without a trace.
        return recipe.fit(registry)
    folder = platformdirs.user_cache_path("ltlab") / "models"
    path = folder / f"{_key(recipe, registry)}.pickle"
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        return pickle.loads(path.read_bytes())
    started = time.perf_counter()
    predictor = recipe.fit(registry)
    if time.perf_counter() - started > SLOW_SECONDS:
        with suppress(OSError, pickle.PicklingError, AttributeError):  # The cache is optional.
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_bytes(pickle.dumps(predictor))
            for old in sorted(folder.glob("*.pickle"), key=os.path.getmtime)[:-MODELS_KEPT]:
                old.unlink()
    return predictor


def _key(recipe: Recipe, registry: Registry) -> str:
    """Changes with the data, the candidate, a library or any plugin's source."""
    classes: list[type] = [Component, *registry.all(Component)]
    folders = {Path(inspect.getfile(one)).parent for one in classes}
    edited = max(file.stat().st_mtime for folder in folders for file in folder.glob("*.py"))
    parts = [fingerprint(recipe.data), recipe.settings(), versions(), edited]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
