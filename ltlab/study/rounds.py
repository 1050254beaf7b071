"""Starting a round: everything is checked before anything is stored."""

from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from ltlab import data as datasets
from ltlab.data import DataOptions, Ratings
from ltlab.errors import LtlabError
from ltlab.evaluation import Buckets, Experiment
from ltlab.evaluation.settings import load_checked
from ltlab.machine import versions
from ltlab.plugin import Registry
from ltlab.search.plan import Plan, Planner
from ltlab.store import Ledger, Origin, Store
from ltlab.store.files import write_json
from ltlab.study.config import MOST_TRIALS, PATHS, StudyConfig
from ltlab.study.new_data import read_new
from ltlab.study.update import update_budget, warm_start
from ltlab.tracking.databases import Servers


class Round:
    """A checked plan and its data, ready to be stored."""

    def __init__(
        self,
        config: StudyConfig,
        registry: Registry,
        earlier: Ledger | None = None,
        data: Ratings | None = None,
    ) -> None:
        planner = Planner(config, registry)
        if data is None:
            data = load_checked(config.data, config.data_options)
        self.config, self.earlier = config, earlier
        self.experiment = Experiment(data, config.protocol, registry)
        self.plan = planner.plan(self.experiment.profile)
        self.budget = config.trials or self.plan.default_budget
        if earlier:
            self.budget = config.trials or update_budget(earlier)
            self.plan = warm_start(self.plan, earlier, self.budget, registry)
        elif self.plan.sampler == "grid":
            self.budget = min(self.budget, self.plan.default_budget)
        self.packages = {registry.packages.get(owner.name, "ltlab") for owner in planner.owners}

    @classmethod
    def after(
        cls, earlier: Ledger, settings: dict[str, Any], registry: Registry, replacing: bool
    ) -> "Round":
        """The next round, on new data. It keeps the study's settings, but none of its files."""
        for key in settings.keys() - {"data", "trials", *DataOptions.model_fields}:
            raise LtlabError(f"An update keeps the study's settings, so it does not take {key!r}.")
        kept = {
            key: value for key, value in earlier.config.items() if key not in (*PATHS, "trials")
        }
        config, data = read_new(kept, settings, earlier.data(), replacing)
        return cls(config, registry, earlier, data)

    def store(self, store: Store, name: str, servers: Servers) -> Ledger:
        """Call it inside `store.claim(name)`."""
        data = self.experiment.data
        setup = {
            "name": name,
            "id": self.earlier.setup["id"] if self.earlier else uuid4().hex,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "config": self.config.to_json(),
            "plan": self.plan.to_json(),
            "servers": servers.redacted(),
            "data": {
                "fingerprint": datasets.fingerprint(data),
                "ratings": len(data),
                "users": len(data.user_catalogue),
                "items": len(data.item_catalogue),
                "origin": data.origin,
                "notes": datasets.summary_lines(data),
            },
            "fold_ratings": self.experiment.fold_ratings,
            "tail_limit": Buckets.of(data.item_counts, self.config.tail).tail_limit,
            "versions": versions(sorted(self.packages)),
        }
        with store.adding_round(name) as draft:
            datasets.save_snapshot(data, draft / "data")
            write_json(draft / "setup.json", setup)
            write_json(
                draft / "state.json", {"budget": self.budget, "finished": False, "outcome": None}
            )
        return store.ledger(name)


def reopen(ledger: Ledger, registry: Registry, trials: int | None) -> Experiment | None:
    """Mark a stored round as unfinished, with `trials` as its budget. None if nothing is left."""
    state, plan = ledger.state, Plan.from_json(ledger.setup["plan"])
    spent = sum(trial.origin != Origin.SELECTION for trial in ledger.trials())
    if trials is not None and not max(spent, 1) <= trials <= MOST_TRIALS:
        raise LtlabError(
            f"--trials is the study's total, so it must be from {max(spent, 1)} to {MOST_TRIALS:,}."
        )
    budget = trials or state["budget"]
    if plan.sampler == "grid":
        budget = min(budget, plan.default_budget)
    if state["finished"] and budget == state["budget"] and not state["timed_out"]:
        return None
    plan.require_installed(registry)
    experiment = Experiment(ledger.data(), StudyConfig(**ledger.config).protocol, registry)
    ledger.update_state(budget=budget, finished=False, outcome=None, timed_out=False)
    return experiment
