"""Each role gets the right column, or the load stops with the flag that settles it."""

import numpy as np
import pandas as pd
import pytest

from data.exports import (
    AVERAGE,
    DAYS,
    HEADLINE,
    ITEM,
    PLAIN,
    STARS,
    USER,
    frame,
    is_plain,
    notes,
    offers,
)
from ltlab.data import DataOptions, fingerprint, load
from ltlab.errors import LtlabError


@pytest.mark.parametrize(
    "export",
    [
        frame(product_handle=ITEM, rating=STARS, title=HEADLINE, email=USER),
        frame(user_id=USER, book_id=ITEM, rating=AVERAGE, user_rating=STARS),
        frame(user=USER, item=ITEM, stars=ITEM - 100, score=STARS),
        frame(user=USER, item=ITEM, rating=ITEM.map({101: "PG", 102: "R", 103: "G"}), score=STARS),
        frame(user=USER, item=ITEM, rating=STARS, user_rating=USER / 2),
        frame(customer_id=range(12), customer_unique_id=USER, item=ITEM, rating=STARS),
        frame(user=USER, item=ITEM, **{"reviews.rating": STARS}),
        frame(user=USER, item=ITEM, score=STARS, helpful=[0, 0, 1, 0, 4, 0, 2, 1, 0, 0, 1, 0]),
        frame(user=USER, item=ITEM, rating=STARS.astype(str) + ".0 out of 5 stars"),
        frame(user=USER, item=ITEM, rating=["★" * n + "☆" * (5 - n) for n in STARS]),
        frame(user_id=USER, asin=range(12), parent_asin=ITEM, rating=STARS),
        frame(user_id=None, customer_id=USER, item=ITEM, rating=STARS),
        frame(User_ID=USER, Anime_ID=ITEM, Feedback=STARS),
        frame(username=USER, anime_id=ITEM, my_watched_episodes=12, my_score=STARS, my_status=2),
        frame(user=USER, **{"Book Id": ITEM, "My Rating": STARS, "Average Rating": AVERAGE}),
    ],
)
def test_the_column_that_behaves_like_its_role_is_taken(export):
    assert is_plain(load(export))


@pytest.mark.parametrize(
    "export, cause, right",
    [
        (frame(user=USER, listing_ref=ITEM, title=HEADLINE, rating=STARS), "item could be", 1),
        (frame(user=USER, item_id=range(12), product_id=ITEM, rating=STARS), "item could be", 1),
        (frame(user=USER, item=ITEM, rating=AVERAGE, given=STARS), "rating could be", 0),
        (PLAIN.assign(my_rating=STARS[::-1].to_numpy()), "rating could be", 0),
        (frame(buyer_id=range(12), buyer_login_id=USER, item=ITEM, rating=STARS), "user could", 1),
        (frame(customer_id=USER, item=ITEM, rating=STARS, user_id=[7, 8] * 6), "user could be", 1),
        (frame(user=USER, item=ITEM, note=STARS, score=[0, 0, 1, 6] * 3), "rating could be", 0),
        (frame(user=USER, item=ITEM, note=STARS), "note could be one", 0),
        (frame(user=USER, item=ITEM, **{"how it was": STARS}, qty=1), "could be one", 0),
    ],
)
def test_two_plausible_readings_stop(export, cause, right):
    assert [at for at, data in enumerate(offers(export, cause)) if is_plain(data)] == [right]


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda f: f.assign(stars=f["rating"], rating=f.index / 999), "rating has many values"),
        (lambda f: f.assign(email=f["user"], user=f["user"].str[:2]), "several people share"),
        (lambda f: f.assign(user=f["user"].where(f.index % 3 > 0, "Customer")), "many people"),
        (lambda f: f.assign(item=f["item"].where(f.index % 3 > 0, "0")), "many items"),
        (lambda f: f.rename(columns={"rating": "value"}).assign(qty=1), "beside an amount"),
    ],
)
def test_doubts_that_need_many_rows(small_frame, change, cause):
    one, other = offers(
        change(small_frame.sample(frac=1, random_state=0, ignore_index=True)), cause
    )
    assert fingerprint(one) != fingerprint(other)


def test_a_title_beside_a_review_must_behave_like_an_item():
    assert is_plain(load(frame(user=USER, title=ITEM, rating=STARS, body="Fine")))
    with pytest.raises(LtlabError, match="headline of a review"):
        load(frame(user=USER, title=HEADLINE, rating=STARS, body="Fine"))


def test_an_average_alone_is_no_rating():
    log, rated = offers(PLAIN.assign(rating=AVERAGE), "as its average would be")
    assert not log.explicit and rated.explicit


def test_the_time_is_that_of_the_row():
    data = load(PLAIN.assign(date=DAYS[ITEM - 101], created_at=DAYS))
    assert data.origin["columns"]["time"] == "created_at"


def test_a_file_without_a_header_shows_a_row_and_how_to_swap(saved):
    path = saved(PLAIN[["item", "user", "rating"]].to_csv(index=False, header=False))
    assert "user 101, item 1, rating 5" in notes(load(path))
    assert "add --columns 2,1,3." in notes(load(path))
    assert is_plain(load(path, DataOptions(columns="2,1,3")))


def test_a_long_file_is_judged_by_more_than_its_start():
    rows = np.arange(30_000)
    with pytest.raises(LtlabError, match="note could be one"):
        load(frame(user=rows % 101, item=rows % 307, note=1 + rows // 15_000))


def test_a_spreadsheets_own_names_for_the_date_and_the_title():
    watched = PLAIN.assign(**{"Watched on": DAYS, "Released on": DAYS[ITEM - 101]})
    films = pd.DataFrame({"Film ID": [101, 102, 103], "Film name": ["Up", "Her", "Jaws"]})
    data = load(watched.assign(**{"Joined on": DAYS[USER]}), items=films)
    assert data.origin["columns"]["time"] == "Watched on"
    assert list(data.item_catalogue.attributes["title"]) == ["Up", "Her", "Jaws"]
    assert load(watched.drop(columns="Watched on")).times is None


@pytest.mark.parametrize("columns", [["user", "item", "rating"], ["user", "item"]])
def test_dates_that_a_spreadsheet_saved_as_numbers_are_times_and_not_amounts(columns):
    plain = frame(user=USER, item=ITEM, rating=STARS)[columns]
    serial = (DAYS - pd.Timestamp("1899-12-30")).days
    numbered, dated = (load(plain.assign(**{"Watched on": days})) for days in (serial, DAYS))
    assert numbered.origin["columns"] == dated.origin["columns"]
    assert list(numbered.times) == list(dated.times)
    assert load(plain.assign(**{"Watch time": np.arange(1, 13) * 5_000})).times is None
