"""Every way of saving the same ratings gives the same data, or a message that names the cause."""

import bz2
import gzip
import io
import json
import lzma
import random
import uuid
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ltlab.data import DataOptions, load, read_pairs, summary_lines
from ltlab.data.formats import files
from ltlab.errors import LtlabError

HEADER = ["user", "item", "rating", "time"]
ROWS = [
    ("José", "0155061224", 4.5, 1704153600),
    ("NA", "café", 3.0, 1710460800),
    ("NA", "0155061224", 1.5, 1703462400),
    ("007", "null", 5.0, 1706745600),
]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def text(separator=",", header=HEADER, cell=str, end="\n"):
    lines = [header] * bool(header) + ROWS
    return "".join(separator.join(map(cell, line)) + end for line in lines)


def rows_of(data):
    columns = (
        data.user_catalogue.ids[data.users],
        data.item_catalogue.ids[data.items],
        data.values,
        [None] * len(data) if data.times is None else data.times,
    )
    rows = list(zip(*columns, strict=True))
    return [rows[at] for at in np.argsort(data.positions)]


def parquet(table):
    pq.write_table(table, stream := io.BytesIO())
    return stream.getvalue()


RECORDS = FRAME.to_dict("records")
SAME = {
    **{f"separator {mark!r}": text(mark) for mark in [",", "\t", ";", "::", "|", " ", "   "]},
    **{f"no header {mark!r}": text(mark, None) for mark in [",", "\t", ";", "::", "|", " "]},
    **{name: text().encode(name) for name in ["utf-8-sig", "utf-16", "utf-32", "latin-1"]},
    **{f"line end {end!r}": text(end=end) for end in ["\r\n", "\r", "\n\n", "\r\r\n", ",\n"]},
    "utf-16 big-endian": ("\ufeff" + text("\t", end="\r\n")).encode("utf-16-be"),
    "decomposed accents": text().replace("é", "e\u0301"),
    "decimal commas": text(";").replace(".", ","),
    "decimal commas, no header": text(";", None).replace(".", ","),
    "decimal commas, spaces": text(" ", None).replace(".", ","),
    "quoted decimal commas": text(cell=lambda cell: f'"{cell}"').replace(".", ","),
    "padded": text(cell=lambda cell: f"  {cell}\xa0"),
    "padded quotes": text(cell=lambda cell: f' "{cell}" '),
    "title": "User and item ratings, 2024\n\n" + text(),
    "title, no header": "Shop export\n" + text(header=None),
    "comments": "# user ratings by item\n# 4 rows, 3 users, 3 items\n" + text(" ", None),
    "commented header": "# From the shop\n# " + text(" "),
    "separator line": "sep=;\n" + text(";"),
    "empty rows": text().replace("\nNA", "\n,,,\n  \nNA") + ",,,\n",
    "separator after data only": text(end=",\n").replace("time,", "time"),
    "other names": text(header=["Customer ID", "SKU", "Stars (1-5)", "Timestamp"]),
    "recbole": text("\t", ["user_id:token", "item_id:token", "rating:float", "timestamp:float"]),
    "other order": FRAME.iloc[:, ::-1].to_csv(),
    "reviews": FRAME.assign(title="x", review='Good; "very"\ngood, really').to_csv(index=False),
    "bare quote in tabs": text("\t", end='\t"so good\n').replace('time\t"so good', "time\treview"),
    "gzip": gzip.compress(text().encode("latin-1")),
    "bzip2": bz2.compress(text().encode()),
    "bzip2, level 1": bz2.compress(text().encode(), 1),
    "a very long cell": FRAME.assign(review="word " * 40_000).to_csv(index=False),
    "parquet, index first": parquet(pa.table({"__index_level_0__": [9, 8, 7, 6], **FRAME})),
    "parquet, delta texts": FRAME.to_parquet(
        use_dictionary=False, column_encoding={"user": "DELTA_BYTE_ARRAY"}
    ),
    "xz": lzma.compress(text().encode()),
    "parquet": FRAME.to_parquet(),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json lines, mixed types": "\n".join(map(json.dumps, RECORDS)).replace("3.0", '"3"'),
    "json array": json.dumps(RECORDS, indent=1),
}


