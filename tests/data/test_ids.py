"""Rows without an id, ids that stand for many, and ids in two spellings."""

import numpy as np
import pytest

from data.exports import CSV, ITEM, PLAIN, STARS, USER, frame, is_plain, notes, offers
from ltlab.data import load
from ltlab.errors import LtlabError


@pytest.mark.parametrize(
    "lines, dropped",
    [
        *((f"{gap},101,1\n" * 4, {"no_user": 4}) for gap in ["", "NULL", "\\N", "None", "NA"]),
        ("9,,5\nTotal,,42\nExported today\n", {"no_item": 3}),
        ("9,9.78014E+12,5\n", {"rounded_ids": 1}),
        ("\ufeffuser,item,rating\n", {"headers": 1}),
    ],
)
def test_rows_without_ids_are_dropped_and_counted(saved, lines, dropped):
    data = load(saved(CSV + lines))
    assert is_plain(data) and "Dropped" in notes(data)
    assert {cause: n for cause, n in data.origin["dropped"].items() if n} == dropped


def test_a_column_of_gaps_is_the_wrong_column():
    with pytest.raises(LtlabError, match=r"11 of 12 rows have none.*--columns"):
        load(PLAIN.assign(user=["1", *["NULL"] * 11]))


def test_guests_who_share_an_id_stop():
    guests = frame(user_id=USER.where(USER == 1, 0), item=ITEM, rating=STARS)
    by_email, dropped, merged = offers(guests.assign(email=USER), "many people")
    assert is_plain(by_email) and (len(dropped), len(merged)) == (3, 6)
    assert len(offers(guests, "many people")) == 2
    assert len(load(PLAIN.assign(user=USER - 1))) == 12


def test_a_bestseller_that_is_rated_twice_by_chance_is_one_item():
    rng = np.random.default_rng(0)
    rows = frame(user=rng.integers(100, size=5_000), item=(rng.random(5_000) ** 3 * 9_000) // 1)
    assert load(rows.assign(rating=rng.integers(1, 6, 5_000))).origin["dropped"]["repeats"] > 100


@pytest.mark.parametrize("one, other", [("{}", "{}.0"), ("a{}@x.org", "A{}@x.org")])
def test_many_ids_in_two_spellings_stop(one, other):
    users = [(one if row % 3 else other).format(user) for row, user in enumerate(USER)]
    (exact,) = offers(PLAIN.assign(user=users), "4 ids in user have two spellings")
    assert len(exact.user_catalogue) == 8


def test_a_side_table_with_float_ids_names_that_cause(saved):
    with pytest.raises(LtlabError, match=r"another way: '101\.0' and '101'"):
        load(PLAIN, items=saved("item,title\n101.0,A\n"))


@pytest.mark.parametrize("guest", ["A Google user", "Cliente", "0000-0000-0000"])
def test_a_busy_id_that_looks_like_no_person_stops(many, guest):
    dropped, kept = offers(many.assign(user=many["user"].mask(many.index < 16, guest)), "guests")
    assert (len(dropped), len(kept)) == (584, 600)
