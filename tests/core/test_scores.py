import pytest
from numpy.testing import assert_array_equal

import ltlab
from ltlab.engine.candidate import Candidate
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator


def test_metrics_follow_from_the_predictions(small):
    result = ltlab.evaluate(small, "ac", "linear", {"ac.alpha": 40}, folds=3, tail=7)
    rows = result.predictions.assign(error=lambda table: table.prediction - table.rating)
    assert len(rows) == len(small)
    counts = rows.groupby("item").item.transform("size")
    parts = {"": rows, "tail.": rows[counts <= 7], "bucket.6-10.": rows[counts.between(6, 10)]}
    for prefix, part in parts.items():
        by_item = part.groupby("item").error
        expected = {
            "rmse": (part.error**2).mean() ** 0.5,
            "mae": part.error.abs().mean(),
            "item_rmse": by_item.agg(lambda errors: (errors**2).mean() ** 0.5).mean(),
            "item_mae": by_item.agg(lambda errors: errors.abs().mean()).mean(),
        }
        assert {name: result.metrics[prefix + name] for name in expected} == pytest.approx(expected)
    assert result.item_errors.group_ratings.min() >= 40


def test_an_item_with_no_training_rating_gets_the_baseline(small):
    each_item, baseline = (
        ltlab.evaluate(small, "ei", name).predictions for name in ("linear", "baseline")
    )
    cold = each_item.groupby("item").item.transform("size") == 1
    assert cold.any() and each_item.fallback[cold].all()
    assert_array_equal(each_item.prediction[cold], baseline.prediction[cold])


def test_the_cache_changes_no_result_and_keeps_its_budget(small, registry):
    candidates = [
        Candidate.resolve(registry, strategy, "linear", {"ct.alpha": alpha, "features.set": number})
        for strategy, alpha, number in [("ct", 20, 1), ("ei", 0, 1), ("ct", 5, 1), ("ct", 5, 3)]
    ]
    results = []
    for budget in (0, 150_000, 10**9):
        evaluator = Evaluator.of(small, Scoring(), registry)
        evaluator.splits.cache.budget = budget
        results.append([evaluator.test(one, "fold 0").result.predictions for one in candidates])
        assert evaluator.splits.cache.size <= budget
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])