@pytest.mark.parametrize("form", SAME)
def test_ordinary_files_give_the_same_ratings_and_pairs(saved, form):
    path = saved(SAME[form])
    assert rows_of(load(path)) == ROWS
    assert list(read_pairs(path).itertuples(index=False, name=None)) == ROWS


def test_archives_and_folders_with_one_table(tmp_path, saved):
    with zipfile.ZipFile(tmp_path / "export.ZIP", "w") as archive:
        archive.writestr("export/shop.csv", text())
        archive.writestr("export/README.txt", "Read me")
        archive.writestr("__MACOSX/._shop.csv", "\0")
    assert rows_of(load(tmp_path / "export.ZIP")) == ROWS
    saved(text(), "a.csv")
    assert rows_of(load(tmp_path)) == ROWS
    saved("item,title\n1,One\n", "b.csv")
    with pytest.raises(LtlabError, match=r"several tables \(a.csv, b.csv\)"):
        load(tmp_path)


def test_workbook_with_a_title_real_dates_and_several_sheets(tmp_path):
    path = tmp_path / "shop.xlsx"
    dated = FRAME.assign(time=pd.to_datetime(FRAME["time"], unit="s"))
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["Exported today"]}).to_excel(book, sheet_name="About", index=False)
        dated.to_excel(book, sheet_name="May", index=False, startrow=2, startcol=1)
        book.sheets["May"]["A1"] = "Our ratings"
    assert rows_of(load(path)) == ROWS
    with pd.ExcelWriter(path, mode="a") as book:
        dated.assign(rating=[1, 2, "good", 4]).to_excel(book, sheet_name="June", index=False)
    with pytest.raises(LtlabError, match=r"\(May, June\).*--sheet"):
        load(path)
    assert rows_of(load(path, DataOptions(sheet="May"))) == ROWS
    with pytest.raises(LtlabError, match=r"sheet June\), row 4: 'good'"):
        load(path, DataOptions(sheet="June"))


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_index(["user", "item"]),
        FRAME.set_axis([7, 7, 3, 1]),
        FRAME.set_axis(range(4), axis="columns"),
        FRAME.astype({"user": "category", "item": object, "rating": "float32", "time": "Int64"}),
        FRAME.assign(time=pd.to_datetime(FRAME["time"], unit="s", utc=True).dt.tz_convert("CET")),
        FRAME.assign(time=pd.to_datetime(FRAME["time"], unit="s").dt.date),
        FRAME.assign(rating=["4,5", 3, 1.5, "5"]),
    ],
)
def test_data_frames(frame):
    before = frame.copy()
    assert rows_of(load(frame)) == ROWS
    pd.testing.assert_frame_equal(frame, before)


def test_numeric_ids_become_their_digits(saved):
    frame = pd.DataFrame({"user": [1.0, 20.0], "item": [2**63 + 1, 5], "rating": [1, 2]})
    expected = [("1", str(2**63 + 1), 1, None), ("20", "5", 2, None)]
    assert rows_of(load(frame)) == expected
    assert rows_of(load(saved(frame.to_json(orient="records", lines=True)))) == expected
    with pytest.raises(LtlabError, match="rounded"):
        load(frame.astype(float))


KEYS = [uuid.UUID(int=1), uuid.uuid5(uuid.NAMESPACE_DNS, "x")]


