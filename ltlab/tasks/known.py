"""The tasks by name, and which of them the settings and the data ask for."""

from ltlab.data import Ratings
from ltlab.errors import unknown
from ltlab.settings.scoring import Scoring
from ltlab.store import Record
from ltlab.tasks.rating.task import RatingTask
from ltlab.tasks.task import Judge, Task

TASKS: dict[str, type[Task]] = {task.name: task for task in (RatingTask,)}


def task_of(scoring: Scoring, data: Ratings) -> Task:
    """The task, with `task` and `objective` filled in among its settings."""
    kind = TASKS[scoring.task or RatingTask.name]
    objectives = kind(scoring).measures.objectives
    if (objective := scoring.objective or objectives[0]) not in objectives:
        raise unknown(f"{kind.name} objective", objective, objectives)
    settings = {name: getattr(scoring, name) for name in Scoring.model_fields}
    return kind(Scoring(**settings | {"task": kind.name, "objective": objective}))


def judge_of(record: Record) -> Judge:
    return TASKS[str(record.config.task)].judge(record)
