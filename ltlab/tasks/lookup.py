"""The tasks by name, and which of them the settings and the data ask for."""

from collections.abc import Iterable

from ltlab.data import Ratings
from ltlab.engine.candidate import is_ranker
from ltlab.engine.registry import Registry
from ltlab.errors import unknown
from ltlab.settings.scoring import Scoring
from ltlab.store import Record
from ltlab.tasks.measures import measures_of
from ltlab.tasks.ranking.task import RankingTask
from ltlab.tasks.rating.task import RatingTask
from ltlab.tasks.task import Judge, Task

TASKS: dict[str, type[Task]] = {task.name: task for task in (RatingTask, RankingTask)}


def asked_task(scoring: Scoring, learners: Iterable[str], registry: Registry) -> str | None:
    """The task that the settings name or imply. None leaves it to the data."""
    ranks = scoring.objective in measures_of(RankingTask.name).objectives or any(
        is_ranker(registry, name) for name in learners
    )
    return scoring.task or (RankingTask.name if ranks else None)


def task_of(scoring: Scoring, data: Ratings) -> Task:
    """The task that the settings or the data call for, with `task` and `objective` filled in."""
    kind = TASKS[scoring.task or (RatingTask if data.explicit else RankingTask).name]
    kind(scoring).check(data)
    objectives = measures_of(kind.name).objectives
    if (objective := scoring.objective or objectives[0]) not in objectives:
        raise unknown(f"{kind.name} objective", objective, objectives)
    settings = {name: getattr(scoring, name) for name in Scoring.model_fields}
    return kind(Scoring(**settings | {"task": kind.name, "objective": objective}))


def judge_of(record: Record) -> Judge:
    return TASKS[str(record.config.task)].judge(record)