@pytest.mark.parametrize(
    "column, ids",
    [
        (pa.array([Decimal(0), Decimal(100)], pa.decimal128(38, 10)), ["0", "100"]),
        (pa.array([key.bytes for key in KEYS], pa.binary(16)), list(map(str, KEYS))),
        (pa.array([b"ab", b"\xff\n"]), ["ab", "ff0a"]),
    ],
)
def test_typed_parquet_ids(saved, column, ids):
    data = load(saved(parquet(pa.table({"user": column, "item": [1, 2], "rating": [1, 2]}))))
    assert [row[0] for row in rows_of(data)] == ids


@pytest.mark.parametrize("first", ["2024-01-02", None])
def test_json_texts_that_look_like_dates_stay_texts(saved, first):
    records = [{"user": 1, "item": day, "rating": 2} for day in (first, "2024-01-01")]
    assert rows_of(load(saved("\n".join(map(json.dumps, records)))))[-1][1] == "2024-01-01"


def test_backslashes_escape_quotes_only_where_the_file_shows_it(saved):
    escaped = '"user";"item";"rating"\n"1";"\\"88\\"";"3"\n"1";"a;b";"4"\n'
    assert list(read_pairs(saved(escaped))["item"]) == ['"88"', "a;b"]
    literal = 'user,item,rating\n1,"C:\\dir\\",3\n1,"say ""a""",4\n'
    assert list(read_pairs(saved(literal))["item"]) == ["C:\\dir\\", 'say "a"']


def test_stated_encoding(saved):
    path = saved("user,item,rating\nИван,книга,4\n".encode("cp1251"))
    assert rows_of(load(path, DataOptions(encoding="cp1251"))) == [("Иван", "книга", 4, None)]
    with pytest.raises(LtlabError, match="--encoding utf-8"):
        load(path, DataOptions(encoding="utf-8"))


@pytest.mark.parametrize(
    "content, columns",
    [
        (text(header=["Wer", "Was", "Note", "Wann"]), "wer, WAS ,note,wann"),
        (text(header=["Wer", "Was", "Note", "Wann"]), "1,2,3,4"),
        ("Bericht, Mai, 2024\n" + text(header=["Wer", "Was", "Note", "Wann"]), "wer,was,note,wann"),
        (text(header=["userId", "movieId", "rating", "timestamp"]), "user,item,rating,time"),
        (FRAME.iloc[:, ::-1].to_csv(header=False), "5,4,3,2"),
        (FRAME.iloc[:, ::-1].to_csv(header=False, index=False), "time,rating,item,user"),
        (FRAME.iloc[:, ::-1].to_csv(index=False), "time,rating,item,user"),
    ],
)
def test_stated_columns(saved, content, columns):
    assert rows_of(load(saved(content), DataOptions(columns=columns))) == ROWS


def test_the_mapping_and_scale_are_reported(saved):
    data = load(saved(text(header=["userId", "ASIN", "Overall", "batch"])))
    assert data.times is None and data.scale is None
    assert data.origin["columns"] == {"user": "userId", "item": "ASIN", "rating": "Overall"}
    assert summary_lines(data)[1] == (
        "Columns userId, ASIN, Overall as user, item, rating. Scale 1.5 to 5 (observed)."
    )


def times_of(spellings, dates=None):
    frame = pd.DataFrame({"user": "u", "item": "i", "time": spellings})
    return list(read_pairs(frame, options=DataOptions(dates=dates))["time"])


