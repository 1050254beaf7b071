"""The measures, by hand and beside irspack's evaluator."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ltlab
from ltlab.plugin import LtlabError


def table(text):
    rows = [word.split(":") for word in text.split()]
    return pd.DataFrame(rows, columns=["user", "item", "rating"]).astype({"rating": float})


# Popularity ranks w above x above y above z. The median is 3.
TRAIN = table("a:w:3 b:w:3 c:w:1 d:w:5 b:x:3 c:x:2 d:x:4 c:y:3 d:y:3 d:z:3")
TEST = table("a:y:5 a:z:4 a:x:1 b:y:3 b:q:5 n:x:4")


def by_hand(**flags):
    return ltlab.evaluate(TRAIN, "ei", "popular", test=TEST, top_n=2, tail=2, **flags)


def test_measures_by_hand():
    """The lists are a: x y, b: y z, and for the new user n: w x."""
    second = 1 / np.log2(3)
    expected = {
        "ndcg": (second / (1 + second) + 1 / (1 + second)) / 2,
        "recall": 0.5,
        "precision": 0.5,
        "hit_rate": 1,
        "mrr": 0.75,
        "users": 2,
        "tail.recall": 0.5,
        "bucket.2-2.recall": 1,
        "bucket.0-0.recall": 0,
        "coverage": 0.75,
        "tail_share": 0.75,
        "known.count": 3,
        "known.recall": 0.75,
        "new_item.count": 1,
        "new_item.recall": 0,
        "new_user.ndcg": second,
    }
    result = by_hand()
    assert {key: result.metrics[key] for key in expected} == pytest.approx(expected)
    items = result.tables["items"].set_index("item")
    assert items[["hits", "tested", "listed"]].T.to_dict("list") == {
        "q": [0, 1, 0],
        "y": [2, 2, 2],
        "z": [0, 1, 1],
    }
    assert by_hand(liked=1).metrics["known.count"] == 4
    with pytest.raises(LtlabError, match="rated at least 6"):
        by_hand(liked=6)


def test_a_repeat_purchase_is_tested_only_if_seen_items_are_kept():
    rows = [(f"u{n}", f"i{(n + day // 2) % 9}", day) for n in range(20) for day in range(20)]
    log = pd.DataFrame(rows, columns=["user", "item", "time"])
    dropped, kept = (
        ltlab.evaluate(log, "ei", "popular", folds=2, seen=seen).metrics
        for seen in ("drop", "keep")
    )
    assert (dropped["known.count"], kept["known.count"]) == (40, 80)
    assert kept["recall"] == 1


def test_measures_equal_irspacks(tastes):
    evaluator = pytest.importorskip("irspack.evaluation._core_evaluator")
    is_test = tastes.pair_hashes(1) % 4 == 0
    result = ltlab.evaluate(replace(tastes, given_test=is_test), "ac", "ease", liked=1, top_n=7)
    lists, (users, items) = result.predictions, (tastes.user_catalogue, tastes.item_catalogue)
    scores = np.zeros((len(users), len(items)))
    places = users.ids.get_indexer(lists["user"]), items.ids.get_indexer(lists["item"])
    scores[places] = 10 - lists["rank"]
    tested = is_test & np.isin(tastes.users, tastes.users[~is_test])
    pairs = np.ones(tested.sum()), (tastes.users[tested], tastes.items[tested])
    core = evaluator.EvaluatorCore(sparse.csr_matrix(pairs, scores.shape), [])
    theirs = core.get_metrics_f64(scores, 7, 0, 1, False).as_dict()
    for own, name in (("ndcg",) * 2, ("recall",) * 2, ("precision",) * 2, ("hit_rate", "hit")):
        assert result.metrics[own] == pytest.approx(theirs[name], abs=1e-12)
