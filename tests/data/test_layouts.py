"""Headers, folders and shapes of file that are read rightly, or stopped with their cause."""

import zipfile

import pytest

from data.exports import CSV, PLAIN, frame, is_plain, notes
from ltlab.data import DataOptions, load
from ltlab.errors import LtlabError


def test_numbered_headers(saved):
    numbered = PLAIN.set_axis(range(3), axis="columns")
    assert is_plain(load(saved(numbered.to_csv(index=False))))
    assert is_plain(load(saved(numbered.to_csv())))


@pytest.mark.parametrize(
    "rows, header",
    [
        ("0,1,2\n0,2,4\n1,1,3\n", "user,item,rating"),
        ("1,2,3\n2,1,4\n3,1,5\n", "user,item,rating"),
        ("0,1\n0,2\n1,1\n", "user,item"),
    ],
)
def test_a_first_line_that_may_be_data_or_column_numbers_stops(saved, rows, header):
    with pytest.raises(LtlabError, match=f"line 1: .*may number the columns.* {header} above"):
        load(saved(rows))
    assert len(load(saved(f"{header}\n{rows}"))) == 3
    assert len(load(saved(rows.partition("\n")[2]))) == 2


def test_folders_of_parts(saved, tmp_path):
    for name in ("spark/_SUCCESS", "spark/.part-0.crc", "spark/part-2-c000.csv"):
        saved("", name)
    for at, part in enumerate((PLAIN[:6], PLAIN[6:].iloc[:, ::-1])):
        saved(part.to_csv(index=False), f"spark/part-{at}-c000.csv")
        saved(part.astype([int, str][at]).to_parquet(), f"dask/part.{at}.parquet")
    PLAIN.to_parquet(tmp_path / "hive", partition_cols=["rating", "user"])
    with zipfile.ZipFile(tmp_path / "hive.zip", "w") as archive:
        for file in (tmp_path / "hive").rglob("*.parquet"):
            archive.write(file, file.relative_to(tmp_path))
    for name in ("spark", "dask", "hive", "hive.zip"):
        assert is_plain(load(tmp_path / name))
    saved("user,item,rating\n9,101,good\n", "spark/part-10-c000.csv")
    with pytest.raises(LtlabError, match=r"part-10-c000\.csv, line 2: 'good'"):
        load(tmp_path / "spark")


def test_a_training_file_and_a_test_file_are_no_parts(saved):
    saved(CSV, "train.csv")
    with pytest.raises(LtlabError, match="Pass one of them"):
        load(saved(CSV, "test.csv").parent)


@pytest.mark.parametrize(
    "content",
    [
        "4,-7.5,99,4.25,8,1.5\n3,99,-2.5,99,1.75,6\n",
        "user,Alpha,Beta\nu1,5,\nu2,4,2\n",
        "1:\n9001,5,2024-03-13\n9002,2,2024-03-16\n2:\n9001,3,2024-03-14\n",
        " user | item \n------+------\n    1 |  101\n    2 |  101\n(2 rows)\n",
        "INSERT INTO ratings VALUES\n(1,101,5),\n(1,102,3),\n(2,101,4);\n",
        "1\t101\t5\n1\t102\t3\n2\t103\t\t5\n",
        "1:\n9001,5,2024-03-13\n9002,2,2024-03-16\n",
        "0 1 2 3 4 5\n1 7 8\n2 4 6 8 9\n",
    ],
)
def test_other_shapes_show_how_they_were_split(saved, content):
    with pytest.raises(
        LtlabError, match=r"(?s)split like this:\n  \[.*one row for each"
    ) as refusal:
        load(saved(content))
    assert "1,2,3" not in str(refusal.value)


def test_a_guessed_encoding_is_named(saved):
    data = load(saved("user,item,rating\nпётр,101,5\n".encode("cp1251")))
    assert "windows-1252" in notes(data) and "--encoding" in notes(data)


def test_a_header_of_unknown_names_is_no_interaction(saved):
    with pytest.raises(LtlabError, match="no user column"):
        load(saved("kunde,artikel\nK1,A1\nK1,A2\nK2,A1\n"))


def test_a_namesake_of_the_ratings_file_stops(saved):
    folder = saved(CSV, "ratings.csv").parent
    for name in ("ratings_small.csv", "ratings_test.csv"):
        saved(CSV, name)
    saved("item,mean\n101,3\n", "ratings_summary.csv")
    assert is_plain(load(folder))
    saved(CSV, "ratings (1).csv")
    with pytest.raises(LtlabError, match=r"ratings.csv and ratings \(1\).csv"):
        load(folder)
    assert is_plain(load(folder / "ratings.csv"))


def test_ids_that_equal_their_columns_numeric_names_are_no_header():
    table = frame(**{"1": [1, 3, 3], "2": [2, 2, 4], "rating": [5, 3, 4]})
    assert len(load(table, DataOptions(columns="1,2,3"))) == 3


def test_other_spellings_of_a_header(saved):
    assert is_plain(load(saved(CSV + "User ID,Item ID,Rating\n")))
    assert is_plain(load(saved(CSV.replace("user,item,rating", "1,2,3"))))


def test_a_published_file_needs_no_note_on_its_order(saved):
    assert "no header" not in notes(load(saved("1\t101\t5\t881250949\n", "u.data")))


def test_a_parquet_column_that_is_not_used_is_not_unpacked(saved, monkeypatch):
    monkeypatch.setattr("ltlab.data.formats.files.MAX_BYTES", 50_000)
    assert is_plain(load(saved(PLAIN.assign(review="x" * 10_000).to_parquet())))
