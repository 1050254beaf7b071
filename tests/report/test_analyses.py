"""The papers' tables, against SciPy and plain loops over the stored errors."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ltlab
from ltlab.report.results import StudyResults

LEARNERS, SETS, MEASURES = ("linear", "zeror"), (1, 3), ("rmse", "mae")
SETTINGS = list(product(LEARNERS, SETS, MEASURES))


@pytest.fixture(scope="module")
def grid(small, store):
    blocks = [
        {"strategy": "ei"},
        {"strategy": "ct", "ct.alpha": [5, 20], "ct.clusters": [2, 3]},
        {"strategy": "tc", "tc.clusters": [2, 3]},
    ]
    settings = {"learner": list(LEARNERS), "search": {"features.set": list(SETS)}, "grid": blocks}
    return ltlab.create_study(
        "analysed", small, store=store, folds=3, holdout=0, jobs=1, **settings
    )


def table(study, name):
    return pd.read_csv(study.record.folder / "report" / "tables" / f"{name}.csv")


def trials_of(study, learner, variables, strategy):
    return [
        trial
        for trial in study.record.trials()
        if (trial.learner, trial.params["features.set"], trial.strategy)
        == (learner, variables, strategy)
    ]


def rejected_by_holm(p_values):
    rejected = [False] * len(p_values)
    for done, place in enumerate(np.argsort(p_values)):
        if p_values[place] >= 0.05 / (len(p_values) - done):
            break
        rejected[place] = True
    return np.array(rejected)


def test_table_1_counts_negative_correlations(grid):
    by_item, by_count = [], []
    for learner, variables, measure in SETTINGS:
        errors = grid.record.results(*trials_of(grid, learner, variables, "ei"))
        by_item.append(stats.pearsonr(errors["ratings"], errors[measure]))
        means = errors.groupby("ratings")[measure].mean()
        by_count.append(stats.pearsonr(means.index, means))

    counts = table(grid, "table-1").set_index(["over", "correction"])
    for over, results in (("items", by_item), ("rating counts", by_count)):
        r, p = np.transpose(results)
        listed = table(grid, "table-1-tests").query("over == @over")
        assert sorted(listed["r"]) == pytest.approx(sorted(r))
        assert sorted(listed["p"]) == pytest.approx(sorted(p))
        for correction, significant in (("none", p < 0.05), ("Holm", rejected_by_holm(p))):
            expected = [(significant & (r < limit)).sum() for limit in (0, -0.5, -0.6, -0.7)]
            assert counts.loc[over, correction].tolist() == [len(SETTINGS), *expected]


@pytest.mark.parametrize(("name", "strategy", "each"), [("table-2", "tc", 2), ("table-3", "ct", 4)])
def test_tables_2_and_3_count_paired_tests(grid, name, strategy, each):
    listed = table(grid, f"{name}-tests").set_index(["trial", "measure"])
    results = []
    for learner, variables, measure in SETTINGS:
        alone = grid.record.results(*trials_of(grid, learner, variables, "ei"))[measure]
        for trial in trials_of(grid, learner, variables, strategy):
            errors = grid.record.results(trial)
            used = errors["grouped"] if strategy == "ct" else errors.index
            results.append(stats.ttest_rel(errors[measure][used], alone[used])[:2])
            row = listed.loc[trial.number, measure]
            assert row["p"] == pytest.approx(results[-1][1])
            gain = (alone.mean() - errors[measure].mean()) / alone.mean()
            assert row["improvement_percent"] == pytest.approx(100 * gain)

    t, p = np.transpose(results)
    rows = table(grid, name).set_index("correction")
    for correction, found in (("none", p < 0.05), ("Holm", rejected_by_holm(p))):
        expected = [(found & (t < 0)).sum(), (found & (t > 0)).sum(), (~found).sum()]
        assert rows.loc[correction].tolist() == [each * len(SETTINGS), *expected]


def test_best_histogram_follows_the_papers_rule(grid):
    def name(trial):
        cut = trial.params.get("ct.alpha", "total")
        return f"{cut}-{trial.params[f'{trial.strategy}.clusters']}"

    best, practical = Counter(), Counter()
    for learner, variables, measure in SETTINGS:
        tail, total = (
            min(
                trials_of(grid, learner, variables, one), key=lambda t: t.metrics[f"item_{measure}"]
            )
            for one in ("ct", "tc")
        )
        test = stats.ttest_rel(*(grid.record.results(one)[measure] for one in (tail, total)))
        best[name(total if test.statistic > 0 else tail)] += 1
        practical[name(total if test.statistic > 0 and test.pvalue < 0.05 else tail)] += 1

    counts = table(grid, "best-histogram").set_index("cut_and_clusters")
    assert Counter(counts["best"].to_dict()) == best
    assert Counter(counts["practical"].to_dict()) == practical
    assert best != practical


def test_histograms_count_everything_once(grid, small):
    for low, high, items in table(grid, "rating-histogram").to_numpy():
        assert items == ((low <= small.item_counts) & (small.item_counts <= high)).sum()
    assert table(grid, "rating-histogram")["items"].sum() == len(small.item_counts)
    assert table(grid, "improvement-histogram")[["all items", "tail"]].sum().tolist() == [16, 16]
    assert len(table(grid, "cut-and-clusters")) == 24


def test_without_a_holdout_the_answer_says_so(grid):
    assert "No holdout confirms this" in (grid.record.folder / "report" / "report.html").read_text()


def test_popular_items_are_counted_by_the_serving_group(finished_study):
    # A fold trains on two thirds of the nine tenths outside the holdout.
    limit = round(2 / 3 * (finished_study.record.setup.tail_limit + 1))
    methods = table(finished_study, "methods")
    assert {label.split()[0] for label in methods["candidate"]} >= {"ei", "tc", "ac"}
    assert methods["popular"].nunique() > 1
    for row in methods.itertuples():
        sizes = finished_study.item_errors(row.trial)["group_ratings"]
        assert (row.threshold, row.popular) == (limit, sum(sizes >= limit))
        assert row.popular + row.unpopular == len(sizes)
        assert row.mean_rank_change == 0 or not row.candidate.startswith("ei")


def test_leaderboard_agrees_with_study_compare(finished_study):
    board = table(finished_study, "leaderboard")
    compared = finished_study.compare(*board["trial"])
    assert len(board) == finished_study.record.trial_count()
    for column in ("difference", "low", "high", "p", "p_holm"):
        assert board[column][1:].tolist() == pytest.approx(compared[column][1:].tolist())


def test_pooled_interval_matches_a_bootstrap_over_items(finished_study):
    best, errors = finished_study.best, finished_study.item_errors(finished_study.best.number)
    tail = (errors["ratings"] <= finished_study.record.setup.tail_limit).to_numpy()
    rmse, margin = StudyResults(finished_study.record).pooled(best, tail)

    tested, squares = errors["tested"][tail].to_numpy(), errors["rmse"][tail].to_numpy() ** 2
    draws = np.random.default_rng(0).integers(len(tested), size=(4_000, len(tested)))
    resampled = np.sqrt((tested * squares)[draws].sum(axis=1) / tested[draws].sum(axis=1))
    assert rmse == pytest.approx(best.metrics["tail.rmse"])
    assert margin == pytest.approx(1.96 * resampled.std(), rel=0.08)