@pytest.mark.parametrize(
    "spellings",
    [
        ["2024-01-02", "2024-03-15"],
        ["2024-01-02T01:00:00+01:00", "2024-03-15T00:00:00Z"],
        ["2024-01-02 00:00", "2024-03-14T19:00:00-05:00"],
        ["2024-01-01 16:00:00 PST", "2024-03-14 17:00:00 PDT"],
        ["Mon Jan 01 19:00:00 EST 2024", "Fri Mar 15 2024 01:00:00 GMT+0100 (Central European)"],
        ["2024-01-02 00:00:00 UTC", "2024-03-15 05:30:00 +0530 IST"],
        ["2024/1/2", "2024/03/15"],
        ["02/01/2024", "15/03/2024"],
        ["1/2/24 12:00 AM", "3/15/24 12:00 AM"],
        ["02.01.2024", "15.3.2024 00:00:00"],
        ["2 Jan 2024", "March 15, 2024"],
        ["02-Jan-24", "15-Mar-24"],
        ["20240102", "20240315"],
        ["20240102000000", "20240315000000"],
        ["45293", "45366,0"],
        ["1704153600000", "1710460800000000"],
        ["1704153600", "2024-03-15"],
    ],
)
def test_spellings_of_time(spellings):
    assert times_of(spellings) == [1704153600, 1710460800]
    assert times_of([*spellings, "", "0000-00-00"])[:2] == [1704153600, 1710460800]


def test_a_zone_with_several_meanings_is_refused():
    with pytest.raises(LtlabError, match=r"IST.* time zone"):
        times_of(["2024-01-02 10:00:00 IST"])


def test_day_and_month_are_never_guessed():
    for unsettled in (["02/01/2024", "03/04/2024"], ["13/01/2024", "01/13/2024"], ["24-01-31"]):
        with pytest.raises(LtlabError, match=r"row 1: .*--dates day-first"):
            times_of(unsettled)
    assert times_of(["02/01/2024"], "day-first") == [1704153600]
    assert times_of(["01/02/2024"], "month-first") == [1704153600]
    with pytest.raises(LtlabError, match="row 2: '13/01/2024' in time is not a date"):
        times_of(["01/02/2024", "13/01/2024"], "month-first")


TOP = "user,item,rating\n"


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "is empty"),
        ("\ufeff \r\n\r\n", "is empty"),
        (TOP, "no rows below line 1"),
        (TOP + ",,\n", "only empty rows"),
        (TOP + "a,b,\n", "no ratings"),
        ("Title\n\n" + TOP + "a,b,1\n\na,c,five\n", "line 6: 'five' in rating is not a number"),
        ('user,item,rating,note\na,b,1,"x\ny"\na,c,inf,z\n', "line 4: 'inf'"),
        ("1,2,five\n1,3,4\n", "line 1: 'five' in column 3"),
        ("1 2 3\n\n  1 3 x\n", "line 3: 'x'"),
        ("1,2,8812\n", "line 1: '8812' in column 3 is too large.*--columns"),
        ("1,2,4,5\n1,3,3,0\n", "line 1: '5' in column 4 is too small for a time"),
        (TOP + "a,b,4\na,c,4,5\n", "line 3: 4 cells, where the table has 3"),
        (TOP + "a,b,4\na;c;4\n", "line 3: 1 cell.*another separator"),
        (TOP + 'a,"b,4\na,c,3\n', "line 2: a quotation mark"),
        (TOP + 'a,"b,4\na,c",3\n', "line 2: .* runs over several lines"),
        ('user,item,rating,note\na,b,4,"so\na,c,3,"bad\n', "line 2: a quotation mark"),
        (TOP + "a,9.78014E+12,4\n", "line 2: .* rounded"),
        (TOP + "".join(f"a,{n},1\n" for n in range(10)), "every rating in rating is 1"),
        ("user,item,rating,date\na,b,4,soon\n", "line 2: 'soon' in date is not a date"),
        ("wer,was,note\na,b,4\n", r"no user column in its header \(wer, was, note\).*--columns"),
        ("user,movie_id,book_id,rating\na,b,c,4\n", "item could be movie_id .* or book_id"),
        ("user,1,2\na,4,5\nb,3,1\n", "no item column"),
        ("1\n3\n", "line 1: found 1 column"),
        ("1,2,3,4,5\n", "line 1: found 5 columns.*--columns"),
        ('{"user":1,"item":2,"rating":3}\n\n{"user":1,"item":3,"rating":"x"}', "line 3: 'x'"),
        ('{"user":1,"item":2,"rating":3}\n{"user":1,', "line 2: not valid JSON"),
        ('{"user":1,"item":2,"rating":null}', "no ratings"),
        ('{"user":1,"item":2,"rating":NaN}', "no ratings"),
        (gzip.compress(text().encode())[:-9], "cannot be read"),
        (FRAME.to_parquet()[:-9], "damaged Parquet"),
        (b"PK\x03\x04 cut short", "cannot be read as a workbook"),
        (text().encode("utf-16-le"), "--encoding utf-16-le"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "bytes",
)
def test_bad_files_are_named_with_line_and_cause(saved, content, message):
    with pytest.raises(LtlabError, match=f"(?s)ratings.csv.*{message}"):
        load(saved(content))


