"""Looking at data, plugins and single candidates. Nothing here stores anything."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ltlab import data as datasets
from ltlab.contract.params import Parameters
from ltlab.data import Ratings
from ltlab.engine.assignments import check_settings
from ltlab.engine.candidate import Candidate
from ltlab.engine.lists import Lists
from ltlab.engine.registry import KINDS
from ltlab.errors import LtlabError
from ltlab.machine import job_count
from ltlab.plugin import Component, Features, Registry, Strategy
from ltlab.settings.checking import checked
from ltlab.settings.scoring import Scoring
from ltlab.study.reading import load_checked
from ltlab.tasks.evaluator import Evaluator
from ltlab.tasks.lookup import asked_task
from ltlab.tasks.task import Evaluation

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
    learner: str | None = None,
    set: Mapping[str, Any] | None = None,
    *,
    jobs: int | None = None,
    components: Iterable[type[Component]] = (),
    **flags: Any,
) -> Evaluation:
    """Cross-validate one candidate, or score it on `test=`, beside the task's yardstick.

    `set` fixes parameters, such as `{"ct.alpha": 30}`. `components` adds classes that are not
    installed as a plugin. `flags` are those of the command, such as `folds=5` or `split="time"`.
    """
    registry, jobs = Registry(components), job_count(jobs)
    scored = flags.keys() & Scoring.model_fields.keys() - {"holdout"}
    scoring = checked(Scoring, {key: flags.pop(key) for key in scored})
    asked = asked_task(scoring, [learner] if learner else [], registry)
    scoring = scoring.model_copy(update={"task": asked})
    ratings = load_checked(data, flags, scoring.task)
    evaluator = Evaluator.of(ratings, scoring, registry, searching=ratings.given_test is None)
    task, holdout = evaluator.task, evaluator.splits.holdout
    if not task.makes_lists and (scoring.top_n or scoring.seen == "keep"):
        raise LtlabError("--top-n and --seen are for lists, so here they need --task ranking.")
    learner = learner or task.default_learner
    used = [registry.find(Strategy, strategy), registry.find(task.kind, learner)]
    settings = task.fixed(evaluator.splits) | check_settings(registry, set or {}, used)
    candidate = Candidate.resolve(registry, strategy, learner, settings)
    splits = [holdout] if holdout else None
    evaluation = evaluator.evaluate(candidate, splits, jobs)
    evaluation.baseline = evaluator.evaluate(task.yardstick(registry, settings), splits, jobs)
    return evaluation


def plugins(components: Iterable[type[Component]] = ()) -> pd.DataFrame:
    """A row for each component, with its parameters. `attrs["problems"]` lists broken plugins."""
    registry = Registry(components)
    owners: list[type[Parameters]] = [one for kind in KINDS for one in registry.all(kind)]
    owners += [Features, Lists]
    table = pd.DataFrame(
        {
            "name": owner.name,
            "kind": getattr(owner, "kind", owner.name),
            "package": registry.packages.get(owner.name, "ltlab"),
            "description": owner.description(),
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
