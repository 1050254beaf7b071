"""Snapshots, fingerprints and descriptions."""

import json

import numpy as np
import pandas as pd
import pytest

from ltlab.data import DataOptions, describe, fingerprint, load, open_snapshot, save_snapshot
from ltlab.data.snapshot import ARRAYS
from ltlab.errors import LtlabError

ROWS = pd.DataFrame(
    {
        "user": ["a", "b", "c", "a", "b", "NA"],
        "item": ["x", "x", "x", "y", "y", "07"],
        "rating": [1, 2, 2, 4.1, 5, 1],
        "time": [1, 2, None, 4, 5, 6],
    }
)
ITEMS = pd.DataFrame(
    {"id": ["x", "y", "z"], "title": ["É", None, "c"], "kind": ["p", "q", None], "n": [1, None, 2]}
)


def test_round_trip_is_exact(tmp_path, small):
    full = load(ROWS[:4], DataOptions(scale=(0, 5)), test=ROWS[4:], items=ITEMS)
    for data in (full, small, load(ROWS.drop(columns="time"))):
        save_snapshot(data, tmp_path)
        again = open_snapshot(tmp_path)
        for name in ARRAYS:
            np.testing.assert_array_equal(getattr(again, name), getattr(data, name), strict=True)
        for side in ("user_catalogue", "item_catalogue"):
            before, after = getattr(data, side), getattr(again, side)
            pd.testing.assert_index_equal(after.ids, before.ids)
            if before.table is not None or after.table is not None:
                pd.testing.assert_frame_equal(after.table, before.table)
        assert (again.scale, again.origin) == (data.scale, data.origin)
        assert fingerprint(again) == fingerprint(data)


def test_damaged_and_newer_snapshots_are_refused(tmp_path, small):
    save_snapshot(small, tmp_path)
    (tmp_path / "ratings.parquet").write_bytes(b"PAR1")
    with pytest.raises(LtlabError, match="damaged"):
        open_snapshot(tmp_path)
    (tmp_path / "snapshot.json").write_text('{"format": 99}')
    with pytest.raises(LtlabError, match="newer ltlab"):
        open_snapshot(tmp_path)


def test_fingerprint_follows_content_alone(tmp_path):
    ROWS[::-1].to_csv(tmp_path / "r.csv")
    ITEMS.iloc[::-1, ::-1].to_parquet(tmp_path / "i.parquet")
    original = load(ROWS, items=ITEMS)
    assert fingerprint(load(tmp_path / "r.csv", items=tmp_path / "i.parquet")) == fingerprint(
        original
    )
    changed = [
        original,
        load(ROWS),
        load(ROWS, items=ITEMS.replace("q", "r")),
        load(ROWS.replace({"rating": {5: 4}}), items=ITEMS),
        load(ROWS.replace({"time": {6: 7}}), items=ITEMS),
        load(ROWS.replace("07", "7"), items=ITEMS),
        load(ROWS[:5], test=ROWS[5:].assign(user="a"), items=ITEMS),
        load(ROWS, DataOptions(scale=(0, 5)), items=ITEMS),
    ]
    assert len(set(map(fingerprint, changed))) == len(changed)


def test_description_by_hand():
    facts = json.loads(json.dumps(describe(load(ROWS)), allow_nan=False))
    assert (facts["ratings"], facts["users"], facts["items"]) == (6, 4, 3)
    assert facts["mean_rating"] == pytest.approx(15.1 / 6)
    assert (facts["density"], facts["scale"]) == (0.5, [1, 5])
    assert facts["gini"] == pytest.approx(2 * (1 + 2 + 1) / (2 * 3 * 6))
    assert facts["tail"][0] == {"at_most": 1, "item_share": 1 / 3, "rating_share": 1 / 6}
    assert [point["ratings"] for point in facts["popularity_curve"]] == [3, 2, 1]
    assert facts["popularity"]["median"] == 2
    assert [bar["count"] for bar in facts["rating_histogram"]] == [2, 2, 1, 1]
