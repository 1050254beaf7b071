"""Looking at data, plugins and single candidates. Nothing here stores anything."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ltlab import data as datasets
from ltlab.contract.params import Parameters
from ltlab.data import Ratings
from ltlab.engine.registry import KINDS
from ltlab.evaluation import Candidate, Evaluation, Experiment, Protocol, evaluate_candidate
from ltlab.evaluation.settings import check_settings, checked, load_checked
from ltlab.machine import job_count
from ltlab.plugin import Component, Features, Learner, Registry, Strategy

Data: TypeAlias = str | Path | pd.DataFrame | Ratings


def load(data: Data = "demo", **options: Any) -> Ratings:
    """Read and clean ratings. `options` are the data flags, such as `min_item_ratings=10`."""
    return load_checked(data, options)


def describe(data: Data = "demo", **options: Any) -> dict[str, Any]:
    """Counts, the popularity curve and the tail's shares."""
    return datasets.describe(load(data, **options))


def evaluate(
    data: Data = "demo",
    strategy: str = "ct",
    learner: str = "linear",
    set: Mapping[str, Any] | None = None,
    *,
    folds: int = 10,
    split: str = "kfold",
    seed: int = 0,
    tail: int | None = None,
    jobs: int | None = None,
    components: Iterable[type[Component]] = (),
    **options: Any,
) -> Evaluation:
    """Cross-validate one candidate, or score it on `test=`.

    `set` fixes parameters, such as `{"ct.alpha": 30}`. `components` adds strategy, learner or space
    classes that are not installed as a plugin.
    """
    registry, jobs = Registry(components), job_count(jobs)
    used = [registry.find(Strategy, strategy), registry.find(Learner, learner)]
    settings = check_settings(registry, set or {}, used)
    candidate = Candidate.resolve(registry, strategy, learner, settings)
    protocol = checked(Protocol, {"folds": folds, "split": split, "seed": seed})
    experiment = Experiment(load(data, **options), protocol, registry)
    return evaluate_candidate(experiment, candidate, jobs, tail)


def plugins(components: Iterable[type[Component]] = ()) -> pd.DataFrame:
    """A row for each component, with its parameters. `attrs["problems"]` lists broken plugins."""
    registry = Registry(components)
    owners: list[type[Parameters]] = [one for kind in KINDS for one in registry.all(kind)]
    owners.append(Features)
    table = pd.DataFrame(
        {
            "name": owner.name,
            "kind": getattr(owner, "kind", "features"),
            "package": registry.packages.get(owner.name, "ltlab"),
            "description": (owner.__doc__ or "").strip().split("\n")[0],
            "parameters": [
                {
                    "name": f"{owner.name}.{name}",
                    "default": None if field.is_required() else field.default,
                    "searched": owner.declaration(name).search is not None,
                    "description": field.description,
                }
                for name, field in owner.model_fields.items()
            ],
        }
        for owner in owners
    )
    table.attrs["problems"] = registry.problems
    return table
