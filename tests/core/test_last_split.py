"""`--split last`, against the same split made with pandas."""

import numpy as np
import pytest

import ltlab
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator


@pytest.fixture(scope="module")
def table(small_frame):
    """Every row has a time of its own, and some users have one row."""
    rows = small_frame.sort_values("time", ignore_index=True).astype({"user": str, "item": str})
    rows.loc[::400, "user"] = [f"once {n}" for n in rows.index[::400]]
    return rows.assign(time=1_600_000_000 + 3_600 * rows.index)


def splits_of(table, registry, **scoring):
    return Evaluator.of(ltlab.load(table), Scoring(split="last", **scoring), registry).splits


def pairs_of(rows):
    users, items = rows.user_catalogue.ids[rows.users], rows.item_catalogue.ids[rows.items]
    return set(zip(users, items, strict=True))


def divided(table, one_in):
    by_user = table.groupby("user")
    counts = by_user["item"].transform("size")
    latest = by_user.cumcount(ascending=False) < np.minimum(-(-counts // one_in), counts - 1)
    return table[~latest], table[latest]


@pytest.mark.parametrize("one_in", [10, 1_000])
def test_each_users_latest_rows_are_tested(table, registry, one_in):
    splits = splits_of(table, registry, holdout=1 / one_in, folds=2)
    for split in (splits.holdout, *reversed(splits.search)):
        table, tested = divided(table, one_in)
        assert pairs_of(split.test) == set(zip(tested["user"], tested["item"], strict=True))
        assert pairs_of(split.train) == set(zip(table["user"], table["item"], strict=True))
        assert split.test.times is None


def test_tied_times_are_not_decided_by_the_order_of_rows(table, registry):
    tied = table.assign(time=table["time"] // 10**6 * 10**6)
    first, second = (splits_of(rows, registry).search[0].test for rows in (tied, tied[::-1]))
    assert pairs_of(first) == pairs_of(second)


def test_it_needs_times(table, registry):
    with pytest.raises(ltlab.LtlabError, match=r"--split last is not possible.*no time column"):
        splits_of(table.drop(columns="time"), registry)


@pytest.mark.parametrize("learner", ["linear", "itemknn"])
def test_a_study_of_either_task_runs_on_it(quick_study, learner):
    summary = quick_study(split="last", folds=2, learner=learner, report=True).summary()
    assert summary["split"] == summary["holdout"]["split"] == "last"
