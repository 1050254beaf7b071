"""Repeats, zeros, filters and test files."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest

from ltlab.data import DataOptions, fingerprint, load, summary_lines
from ltlab.data.cleaning.merging import sorted_by
from ltlab.errors import LtlabError


def frame(*rows):
    return pd.DataFrame(rows, columns=["user", "item", "rating", "time"][: len(rows[0])])


def by_pair(data, rows=slice(None)):
    users, items = data.user_catalogue.ids[data.users], data.item_catalogue.ids[data.items]
    return dict(zip(zip(users[rows], items[rows], strict=True), data.values[rows], strict=True))


def random_rows(seed, size):
    rng = np.random.default_rng(seed)
    columns = {
        "user": rng.geometric(0.08, size).astype(str),
        "item": rng.geometric(0.08, size).astype(str),
        "rating": rng.choice([0, 1, 2, 3, 4, 5, np.nan], size),
        "time": rng.choice([1, 2, 3, 4, 5, 6, np.nan], size),
    }
    return pd.DataFrame(columns)


def naive(rows, rule):
    histories = defaultdict(list)
    for user, item, rating, time in rows.itertuples(index=False):
        if rating > 0:
            histories[user, item].append((time, rating))
    chosen = {}
    for pair, history in histories.items():
        if not any(np.isnan(time) for time, _ in history):
            history.sort(key=lambda entry: entry[0])
        ratings = [rating for _, rating in history]
        chosen[pair] = {"first": ratings[0], "last": ratings[-1], "mean": np.mean(ratings)}[rule]
    return chosen


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rule", ["last", "first", "mean"])
def test_cleaning_agrees_with_a_naive_version(seed, rule):
    train_rows, test_rows = random_rows(seed, 500), random_rows(seed + 10, 100)
    test = naive(test_rows, rule)
    train = {pair: value for pair, value in naive(train_rows, rule).items() if pair not in test}
    for _ in range(50):
        users, items = (Counter(pair[side] for pair in train) for side in (0, 1))
        train, test = (
            {(u, i): value for (u, i), value in part.items() if users[u] >= 2 and items[i] >= 4}
            for part in (train, test)
        )
    options = DataOptions(zeros="drop", repeats=rule, min_user_ratings=2, min_item_ratings=4)
    data = load(train_rows, options, test=test_rows)
    assert by_pair(data, ~data.given_test) == train
    assert by_pair(data, data.given_test) == test
    assert len(data) + sum(data.origin["dropped"].values()) == 600
    assert all(data.origin["dropped"].values())
    assert (np.diff(data.items.astype(int) * 1_000 + data.users) > 0).all()
    assert sorted(data.positions) == list(range(len(data)))
    assert data.item_counts.min() > 0 and data.item_catalogue.ids.is_monotonic_increasing


def test_counts_are_stored_and_shown():
    rows = frame(("a", "x", 1), ("a", "x", 2), ("a", "y", None), ("b", "x", 0), ("b", "y", 5))
    assert by_pair(load(rows)) == {("a", "x"): 2, ("b", "x"): 0, ("b", "y"): 5}
    assert summary_lines(load(rows, DataOptions(zeros="drop")))[3] == (
        'Dropped 1 row with no rating, 1 zero (read as "no rating"), '
        "1 repeat of a user and item (the last rating counts)."
    )


def test_repeats_can_be_an_error():
    rows = frame(("a", "x", 1), ("b", "y", 2), ("b", "y", 3), ("a", "x", 4))
    with pytest.raises(LtlabError, match="row 3: user 'b' already rated item 'y' at row 2"):
        load(rows, DataOptions(repeats="error"))


def test_stated_scale():
    rows = frame(("a", "x", 2_000), ("a", "y", 0))
    assert load(rows, DataOptions(scale=(0, 5_000))).scale == (0, 5_000)
    with pytest.raises(LtlabError, match=r"row 2: .* outside the scale 1 to 5000.*--zeros drop"):
        load(rows, DataOptions(scale=(1, 5_000)))


def test_cold_test_rows_stay_in_file_order():
    data = load(frame(("b", "x", 1), ("a", "x", 2)), test=frame(("z", "x", 3), ("a", "new", 4)))
    order = np.argsort(data.positions)
    assert list(data.values[order]) == [1, 2, 3, 4]
    assert list(data.given_test[order]) == [False, False, True, True]


@pytest.mark.parametrize(
    "test, message",
    [
        (frame(("1", "07", 3), ("2", "08", 3)), "Every rating .* is also in the test data"),
        (frame(("07", "1", 3)), "no user in common"),
        (frame(("1", "8", 3)), "no item in common"),
    ],
)
def test_useless_test_data(test, message):
    with pytest.raises(LtlabError, match=message):
        load(frame(("1", "07", 1), ("2", "08", 2)), test=test)


def test_options_apply_to_loaded_ratings(small):
    assert load(small) is small
    assert fingerprint(load(small, DataOptions(repeats="first"))) == fingerprint(small)
    filtered = load(small, DataOptions(min_item_ratings=10))
    assert len(filtered) == small.item_counts[small.item_counts >= 10].sum()
    assert filtered.item_catalogue.attributes["title"].notna().all()
    with pytest.raises(LtlabError, match="--min-item-ratings 9999"):
        load(small, DataOptions(min_item_ratings=9_999))


@pytest.mark.parametrize("unit", [1, 2**61])
def test_sorting_is_stable_whether_or_not_keys_can_be_packed(unit):
    rows, keys = sorted_by(np.array([0, 2, 5, 9]), np.array([3, 1, 3, 1]) * unit)
    assert list(rows) == [2, 9, 0, 5] and list(keys // unit) == [1, 1, 3, 3]


def test_guests_are_dropped_from_loaded_data_as_from_a_file():
    rows = [(user, item, 1 + (user + item) % 5) for user in range(6) for item in range(user, 9)]
    table = pd.DataFrame(rows, columns=["user", "item", "rating"])
    guests = DataOptions(anonymous="2,item=7")
    direct, later = load(table, guests), load(load(table), guests)
    assert len(later) == len(table.query("user != 2 and item != 7"))
    assert list(later.pair_hashes(0)) == list(direct.pair_hashes(0))
    assert later.origin["dropped"] == direct.origin["dropped"]