@pytest.mark.parametrize(
    "columns, message",
    [
        ("user", "should list"),
        ("user,iten,rating", "Did you mean 'item'"),
        ("1,2,9", "no column 9"),
        ("1,1,3", "twice"),
    ],
)
def test_bad_columns(saved, columns, message):
    with pytest.raises(LtlabError, match=message):
        load(saved(text()), DataOptions(columns=columns))


def test_missing_sources_get_a_suggestion(saved):
    with pytest.raises(LtlabError, match=r"Did you mean .*ratings\.csv"):
        load(saved(text()).with_name("rating.csv"))
    with pytest.raises(LtlabError, match="Did you mean 'ml-100k'"):
        load("ml100k")


def test_limits(saved, monkeypatch):
    huge = saved(text())
    with huge.open("ab") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(LtlabError, match="limit of 2 GB"):
        load(huge)
    monkeypatch.setattr(files, "MAX_ROWS", 3)
    for source in (saved(text()), saved(FRAME.to_parquet(), "r.parquet"), FRAME):
        with pytest.raises(LtlabError, match="4 rows, and the limit is 3"):
            load(source)
    monkeypatch.setattr(files, "MAX_BYTES", 1_000)
    with pytest.raises(LtlabError, match="more than the limit"):
        load(saved(gzip.compress(text().encode() * 100)))


@pytest.mark.parametrize(
    "cell, settings",
    [
        ("x" * 2_000, {}),
        (["x" * 2_000], {}),
        ({"text": "x" * 2_000}, {}),
        ([0] * 250, {}),
        ("x" * 2_000, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    ],
    ids=["text", "list", "struct", "numbers", "delta"],
)
def test_parquet_is_measured_unpacked(saved, monkeypatch, cell, settings):
    frame = pd.DataFrame({"user": "u", "item": "i", "note": [cell] * 1_000})
    path = saved(frame.to_parquet(**settings))
    monkeypatch.setattr(files, "MAX_BYTES", 3_000_000)
    assert len(load(path)) == 1 and path.stat().st_size < 50_000
    monkeypatch.setattr(files, "MAX_BYTES", 1_000_000)
    with pytest.raises(LtlabError, match="more than the limit"):
        load(path)


def test_pairs_keep_order_repeats_and_rows_without_a_rating(saved):
    assert read_pairs(saved("b,02\na,1\n\nb,02\n")).to_dict("list") == {
        "user": ["b", "a", "b"],
        "item": ["02", "1", "02"],
    }
    pairs = read_pairs(saved("item,user,rating\n1,a,\n1,a,4\n"))
    assert list(pairs["user"]) == ["a", "a"] and list(pairs["rating"].isna()) == [True, False]


def test_damaged_files_never_crash(saved):
    rng = random.Random(0)
    samples = [form.encode() if isinstance(form, str) else form for form in SAME.values()]
    refused = 0
    for _ in range(300):
        content = bytearray(rng.choice(samples))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.choice([0, 1, 9])] = rng.choices(b'",;\n\t \\\0\xe9{9-', k=1)
        try:
            assert np.isfinite(load(saved(content)).values).all()
        except LtlabError:
            refused += 1
    assert 0 < refused < 300
