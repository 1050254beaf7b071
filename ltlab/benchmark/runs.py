"""The studies that a benchmark is made of. All of them are checked before the first one starts."""

from dataclasses import dataclass

from ltlab.benchmark.code import code_digest
from ltlab.benchmark.methods import methods_of, stated_methods
from ltlab.benchmark.settings import BenchmarkSettings
from ltlab.data import Ratings, fingerprint, summary_lines
from ltlab.errors import LtlabError
from ltlab.hashing import digest
from ltlab.plugin import Registry
from ltlab.settings.checking import checked
from ltlab.settings.data import DataOptions
from ltlab.settings.study import StudyConfig
from ltlab.study.reading import load_checked
from ltlab.study.rounds import Draft, draft_round
from ltlab.tasks.lookup import TASKS, asked_task, task_of
from ltlab.tasks.measures import measures_of
from ltlab.wording import printable

LONGEST_NAME, LONGEST_PART = 80, 40


@dataclass(frozen=True)
class Run:
    """One method on one data set with one seed."""

    data: str
    seed: int
    method: str
    study: str
    """Its study's name, which ends in a digest of the data, the settings and the code."""
    config: StudyConfig
    ratings: Ratings

    def draft(self, registry: Registry) -> Draft:
        return draft_round(self.config, self.ratings, registry)


def plan_runs(name: str, settings: BenchmarkSettings, registry: Registry) -> list[Run]:
    """Read the data sets and list the studies to run: by data set, then seed, then method."""
    if not name.strip() or len(name) > LONGEST_NAME or not name.isprintable():
        raise LtlabError(f"A benchmark's name needs 1 to {LONGEST_NAME} printable characters.")
    shared, stated = settings.shared, stated_methods(settings, registry)
    learners = [*(shared.learner or []), *(one for part in stated for one in part.learner or [])]
    task = asked_task(shared, learners, registry)
    loaded = {
        label: load_checked(config.data, config.data_options, task)
        for label, config in settings.data.items()
    }
    task = task or _task_for(loaded, shared)
    methods = methods_of(settings, registry, TASKS[task])
    codes = [code_digest(method.owners, registry) for method in methods]
    common = {
        "task": task,
        # A method is tuned for the measure that it is judged by.
        "objective": shared.objective or measures_of(task).headline,
        "benchmark": name,
        "report": False,
    }

    runs = []
    seen: dict[tuple[str, str], str] = {}
    for label, ratings in loaded.items():
        content = fingerprint(ratings)
        if (
            twin := seen.setdefault((content, _settings_key(settings.data[label])), label)
        ) != label:
            raise LtlabError(f"{twin!r} and {label!r} are the same data set. Give it once.")
        for seed in settings.seeds:
            for method, code in zip(methods, codes, strict=True):
                values = dict(settings.data[label]) | common | method.settings | {"seed": seed}
                config = checked(StudyConfig, values)
                mark = digest(content, _settings_key(config), code).hex()[:8]
                used = "+".join(",".join(one or []) for one in (config.strategy, config.learner))
                parts = [printable(part)[-LONGEST_PART:] for part in (label, used)]
                study = "/".join([name, *parts, f"seed-{seed}", mark])
                runs.append(Run(label, seed, method.name, study, config, ratings))
    return runs


def check_runs(runs: list[Run], registry: Registry) -> list[str]:
    """Plan each method on each data set once. Returns how the data sets were read and split."""
    notes = {}
    for run in {(run.data, run.method): run for run in runs}.values():
        try:
            splits = run.draft(registry).evaluator.splits
            if splits.holdout is None:
                raise LtlabError("No row falls in the holdout. Raise --holdout.")
        except LtlabError as error:
            raise LtlabError(f"{run.method} on {run.data}: {error}") from None
        if run.data not in notes:
            notes[run.data] = [*summary_lines(run.ratings), splits.protocol.in_words()]
    return [line for lines in notes.values() for line in lines] + registry.problems


def _task_for(loaded: dict[str, Ratings], shared: StudyConfig) -> str:
    logs = [label for label, ratings in loaded.items() if not ratings.explicit]
    if 0 < len(logs) < len(loaded):
        raise LtlabError(
            f"{logs[0]!r} has no ratings, and another data set has. "
            "To rank on all of them, pass --task ranking."
        )
    return task_of(shared, next(iter(loaded.values()))).name


def _settings_key(config: StudyConfig) -> str:
    """The settings that decide which trials a study runs on its data. The budget is not one."""
    aside = {"data", "trials", *DataOptions.model_fields}
    values = config.storable().model_dump(exclude=aside, exclude_defaults=True)
    return repr({key: sorted(v.items()) if isinstance(v, dict) else v for key, v in values.items()})
