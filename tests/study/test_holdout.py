"""The numbers that a study quotes hold for the model that it hands over."""

import numpy as np
import pandas as pd
import pytest

from ltlab.engine.candidate import Candidate
from ltlab.plugin import Learner, Registry
from ltlab.tasks.evaluator import Evaluator


def finalist(study, role):
    return next(row for row in study.summary()["holdout"]["rows"] if role in row["roles"])


@pytest.mark.parametrize(
    ("split", "learner"), [(None, "hybrid"), ("kfold", "bmf"), (None, "linear")]
)
def test_the_holdout_predicts_what_the_model_of_the_same_rows_does(
    quick_study, small, small_frame, split, learner
):
    fixed = {"ct.alpha": 12, "ct.clusters": 3} | ({} if learner == "linear" else {"bmf.sweeps": 12})
    items = small.item_catalogue.table.reset_index(names="item")
    flags = {"strategy": "ct", "learner": learner, "sampler": "grid", "set": fixed, "items": items}
    table = small_frame.copy()
    table.loc[::40, "user"] = "once " + table.index[::40].astype(str)
    study = quick_study(data=table, split=split, folds=2, **flags)
    record = study.record
    evaluator = Evaluator.of(record.data(), record.config, Registry(), record.setup.protocol)
    candidate = Candidate.of(study.practical_best)
    held = evaluator.evaluate(candidate, [evaluator.splits.holdout]).predictions

    rest = table.merge(held, "left", ["user", "item", "rating"]).query("fold.isna()")
    trained = quick_study(" rest", rest[list(table)], holdout=0, folds=2, **flags)
    predicted = trained.model().predict(held[["user", "item"]])
    assert held.fallback.any()
    pd.testing.assert_frame_equal(predicted, held[list(predicted)], check_exact=True)
    rmse = ((predicted.prediction - held.rating) ** 2).mean() ** 0.5
    assert finalist(study, "practical_best")["rmse"] == pytest.approx(rmse)


def test_the_choice_stands_beside_its_own_twin_and_the_gains_add_up(quick_study):
    flags = {"strategy": "ct", "learner": "knn", "closing": "linear", "sampler": "grid"}
    study = quick_study(**flags)
    chosen, twin, baseline = (finalist(study, one) for one in ("practical_best", "ei", "baseline"))
    assert (study.practical_best.learner, twin["label"]) == ("linear", "ei + linear")
    assert finalist(study, "grouped_ei")["label"] == "ei + knn"
    holdout = study.summary()["holdout"]
    assert holdout["split"] == "time"
    assert sum(chosen[f"{one}.count"] for one in ("known", "new_item", "new_user")) == 250
    for measure in ("rmse", "tail.rmse"):
        gains = {part: tests[measure]["difference"] for part, tests in holdout["gains"].items()}
        assert gains["grouping"] == pytest.approx(chosen[measure] - twin[measure])
        assert gains["learner"] == pytest.approx(twin[measure] - baseline[measure])
        assert gains["total"] == pytest.approx(gains["grouping"] + gains["learner"])


class Fragile(Learner):
    """The bias model, but for more rows than a fold has."""

    name = "fragile"

    def fit(self, fold, grouping):
        if len(fold) > 2_000:
            raise MemoryError("too many rows")
        return fold.biases


def test_a_finalist_that_fails_on_the_holdout_is_shown_as_failed(quick_study, cli, store):
    flags = {"strategy": "ei", "learner": "fragile", "sampler": "grid", "components": [Fragile]}
    study = quick_study(report=True, **flags)
    row = finalist(study, "practical_best")
    assert row["error"] == "MemoryError: too many rows" and "rmse" not in row
    assert study.summary()["holdout"]["gains"]["total"] is None
    page = (study.record.folder / "report" / "report.html").read_text()
    shown = " ".join(cli("study", "show", study.name, "--store", store).out.split())
    for text in (page, shown):
        assert "failed on the holdout" in text and "too many rows" in text


def test_evaluate_shows_its_split_and_the_baseline(cli, small_file):
    ours, baseline = (
        cli("evaluate", "--data", small_file, "--split", "time", "--learner", name, "--json").json
        for name in ("linear", "baseline")
    )
    assert ours["split"] == "time" and ours["baseline"]["rmse"] == baseline["rmse"]
    test = ours["versus_baseline"]["tail.rmse"]
    assert test["difference"] == pytest.approx(ours["tail.rmse"] - baseline["tail.rmse"])
    shown = cli("evaluate", "--data", small_file, "--split", "time").out
    assert "3 rolling time windows" in shown and f"{baseline['rmse']:.4f}" in shown


def test_a_study_on_windows_tests_items_and_not_their_repeats(quick_study):
    study = quick_study(split="time", report=True)
    first, second = (study.item_errors(number) for number in (0, 1))
    assert set(first.window) == {0, 1, 2} and first.item.duplicated().any()
    tail = first[first.in_tail]
    pooled = np.average(tail.rmse**2, weights=tail.tested) ** 0.5
    assert pooled == pytest.approx(study.trial(0).metrics["tail.rmse"])
    test = study.compare(1, 0).iloc[1]
    differences = first.rmse - second.rmse
    by_item = (differences - differences.mean()).groupby(first.item).sum()
    error = (by_item**2).sum() ** 0.5 / len(first)
    assert test.high - test.difference == pytest.approx(1.98 * error, rel=0.02)
