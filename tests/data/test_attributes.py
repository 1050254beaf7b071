"""Side tables, given by the user or found beside published ratings."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from ltlab.data import DataOptions, fingerprint, load
from ltlab.errors import LtlabError

RATINGS = pd.DataFrame({"user": ["1", "1", "2"], "item": ["07", "NA", "x"], "rating": [1, 2, 3]})


@pytest.fixture
def items_of(tmp_path):
    def read(content):
        (tmp_path / "items.csv").write_text(content, encoding="latin-1")
        return load(RATINGS, DataOptions(items=str(tmp_path / "items.csv"))).item_catalogue

    return read


def test_columns_are_named_and_typed(items_of):
    catalogue = items_of(
        "Catalogue\n\nName;SKU;Price;Category;Kind;Code;Added;Blurb;Link\n"
        "Café;07;1.234,50 ;Food, Drink;none;001;2020-01-01;a long text about the thing;http://a\n"
        "1984;NA;n/a;;book;002;;another long text about it;http://b\n"
        "Unrated;new;3,5;Toys;book;003;2021-01-01;;\n"
        ";Total;1.238;;;;;;\n"
    )
    table = catalogue.table
    assert list(table.index) == ["07", "NA", "new"]
    assert list(table) == ["added", "blurb", "code", "genres", "kind", "price", "title"]
    assert list(table["title"]) == ["Café", "1984", "Unrated"]
    np.testing.assert_array_equal(table["price"], [1234.5, np.nan, 3.5])
    np.testing.assert_allclose(table["added"], [2020, np.nan, 2021], atol=0.01)
    assert table.loc["07", "genres"] == "Food|Drink" and table.loc["07", "kind"] == "none"
    assert list(table.select_dtypes("category")) == ["code", "kind"]
    assert catalogue.attributes.loc["x"].isna().all()


@pytest.mark.parametrize(
    "spellings, numbers",
    [
        (["1,234", "850"], [1234, 850]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1\xa0234,5", "−2"], [1234.5, -2]),
        (["$3.50", "$1,000.00"], [3.5, 1000]),
        (["3 kg", "4,5 kg"], [3, 4.5]),
    ],
)
def test_spellings_of_numbers(spellings, numbers):
    items = pd.DataFrame({"id": ["07", "x"], "size": spellings})
    assert list(load(RATINGS, items=items).item_catalogue.table["size"]) == numbers


def test_a_value_that_sounds_like_a_column_is_no_header(items_of):
    assert len(items_of("code,kind\n07,x\n8,movie\n9,book\n").table) == 3
    assert len(items_of(",item_id,kind\na,07,movie\nb,x,book\n").table) == 2


def test_data_frame_with_ids_in_its_index():
    users = pd.DataFrame({"Age": [30, None], "Zip Code": ["02460", "N1"]}, index=[2, 1])
    table = load(RATINGS, users=users).user_catalogue.attributes
    assert list(table["location"]) == ["N1", "02460"]
    np.testing.assert_array_equal(table["age"], [np.nan, 30])


@pytest.mark.parametrize(
    "content, message",
    [
        ("07,Café\nx,Tea\n", "needs a header"),
        ("item,title\n7,Café\n", "describes no item.*'7'.*'07'"),
        ("item,title\n07,Café\n07,Café\n07,Tea\n", "line 4: item '07' is described twice"),
    ],
)
def test_bad_tables(items_of, content, message):
    with pytest.raises(LtlabError, match=f"items.csv.*{message}"):
        items_of(content)


FLAGS = "|0|1|0|0|0|1" + "|0" * 13
LAYOUTS = {
    "ml-100k": {
        "u.data": "1\t7\t3\t900000000\n2\t7\t4\t900000001\n",
        "u1.base": "1\t7\t3\t900000000\n",
        "u.item": f'7|"Léa" & Co (1990)|01-Jan-1990||http://x{FLAGS}\n',
        "u.user": "1|30|F|none|02460\n2|40|M|writer|T8H1N\n",
    },
    "ml-1m": {
        "ratings.dat": "1::7::3::900000000\n2::7::4::900000001\n",
        "movies.dat": '7::"Léa" &amp; Co (1990)::Action|Comedy\n',
        "users.dat": "1::F::30::10::02460\n2::M::1::16::70072\n",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_movielens_folders_archives_and_files(tmp_path, layout):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in LAYOUTS[layout].items():
            archive.writestr(f"{layout}/{name}", content.encode("latin-1"))
        archive.extractall(tmp_path)
    data = load(tmp_path / layout)
    assert data.item_catalogue.table.to_dict("index") == {
        "7": {"genres": "Action|Comedy", "title": '"Léa" & Co (1990)', "year": 1990}
    }
    users = data.user_catalogue.table
    assert list(users.loc["1", ["age", "gender", "location"]]) == [30, "F", "02460"]
    assert users["occupation"].dtype == "category" and users.notna().all(axis=None)
    assert fingerprint(load(tmp_path / "all.zip")) == fingerprint(data)
    named = tmp_path / layout / {"ml-100k": "u1.base", "ml-1m": "ratings.dat"}[layout]
    assert load(named).item_catalogue.table.equals(data.item_catalogue.table)
    assert load(named.rename(named.with_name("mine.txt"))).item_catalogue.table is None


def test_book_crossing_archive(tmp_path):
    tables = {
        "BX-Book-Ratings.csv": '"User-ID";"ISBN";"Book-Rating"\r\n"1";"01";"0"\r\n"1";"0é";"7"\r\n',
        "BX-Users.csv": '"User-ID";"Location";"Age"\n"1";"a, b, c";NULL\n"2";"d";"244"\n"3";"";"9"',
        "BX-Books.csv": '"ISBN";"Book-Title";"Book-Author";"Year-Of-Publication";"Image-URL-S"\n'
        '"0é";"A \\"B\\"; C &amp; D";"E";"0";"http://x"\n"01";"F";"G";"1999";"http://y"\n',
    }
    with zipfile.ZipFile(path := tmp_path / "BX-CSV-Dump.zip", "w") as archive:
        for name, content in tables.items():
            archive.writestr(name, content.encode("latin-1"))
    data = load(path)
    assert list(data.values) == [7] and data.origin["dropped"]["zeros"] == 1
    assert len(load(path, DataOptions(zeros="keep"))) == 2
    books = data.item_catalogue.table
    assert list(books) == ["author", "title", "year"]
    assert books.loc["0é", "title"] == 'A "B"; C & D'
    np.testing.assert_array_equal(books["year"], [1999, np.nan])
    np.testing.assert_array_equal(data.user_catalogue.table["age"], [np.nan, np.nan, 9])


@pytest.mark.parametrize(
    "name, ratings, users, items, lowest, tables",
    [
        ("ml-100k", 100_000, 943, 1_682, 1, 2),
        ("ml-1m", 1_000_209, 6_040, 3_706, 1, 2),
        ("movietweetings", 100_000, 16_554, 10_506, 0, 1),
        # One of the 185,968 spellings is another book's ISBN after a space.
        ("book-crossing", 433_669, 77_805, 185_967, 1, 0),
    ],
)
def test_published_counts(real_data, name, ratings, users, items, lowest, tables):
    data = load(real_data / name)
    catalogues = data.user_catalogue, data.item_catalogue
    assert (len(data), *map(len, catalogues), data.values.min()) == (ratings, users, items, lowest)
    assert sum(catalogue.table is not None for catalogue in catalogues) == tables
    if tables:
        assert data.item_catalogue.attributes["title"].str.contains("Misérables").any()
