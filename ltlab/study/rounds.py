"""Starting a round, or reopening one. Everything is checked before anything is stored."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from ltlab.contract.component import Component
from ltlab.data import Ratings, summary_lines
from ltlab.engine.assignments import check_value
from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError, unknown
from ltlab.machine import versions
from ltlab.search.planner import Planner
from ltlab.search.warm_start import update_budget, warm_start
from ltlab.settings.data import DataOptions
from ltlab.settings.study import MOST_TRIALS, PATHS, StudyConfig
from ltlab.store import Origin, Record, Store
from ltlab.store.plan import Plan
from ltlab.store.record import start_record
from ltlab.store.setup import DataFacts, Servers, Setup, State
from ltlab.study.reading import load_checked, read_update
from ltlab.tasks.evaluator import Evaluator
from ltlab.tasks.lookup import asked_task


@dataclass(frozen=True)
class Draft:
    """A round that is planned and not yet stored."""

    config: StudyConfig
    evaluator: Evaluator
    plan: Plan
    budget: int
    packages: set[str]
    study_id: str
    descriptions: dict[str, str]

    def store(self, store: Store, name: str, servers: Servers) -> Record:
        """Write the round into the store. Call it inside `store.claim(name)`."""
        splits = self.evaluator.splits
        data = splits.data
        sizes = len(data), len(data.user_catalogue), len(data.item_catalogue)
        setup = Setup(
            name=name,
            id=self.study_id,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            config=self.config.storable(),
            protocol=splits.protocol,
            servers=servers.redacted(),
            data=DataFacts(
                splits.fingerprint, *sizes, data.origin, summary_lines(data, sample=False)
            ),
            fold_ratings=splits.fold_ratings,
            tail_limit=splits.popularity.tail_limit,
            versions=versions(sorted(self.packages)),
            first_budget=self.budget,
            descriptions=self.descriptions,
        )
        with store.adding_round(name) as folder:
            start_record(folder, setup, self.plan, State(self.budget), data)
        return store.record(name)


def first_round(config: StudyConfig, registry: Registry) -> Draft:
    """Read the data and plan a new study."""
    # The data decides the task, but a misspelt name need not wait for it to be read.
    for key, value in config.set.items():
        check_value(registry, key, value)
    task = asked_task(config, config.learner or [], registry)
    config = config.model_copy(update={"task": task})
    return draft_round(
        config, load_checked(config.data, config.data_options, config.task), registry
    )


def next_round(
    earlier: Record, settings: dict[str, Any], registry: Registry, replacing: bool
) -> Draft:
    """Plan an update on new data. It keeps the study's settings, but none of its files."""
    if refused := settings.keys() - {"data", "trials", *DataOptions.model_fields}:
        key = min(refused)
        raise LtlabError(f"An update keeps the study's settings, so it does not take {key!r}.")
    kept = earlier.config.model_dump(exclude={*PATHS, "trials"})
    return draft_round(*read_update(kept, settings, earlier.data(), replacing), registry, earlier)


def reopen(record: Record, registry: Registry, trials: int | None) -> Evaluator | None:
    """Mark a stored round as unfinished, with `trials` as its budget, and give its evaluator.

    Returns None, and changes nothing, if the round has no trials left to run.
    """
    state, plan = record.state, record.plan
    spent = sum(trial.origin != Origin.SELECTION for trial in record.trials())
    if trials is not None and not max(spent, 1) <= trials <= MOST_TRIALS:
        raise LtlabError(
            f"--trials is the study's total, so it must be from {max(spent, 1)} to {MOST_TRIALS:,}."
        )
    budget = plan.capped(trials or state.budget)
    if state.finished and budget == state.budget and not state.timed_out:
        return None
    for key in ("strategy", "learner"):  # A missing plugin must not cost the study its outcome.
        for name in getattr(plan.space[key], "values", ()):
            registry.find(Component, name)
    evaluator = Evaluator.of(record.data(), record.config, registry, record.setup.protocol)
    record.update_state(budget=budget, finished=False, outcome=None, timed_out=False)
    return evaluator


def draft_round(
    config: StudyConfig, data: Ratings, registry: Registry, earlier: Record | None = None
) -> Draft:
    """Plan a round on data that has been read. An update passes the `earlier` round."""
    config, evaluator = _with_defaults(config, Evaluator.of(data, config, registry))
    task, splits = evaluator.task, evaluator.splits
    planner = Planner(config, registry, task, task.fixed(splits))
    plan = planner.plan(splits.profile)
    _ = splits.holdout  # One that cannot be made stops the study now, not at its end.
    if earlier:
        budget = config.trials or update_budget(earlier)
        plan = warm_start(plan, earlier, budget, registry)
    elif plan.sampler == "grid":
        budget = plan.capped(config.trials or plan.default_budget)
    else:
        budget = config.trials or task.default_trials(splits) or plan.default_budget
    packages = {registry.packages.get(owner.name, "ltlab") for owner in planner.owners}
    packages |= {name for owner in planner.owners for name in getattr(owner, "libraries", ())}
    study_id = earlier.setup.id if earlier else uuid4().hex
    descriptions = {owner.name: owner.description() for owner in planner.owners}
    return Draft(config, evaluator, plan, budget, packages, study_id, descriptions)


def _with_defaults(config: StudyConfig, evaluator: Evaluator) -> tuple[StudyConfig, Evaluator]:
    """Fill in the settings that the user left to the task, in both the study and its evaluator."""
    task = evaluator.task
    if (rule := config.rule or task.measures.rules[0]) not in task.measures.rules:
        raise unknown(f"{task.name} rule", rule, task.measures.rules)
    defaults = task.study_defaults(evaluator.splits)
    unset = {key: value for key, value in defaults.items() if getattr(config, key) is None}
    scoring = task.scoring.model_copy(update=unset)
    config = config.model_copy(update=dict(scoring) | {"rule": rule})
    return config, replace(evaluator, task=type(task)(scoring))
