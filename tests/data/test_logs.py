"""Logs of purchases and plays are read with their amounts, and never taken for ratings."""

import numpy as np
import pandas as pd
import pytest

from data.exports import DAYS, ITEM, PLAIN, USER, frame, notes, offers
from ltlab.data import DataOptions, describe, fingerprint, load
from ltlab.errors import LtlabError
from ltlab.settings.scoring import Scoring
from ltlab.splits.protocols import choose_protocol


def test_a_shops_log():
    lines = frame(
        InvoiceNo=[536365, 536366, 536367, 536368, 536369, 536370],
        StockCode=["a", "a", "b", "b", "b", "a"],
        Quantity=[6, 2, 1, -1, 3, 4],
        InvoiceDate=DAYS[[3, 1, 2, 4, 5, 0]],
        UnitPrice=[2.5, 2, 3, 4, 1, 2],
        CustomerID=[7, 7, 7, 7, None, 8],
    )
    data = load(lines, items=frame(StockCode=["a"], Description=["WHITE METAL LANTERN"]))
    assert not data.explicit and list(data.values) == [8, 4, 1]
    assert list(pd.to_datetime(data.times, unit="s")) == list(DAYS[[3, 0, 2]])
    assert "1 row with no user, 1 return" in notes(data) and "3 pairs" in notes(data)
    assert data.item_catalogue.table.to_dict("list") == {"title": ["WHITE METAL LANTERN"]}
    assert (describe(data)["ratings"], describe(data)["items_described"]) == (3, 1)
    stated = load(lines, DataOptions(columns="CustomerID,StockCode,time=InvoiceDate"))
    assert list(stated.values) == [2, 1, 2] and stated.times is not None
    with pytest.raises(LtlabError, match="is a log of interactions"):
        load(lines, task="rating")


@pytest.mark.parametrize(
    "cells", [["like", "dislike"], ["4/5", "2/5"], ["★★", "★"], [0, 1], ["A", "C+"]]
)
def test_opinions_under_an_unknown_name_are_not_ignored(cells):
    with pytest.raises(LtlabError, match=r"answer could be one.*add --columns user,item\."):
        load(frame(user=USER, item=ITEM, answer=cells * 6))


def test_logs_without_a_header_or_with_a_constant_rating(saved):
    assert list(load(saved("a,x\na,x\nb,x\n")).values) == [2, 1]
    assert list(load(saved("a\tx\t1700000000\n")).times) == [1700000000]
    assert list(load(saved("a x 7\n"), DataOptions(columns="user,item,amount")).values) == [7]
    ones = load(PLAIN.assign(rating=1), task="ranking")
    assert fingerprint(ones) == fingerprint(load(PLAIN[["user", "item"]]))
    assert load(PLAIN, task="ranking").explicit


@pytest.mark.parametrize(
    "cells", [["1,200", "3", "(3)"], ["1.200", "3", "3-"], ["1200", "3,0", "0"]]
)
def test_spellings_of_amounts(cells):
    assert list(load(frame(user=1, item=[1, 2, 3], quantity=cells)).values) == [1200, 3]


def test_a_logs_test_file_loses_the_pairs_that_training_has():
    data = load(PLAIN[["user", "item"]], test=frame(user=[1, 1], item=[101, 104]))
    assert (len(data), data.given_test.sum(), data.origin["dropped"]["also_in_training"]) == (
        13,
        1,
        1,
    )


@pytest.mark.parametrize(
    "name, more, counts",
    [
        ("online-retail/transactions.csv.xz", {"items": "products.csv"}, (266_802, 4_339, 3_665)),
        ("citeulike-a/saves.csv.gz", {"items": "articles.csv.gz"}, (204_986, 5_551, 16_980)),
        ("gowalla/train.csv.gz", {"test": "test.csv.gz"}, (1_027_370, 29_858, 40_981)),
    ],
)
def test_published_logs(real_data, name, more, counts):
    path = real_data / name
    data = load(path, **{role: path.with_name(file) for role, file in more.items()})
    assert (len(data), len(data.user_catalogue), len(data.item_catalogue)) == counts


def test_prices_points_and_counts_are_no_ratings(many, saved):
    log, counts = many[["user", "item"]], np.random.default_rng(0).geometric(0.15, 600)
    readings = offers(log.assign(value=counts + 4.99), "value has many values")
    assert [data.explicit for data in readings] == [False, False, True]
    played, _ = offers(log.assign(plays=2, score=range(600)), "beside an amount")
    assert played.values.sum() == 1_200
    with pytest.raises(LtlabError, match="amount=COLUMN"):
        load(saved(log.assign(n=counts).to_csv(index=False, header=False)))


def test_amounts_under_other_names(many):
    log, amounts = many[["user", "item"]], many["rating"]
    for name in ("ms_played", "quantity_ordered"):
        assert load(log.assign(**{name: amounts})).values.sum() == amounts.sum()
    assert load(log.assign(quantity_in_stock=many["item"])).values.sum() == 600
    *_, counted = offers(log.assign(Menge=amounts), "amount=Menge")
    assert not counted.explicit and counted.values.sum() == amounts.sum()


def test_seen_keep_refuses_a_test_file_that_lost_pairs():
    data = load(PLAIN[["user", "item"]], test=frame(user=[1, 1], item=[101, 104]))
    with pytest.raises(LtlabError, match="--seen keep cannot score"):
        choose_protocol(data, Scoring(seen="keep"))
