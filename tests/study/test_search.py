import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import ltlab
from ltlab.hashing import derive_seed
from ltlab.plugin import Grouping, Strategy, param
from ltlab.search.planner import Planner
from ltlab.settings.scoring import Scoring
from ltlab.settings.study import configure
from ltlab.tasks.evaluator import Evaluator

STUDIES = Path(__file__).parents[2] / "studies"


def scores(study):
    return [(trial.key, trial.score) for trial in study.record.trials()]


def plan_of(small, registry, file=None, **settings):
    evaluator = Evaluator.of(small, Scoring(), registry)
    planner = Planner(configure(file, settings), registry, evaluator.task)
    return planner.plan(evaluator.splits.profile)


def test_the_baseline_comes_early_and_no_candidate_comes_twice(finished_study):
    trials = [trial for trial in finished_study.record.trials() if trial.origin != "selection"]
    assert [trial.label for trial in trials[:2]] == ["ei + linear", "baseline"]
    assert any(trial.params.get("ct.clusters") == 1 for trial in trials[:6])
    assert {trial.origin for trial in trials} == {"planned", "sampled"}
    assert len({trial.key for trial in trials}) == len(trials) == 24
    assert finished_study.best.score == min(trial.score for trial in trials)


def test_the_kinds_of_learner_take_turns_and_cf_changes_one_thing(quick_study, registry):
    study = quick_study(strategy="ct", learner="linear,cf", trials=24, batch=1)
    trials = study.record.trials()
    sampled = [trial for trial in trials if trial.origin == "sampled"]
    assert len(sampled) >= 12
    for trial in sampled:
        assert trial.learner == ("linear" if trial.number % 3 else "cf")
        if trial.learner == "cf":
            earlier = [one for one in trials[: trial.number] if one.learner == "cf"]
            best = min(earlier, key=lambda one: one.score)
            own = [key for key in best.params.keys() & trial.params.keys() if key.startswith("cf.")]
            assert sum(best.params[key] != trial.params[key] for key in own) <= 1


def test_a_trial_scores_what_evaluate_does(quick_study, small):
    trial = quick_study(holdout=0, seed=5).record.trial(3)
    alone = ltlab.evaluate(small, trial.strategy, trial.learner, trial.params, folds=3, seed=5)
    assert trial.score == alone.metrics["item_rmse"]


def test_the_seed_alone_decides_the_study(quick_study):
    settings = {"strategy": "ct,ac", "trials": 14}
    first = quick_study(" a", jobs=1, **settings)
    assert scores(quick_study(" b", jobs=3, **settings)) == scores(first)
    extended = quick_study(" c", **settings | {"trials": 9}).resume(trials=14, jobs=2)
    assert scores(extended) == scores(first)
    assert extended.practical_best.number == first.practical_best.number
    assert scores(quick_study(" d", seed=1, **settings)) != scores(first)


@pytest.mark.parametrize("split", [None, "kfold", "time"])
def test_the_holdout_reaches_neither_the_search_nor_the_choice(quick_study, small, registry, split):
    holdout = Evaluator.of(small, Scoring(holdout=0.1, split=split), registry).splits.holdout
    held = np.isin(small.pair_hashes(0), holdout.test.pair_hashes(0))
    values = small.values.copy()
    values[held] = 6 - values[held]
    plain, changed = (
        quick_study(" a", split=split),
        quick_study(" b", replace(small, values=values), split=split),
    )
    assert scores(plain) == scores(changed)
    errors = [study.summary()["holdout"]["rows"][0]["rmse"] for study in (plain, changed)]
    assert errors[0] < errors[1]


def test_a_small_space_ends_the_study_early(quick_study):
    study = quick_study(strategy="ei", trials=50)
    assert study.status == "finished"
    assert len(study.trials) == 4  # Three recipes, and the baseline.


def test_the_papers_grid_has_1620_cells(small, registry):
    planned = plan_of(small, registry, STUDIES / "park-tuzhilin-2008.toml").planned
    strategies = [candidate.strategy for candidate in planned]
    assert [strategies.count(name) for name in ("ei", "ct", "tc")] == [45, 1350, 225]
    narrowed = plan_of(
        small, registry, STUDIES / "park-tuzhilin-2008.toml", learner="slr", set={"features.set": 1}
    )
    assert len(narrowed.planned) == 36


def test_fixed_and_narrowed_parameters_hold_in_first_tries_too(small, registry):
    plan = plan_of(small, registry, set={"ct.clusters": 3}, search={"ct.alpha": "4..9"})
    tails = [candidate.params for candidate in plan.planned if candidate.strategy == "ct"]
    assert "ct.clusters" not in plan.space
    assert tails and all(one["ct.clusters"] == 3 and 4 <= one["ct.alpha"] <= 9 for one in tails)


def test_every_cell_of_a_grid_is_a_trial_even_if_its_result_is_reused(quick_study):
    study = quick_study(
        strategy="ei", learner="cf", sampler="grid", trials=None, search={"features.set": [1, 2, 3]}
    )
    trials = study.record.trials()
    assert [trial.reused for trial in trials] == [None, 0, 0]
    assert len({trial.run_id for trial in trials}) == 3
    assert study.item_errors(2).equals(study.item_errors(0))


def test_the_default_study_closes_on_its_best_grouping(quick_study):
    study = quick_study(learner=None, trials=7, folds=2, jobs=2)
    summary = study.summary()
    *searched, bmf, hybrid = summary["trials"]
    assert (bmf["learner"], hybrid["learner"]) == ("bmf", "hybrid")
    best = min(
        (one for one in searched if one["learner"] == "linear"), key=lambda one: one["score"]
    )
    grouping = {
        key: value for key, value in best["params"].items() if key.startswith(best["strategy"])
    }
    assert hybrid["strategy"] == best["strategy"] and grouping.items() <= hybrid["params"].items()
    assert summary["grouped"]["best"] == min(searched, key=lambda one: one["score"])


