"""Side tables: the column that joins them, columns that leak, and odd cells."""

import numpy as np
import pandas as pd
import pytest

from ltlab.data import DataOptions, load, summary_lines
from ltlab.errors import LtlabError

RATINGS = pd.DataFrame(
    {"user": np.repeat([1, 2], 4), "book_id": [1, 2, 3, 4] * 2, "rating": [5, 3, 4, 2, 4, 1, 1, 4]}
)
TITLES = ["First", "Second", "Third", "Fourth"]


def table(ratings=RATINGS, attributes=None, **columns):
    data = load(ratings, DataOptions(attributes=attributes), items=pd.DataFrame(columns))
    return data.item_catalogue.table


@pytest.mark.parametrize(
    "keys",
    [
        {"id": [1, 2, 3, 4], "book_id": [77, 3, 41, 9]},
        {"id": [4, 3, 2, 1], "book_id": [1, 2, 3, 4]},
        {"book_id": [71, 72, 73, 74], "site_book_id": [1, 2, 3, 4]},
    ],
)
def test_the_key_is_the_column_that_matches(keys):
    assert list(table(**keys, title=TITLES)["title"]) == TITLES


def test_a_key_in_doubt_is_asked_for():
    columns = {"id": [1, 2, 3, 4], "book_id": [2, 3, 4, 5], "title": TITLES}
    with pytest.raises(LtlabError, match="--attributes item=book_id or --attributes item=id"):
        table(**columns)
    assert table(attributes="item=book_id", **columns).loc["2", "title"] == "First"


def test_columns_computed_from_the_ratings_are_left_out(small_frame):
    ratings = small_frame.groupby("item")["rating"]
    rng = np.random.default_rng(0)
    items = pd.DataFrame(
        {
            "a": ratings.mean().round(1),
            "b": np.log(ratings.size()),
            "c": ratings.size().rank(ascending=False),
            "d": (ratings.mean() * 2).round() / 2,
            "e": ratings.agg(lambda own: (own >= 4).mean()),
            "f": ratings.mean().map("{:.1f} out of 5".format),
            "numReviews": rng.integers(99, size=ratings.ngroups),
            "stars": "4.5 out of 5",
            "rating": "PG-13",
            "quality": ratings.mean() + rng.normal(0, 0.5, ratings.ngroups),
        }
    )
    data = load(small_frame, items=items)
    assert list(data.item_catalogue.table) == ["quality", "rating"]
    assert "Left out a, b, c, d, e, f, num_reviews, stars of" in summary_lines(data)[-1]
    chosen = load(small_frame, DataOptions(attributes="numReviews, a"), items=items)
    assert list(chosen.item_catalogue.table) == ["a", "num_reviews"]


def test_attributes_are_chosen_by_either_name():
    columns = {"id": [1, 2], "Name": ["A (1990)", "B (1991)"], "Category": "x", "price": [1, 9]}
    assert list(table(attributes="category,year", **columns)) == ["genres", "year"]
    assert list(table(attributes=["title"], **columns)) == ["title"]
    with pytest.raises(LtlabError, match="Did you mean 'price'"):
        table(attributes="prize", **columns)
    assert load("demo", DataOptions(attributes="none")).item_catalogue.table is None


@pytest.mark.parametrize(
    "odd", ["on request", "007", "a, b, c", "1e999", "01/13/2024", "word " * 50]
)
@pytest.mark.parametrize(
    "usual",
    [
        ["12.5", "30", "45"],
        ["$1,200", "$850", "$3"],
        ["13/01/2024", "14/01/2024", "02/01/2024"],
        ["red", "dark blue", "red"],
    ],
)
def test_one_odd_cell_changes_no_other(usual, odd):
    clean = table(id=[2, 3, 4], fact=usual)["fact"]
    mixed = table(id=[1, 2, 3, 4], fact=[odd, *usual])["fact"]
    assert mixed.dtype.name == clean.dtype.name and list(mixed[1:]) == list(clean)


def test_rows_that_describe_nothing(tmp_path):
    (tmp_path / "items.csv").write_text(
        "item,title,price\n,,$\n1,Kettle,12.5\nitem,title,price\n2,Lamp,30\nNULL,A,1\nNULL,B,2\n"
        "3,Chair, oak,45\n4,Rug,free\n"
    )
    data = load(RATINGS, items=tmp_path / "items.csv")
    np.testing.assert_array_equal(
        data.item_catalogue.attributes["price"], [12.5, 30, np.nan, np.nan]
    )
    said = "\n".join(summary_lines(data))
    assert "describes 3 of 4 items" in said and "line 8" in said and "'free'" in said


def test_no_attributes_leaves_a_broken_table_beside_the_ratings_unread(tmp_path):
    (tmp_path / "ratings.csv").write_text("userId,movieId,rating\n1,1,4\n2,1,3\n2,2,5\n")
    (tmp_path / "movies.csv").write_bytes(b"\x1f\x8b\x08 cut off")
    with pytest.raises(LtlabError, match="movies"):
        load(tmp_path)
    assert len(load(tmp_path, DataOptions(attributes="none"))) == 3
