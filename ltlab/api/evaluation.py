"""Scoring one candidate, without storing anything."""

from collections.abc import Iterable, Mapping
from typing import Any

from ltlab.api.data import Data
from ltlab.engine.assignments import check_settings
from ltlab.engine.candidate import Candidate
from ltlab.errors import LtlabError
from ltlab.machine import job_count
from ltlab.plugin import Component, Registry, Strategy
from ltlab.settings.checking import checked
from ltlab.settings.scoring import Scoring
from ltlab.study.reading import load_checked
from ltlab.tasks.evaluator import Evaluator
from ltlab.tasks.lookup import asked_task
from ltlab.tasks.task import Evaluation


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
    """Cross-validate one candidate, or score it on `test=`, beside the baseline.

    `set` fixes parameters, such as `{"ct.alpha": 30}`. `components` adds classes that are not
    installed as a plugin. `flags` are those of the command, such as `folds=5` or `split="time"`.
    """
    registry, jobs = Registry(components), job_count(jobs)
    scoring_keys = [key for key in flags if key in Scoring.model_fields and key != "holdout"]
    scoring = checked(Scoring, {key: flags.pop(key) for key in scoring_keys})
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
    evaluation.baseline = evaluator.evaluate(task.baseline(registry, settings), splits, jobs)
    return evaluation