def test_the_paper_rule_evaluates_the_clustered_tail_that_it_needs(quick_study):
    study = quick_study(strategy="tc", sampler="grid", search={"tc.clusters": [1]})
    total, tail = study.record.trials()
    assert (tail.strategy, tail.origin, tail.metrics["head_items"] > 0) == ("ct", "selection", True)
    test = stats.ttest_rel(study.item_errors(1).rmse, study.item_errors(0).rmse)
    if study.best == total:
        worse = test.pvalue < 0.05 and test.statistic > 0
        assert study.summary()["rules"]["paper"]["p"] == pytest.approx(test.pvalue)
        assert study.practical_best == (total if worse else tail)
    else:
        assert study.practical_best == tail


def test_the_cheapest_rule_against_scipy(finished_study):
    best = finished_study.item_errors(finished_study.best.number).rmse

    def is_worse(trial):
        errors = finished_study.item_errors(trial.number).rmse
        return not errors.equals(best) and stats.ttest_rel(errors, best).pvalue < 0.05

    good = [trial for trial in finished_study.record.trials() if not is_worse(trial)]
    chosen = finished_study.trial(finished_study.summary()["rules"]["cheapest"]["trial"])
    assert chosen in good
    assert chosen.metrics["cost"] == min(trial.metrics["cost"] for trial in good)


def test_ct_against_ei_is_tested_on_the_tail_alone(finished_study):
    tail = next(one for one in finished_study.record.trials() if one.strategy == "ct")
    each_item, clustered = finished_study.item_errors(0), finished_study.item_errors(tail.number)
    rows = clustered.grouped
    found = finished_study.compare(0, tail.number).iloc[1]
    assert 0 < found.pairs == rows.sum() < len(rows)
    assert found.p == pytest.approx(
        stats.ttest_rel(clustered.rmse[rows], each_item.rmse[rows]).pvalue
    )


def unlucky_strategy(graveyard):
    class Unlucky(Strategy):
        name = "unlucky"
        deaths: int = param(0, "How often it kills the worker of fold 1; below 0, it raises")

        def group(self, fold):
            if self.deaths < 0:
                raise ZeroDivisionError("no luck")
            graves = len(list(graveyard.glob(f"{self.deaths}-*")))
            if fold.seed == derive_seed(0, 1) and graves < self.deaths:
                (graveyard / f"{self.deaths}-{graves}").touch()
                os._exit(1)
            return Grouping.from_labels(np.zeros(fold.n_items, int))

    return Unlucky


def test_failures_and_lost_workers_fail_a_trial_and_never_the_study(quick_study, tmp_path):
    study = quick_study(
        strategy="unlucky",
        components=[unlucky_strategy(tmp_path)],
        sampler="grid",
        search={"unlucky.deaths": [-1, 2, 3, 0]},
    )
    raised, recovered, died, plain = study.record.trials()
    assert raised.error == "ZeroDivisionError: no luck"
    assert recovered.score == plain.score is not None
    assert "died 3 times" in died.error
    assert study.status == "finished"


def test_a_timeout_ends_with_a_result_and_resume_goes_on(quick_study):
    study = quick_study(trials=6, timeout=0.001)
    assert (study.status, study.summary()["timed_out"], len(study.trials)) == ("finished", True, 1)
    assert study.practical_best.number == 0
    assert len(study.resume().trials) == 6 and not study.summary()["timed_out"]


def test_an_update_starts_from_the_best_and_keeps_the_earlier_round(
    quick_study, small_frame, store
):
    study = quick_study(data=small_frame.sample(frac=0.9, random_state=0), trials=8)
    before, earlier_best = scores(study), study.best
    study.update(small_frame, jobs=1)
    summary = study.summary()
    assert (summary["round"], summary["data"]["ratings"], summary["budget"]) == (2, 2_500, 5)
    assert study.record.trial(0).key == earlier_best.key
    assert {"ct.alpha", "ct.clusters"} <= {change["parameter"] for change in summary["moved"]}
    assert scores(ltlab.open_study(study.name, store, round=1)) == before


def test_the_paper_rules_own_trial_keeps_to_the_fixed_parameters(quick_study):
    fixed = {"ct.alpha": 12, "ct.clusters": 3, "tc.clusters": 1}
    total, tail = quick_study(strategy="tc,ct", trials=1, set=fixed).record.trials()
    assert (total.strategy, tail.origin) == ("tc", "selection")
    assert (tail.params["ct.alpha"], tail.params["ct.clusters"]) == (12, 3)


def test_a_fixed_parameter_pins_the_switch_that_it_depends_on(quick_study):
    study = quick_study(learner="cf", strategy="ei", trials=8, set={"cf.neighbours": 7})
    filters = [one.params for one in study.record.trials() if one.learner == "cf"]
    assert len(filters) == 7 and all(one["cf.neighbours"] == 7 for one in filters)
    with pytest.raises(ltlab.LtlabError, match="both fixed and searched"):
        quick_study("-both", set={"ct.alpha": 5}, search={"ct.alpha": [5, 10]})


def test_a_closing_learners_rival_is_not_part_of_the_grouped_search(quick_study):
    """Pooling all items is best under `linear`, so the paper's rule tries a tail for it."""
    settings = {"strategy": "tc", "sampler": "grid", "search": {"tc.clusters": [1]}}
    study = quick_study(learner="knn", closing="linear", **settings)
    rivals = {one.learner for one in study.record.trials() if one.origin == "selection"}
    assert rivals == {"knn", "linear"}
    assert study.summary()["grouped"]["best"]["learner"] == "knn"
