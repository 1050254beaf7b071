"""Every method meets the same changes to the settings that they share, and tunes its own."""

import json
from dataclasses import replace

from ltlab.benchmark.runs import plan_runs
from ltlab.benchmark.settings import configure_benchmark
from ltlab.search.proposals import Proposer
from ltlab.store import Status


def test_list_settings_come_in_one_order_for_every_strategy(small, registry):
    given = {"data": small, "strategy": "tc,ac", "learner": "rp3", "seeds": 1, "trials": 16}
    histories = []
    for run in plan_runs("b", configure_benchmark(None, given), registry):
        draft, ended = run.draft(registry), []
        proposer = Proposer(draft.plan, draft.config, registry, draft.budget)
        while trial := proposer.propose(ended, []):
            # The first trial stays in the lead.
            ended.append(replace(trial, status=Status.FINISHED, score=float(trial.number)))
        keys = [json.loads(trial.key) for trial in ended]
        assert len({trial.key for trial in ended}) == 16
        own = {"tc": "tc.clusters", "ac": "ac.alpha"}[run.method]
        assert len({key[own] for key in keys}) > 3
        shared = ("lists.exponent", "lists.trend", "lists.approval", "lists.history_days")
        histories.append([[key.get(name) for name in shared] for key in keys])
    assert histories[0] == histories[1]
    assert all(len(set(values)) > 1 for values in zip(*histories[0], strict=True))


def test_the_best_own_settings_of_one_recipe_are_tried_with_the_leading_recipe(small, registry):
    given = {"data": small, "strategy": "ct", "learner": "linear", "seeds": 1, "trials": 12}
    runs = plan_runs("b", configure_benchmark(None, given), registry)
    draft = runs[-1].draft(registry)
    proposer, ended = Proposer(draft.plan, draft.config, registry, draft.budget), []

    def settings(trial):
        return tuple(trial.params[key] for key in ("features.recipe", "ct.alpha", "ct.clusters"))

    while trial := proposer.propose(ended, []):
        recipe, *own = settings(trial)
        error = 2.0 - (recipe == "crossfit") - 0.1 * (own == [30, 1])
        ended.append(replace(trial, status=Status.FINISHED, score=error))
    tried = list(map(settings, ended))
    assert tried.index(("shrunk", 30, 1)) < tried.index(("crossfit", 30, 1))
