"""A period of a data set equals what loading its rows alone gives."""

import numpy as np
import pandas as pd
import pytest

from ltlab.data import (
    DataOptions,
    before,
    between,
    event_times,
    fingerprint,
    load,
    open_snapshot,
    read_pairs,
    save_snapshot,
)

ITEMS = pd.DataFrame({"id": ["1", "2"], "title": ["One", "Two"]})


def random_rows(value, seed=0, size=600):
    rng = np.random.default_rng(seed)
    ids = {side: rng.geometric(0.1, size).astype(str) for side in ("user", "item")}
    return pd.DataFrame(ids | {value: rng.integers(1, 6, size), "time": rng.integers(1, 40, size)})


def table(data):
    users, items = data.user_catalogue.ids[data.users], data.item_catalogue.ids[data.items]
    rows = list(zip(users, items, data.values, data.times, strict=True))
    return [rows[at] for at in np.argsort(data.positions)]


@pytest.mark.parametrize("minimums", [(1, 1), (3, 1), (2, 4)])
@pytest.mark.parametrize("rule", ["last", "first", "mean", "log"])
def test_periods_equal_loading_their_rows(rule, minimums, tmp_path):
    rows = random_rows("quantity" if rule == "log" else "rating")
    merging = {} if rule == "log" else {"repeats": rule, "scale": (0, 5)}
    options = DataOptions(min_user_ratings=minimums[0], min_item_ratings=minimums[1], **merging)
    save_snapshot(loaded := load(rows, options, items=ITEMS), tmp_path)
    data = open_snapshot(tmp_path)
    assert fingerprint(data) == fingerprint(loaded)
    assert sorted(event_times(data)) == sorted(rows["time"])

    past, expected = before(data, 20), load(rows[rows["time"] < 20], options, items=ITEMS)
    assert table(past) == table(expected) and fingerprint(past) == fingerprint(expected)
    assert fingerprint(before(before(data, 30), 20)) == fingerprint(past)

    later = rows[rows["time"].between(20, 29)]
    known = {"user": past.user_catalogue.ids, "item": past.item_catalogue.ids}
    for side, least in zip(known, minimums, strict=True):
        later = later[later[side].isin(known[side]) | (least == 1)]
    assert table(between(data, 20, 30)) == table(load(later, DataOptions(**merging)))
    assert len(before(data, 0)) == len(between(data, 50, np.inf)) == 0


def test_options_on_loaded_data_keep_its_past():
    rows, options = random_rows("rating"), DataOptions(min_item_ratings=5)
    again, direct = load(load(rows), options), load(rows, options)
    assert fingerprint(again) == fingerprint(direct)
    assert again.origin["dropped"] == direct.origin["dropped"]


def test_a_test_file_is_in_no_period():
    rows, test = random_rows("rating"), random_rows("rating", seed=1, size=50)
    untested = rows.merge(test[["user", "item"]], how="left", indicator=True)
    expected = load(untested[untested["_merge"] == "left_only"])
    assert table(before(load(rows, test=test), np.inf)) == table(expected)


def test_data_without_repeats_keeps_no_second_copy(small, small_frame):
    assert load(small_frame).events is None
    cut = np.median(small.times)
    assert table(before(small, cut)) == [row for row in table(small) if row[3] < cut]


def test_fingerprint_sees_a_replaced_rating_but_not_the_order_of_rows():
    rows = pd.DataFrame({"user": "a", "item": ["x", "x", "y"], "rating": [1, 2, 3]})
    rows["time"] = [1, 2, 3]
    assert fingerprint(load(rows)) == fingerprint(load(rows[::-1]))
    assert fingerprint(load(rows)) != fingerprint(load(rows.assign(rating=[3, 2, 3])))


@pytest.mark.parametrize("trained, seconds", [([5, 90_000], 30_000), ([40_000, 45_000], 382838400)])
def test_a_number_means_the_time_that_it_meant_in_training(trained, seconds):
    train = pd.DataFrame({"user": "a", "item": ["x", "y"], "rating": [1, 2], "time": trained})
    later = pd.DataFrame({"user": "a", "item": ["z", "w"], "rating": 3, "time": [30_000, 90_000]})
    for batch in (later, later[:1]):
        data = load(train, test=batch)
        assert table(data)[2][3] == seconds
        assert read_pairs(batch, time_unit=data.origin["time_unit"])["time"][0] == seconds
