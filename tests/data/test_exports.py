"""Exports of shops and rating sites are read rightly, or stopped with the flag that settles it."""

import re
import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest

from ltlab.data import DataOptions, describe, fingerprint, load, summary_lines
from ltlab.errors import LtlabError
from ltlab.settings.scoring import Scoring
from ltlab.splits.protocols import choose_protocol

PLAIN = pd.DataFrame(
    {
        "user": np.repeat([1, 2, 3, 4], 3),
        "item": np.tile([101, 102, 103], 4),
        "rating": [5, 3, 4, 2, 4, 5, 1, 3, 4, 5, 2, 4],
    }
)
USER, ITEM, STARS = (PLAIN[name] for name in PLAIN)
AVERAGE = STARS.groupby(ITEM).transform("mean")
HEADLINE = ["Great", "Okay", "Great", "Poor"] * 3
DAYS = pd.date_range("2024-03-13", periods=12)
CSV = PLAIN.to_csv(index=False)


def frame(**columns):
    return pd.DataFrame(columns)


def is_plain(data):
    return fingerprint(data) == fingerprint(load(PLAIN))


def notes(data):
    return "\n".join(summary_lines(data))


def offers(source, cause, **options):
    """The data that each flag of the refusal gives."""
    with pytest.raises(LtlabError, match=cause) as refusal:
        load(source, DataOptions(**options))
    flags = re.findall(r"--([a-z-]+) ('[^']*'|[^ ]*[^ .;)])", str(refusal.value))
    stated = [{flag.replace("-", "_"): shlex.split(value)[0]} for flag, value in flags]
    return [load(source, DataOptions(**options | flag)) for flag in stated]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="export.csv"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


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


@pytest.mark.parametrize("codes", [[-1], [99], [9], [255], [-999], [9999], [98, 99], [-2, -1], [0]])
def test_codes_for_not_rated_stop(codes):
    unrated = frame(user=np.arange(6) + 5, item=101, rating=np.resize(codes, 6))
    dropped, *_, kept = offers(pd.concat([PLAIN, unrated]), "not rated")
    assert is_plain(dropped) and len(kept) == 18


@pytest.mark.parametrize(
    "scale",
    [[-1, 1], [-1, 0, 1], range(-3, 4), [0, 1], [0, 1, 2], range(6), [0, 50, 100], [1, 2, 5]],
)
def test_true_scales_load(scale):
    rating = np.random.default_rng(0).choice(list(scale), 300)
    assert len(load(frame(user=range(300), item=1, rating=rating))) == 300


def test_codes_beside_a_stated_scale_in_words_and_in_a_test_file():
    extra = frame(user=[1], item=[104], rating=[255])
    (data,) = offers(pd.concat([PLAIN, extra]), "outside the scale", scale="0,100")
    assert len(data) == 12 and data.origin["dropped"]["not_rated"] == 1
    worded = pd.concat([PLAIN, extra.assign(rating="Not rated")])
    assert is_plain(load(worded, DataOptions(not_rated=[-1, "not rated"])))
    with pytest.raises(LtlabError, match="--not-rated 255"):
        load(PLAIN, test=extra)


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


def test_numbered_headers(saved):
    numbered = PLAIN.set_axis(range(3), axis="columns")
    assert is_plain(load(saved(numbered.to_csv(index=False))))
    assert is_plain(load(saved(numbered.to_csv())))
    assert len(load(saved("0,1,2\n0,2,4\n1,1,3\n"))) == 3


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


def test_a_header_of_unknown_names_is_no_interaction(saved):
    with pytest.raises(LtlabError, match="no user column"):
        load(saved("kunde,artikel\nK1,A1\nK1,A2\nK2,A1\n"))


def test_a_long_file_is_judged_by_more_than_its_start():
    rows = np.arange(30_000)
    with pytest.raises(LtlabError, match="note could be one"):
        load(frame(user=rows % 101, item=rows % 307, note=1 + rows // 15_000))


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


@pytest.fixture
def many():
    """600 ratings from 1 to 5, by 150 users with four each."""
    rng = np.random.default_rng(0)
    stars = rng.choice([1, 2, 3, 4, 5], 600, p=[0.07, 0.08, 0.18, 0.3, 0.37])
    users = [f"u{row // 4}" for row in range(600)]
    return frame(user=users, item=1001 + np.arange(600) % 97, rating=stars)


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


@pytest.mark.parametrize("one, other", [("{}", "{}.0"), ("a{}@x.org", "A{}@x.org")])
def test_many_ids_in_two_spellings_stop(one, other):
    users = [(one if row % 3 else other).format(user) for row, user in enumerate(USER)]
    (exact,) = offers(PLAIN.assign(user=users), "4 ids in user have two spellings")
    assert len(exact.user_catalogue) == 8


def test_a_side_table_with_float_ids_names_that_cause(saved):
    with pytest.raises(LtlabError, match=r"another way: '101\.0' and '101'"):
        load(PLAIN, items=saved("item,title\n101.0,A\n"))


@pytest.mark.parametrize("code", [7, 8])
def test_a_code_just_above_the_scale_stops(many, code):
    dropped, kept = offers(many.assign(rating=many["rating"].mask(many.index < 9, code)), "apart")
    assert (len(dropped), len(kept)) == (591, 600)


@pytest.mark.parametrize(
    "counts", [[48, 22, 33, 32, 33, 32], [42, 6, 6, 12, 12, 36, 30, 66, 120, 96, 174]]
)
def test_true_zeros_load(counts):
    rating = np.repeat(range(len(counts)), counts)
    assert len(load(frame(user=range(len(rating)), item=1, rating=rating))) == len(rating)


@pytest.mark.parametrize("top, share", [(10, 0.07), (10, 0.02), (5, 0.03)])
def test_a_few_zeros_stop_unless_they_fall_on_poorly_rated_items(top, share):
    rng, rows = np.random.default_rng(0), np.arange(10_000)
    opinion = rng.normal(0.7, 0.1, 200)[rows % 200] + rng.normal(0, 0.17, len(rows))
    rated = frame(user=rows // 20, item=rows % 200, rating=(top * opinion).round().clip(1, top))

    def with_zeros(marked):
        return rated.assign(rating=rated["rating"].mask(marked, 0))

    dropped, _, kept = offers(with_zeros(unrated := rng.random(len(rows)) < share), "not rated")
    assert (len(dropped), len(kept)) == (len(rows) - unrated.sum(), len(rows))
    assert len(load(with_zeros(opinion < np.quantile(opinion, share)))) == len(rows)


def test_ids_that_equal_their_columns_numeric_names_are_no_header():
    table = frame(**{"1": [1, 3, 3], "2": [2, 2, 4], "rating": [5, 3, 4]})
    assert len(load(table, DataOptions(columns="1,2,3"))) == 3


@pytest.mark.parametrize("guest", ["A Google user", "Cliente", "0000-0000-0000"])
def test_a_busy_id_that_looks_like_no_person_stops(many, guest):
    dropped, kept = offers(many.assign(user=many["user"].mask(many.index < 16, guest)), "guests")
    assert (len(dropped), len(kept)) == (584, 600)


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


@pytest.mark.parametrize("cells", [[True, False], ["Recommended", "Not Recommended"]])
def test_thumbs_are_ones_and_zeros(cells):
    rated, _ = offers(frame(user=USER, item=ITEM, answer=cells * 6), "answer could be one")
    assert list(rated.values[rated.positions.argsort()]) == [1, 0] * 6


@pytest.mark.parametrize("cells", [["good", "bad"], ["4/5", "4/10"]])
def test_other_words_must_be_written_as_numbers(cells):
    with pytest.raises(LtlabError, match="Write the ratings as numbers"):
        load(PLAIN.assign(rating=cells * 6))


def test_other_spellings_of_a_header(saved):
    assert is_plain(load(saved(CSV + "User ID,Item ID,Rating\n")))
    assert is_plain(load(saved(CSV.replace("user,item,rating", "1,2,3"))))
    assert len(load(saved("1,2,3\n2,1,4\n"))) == 2


def test_a_published_file_needs_no_note_on_its_order(saved):
    assert "no header" not in notes(load(saved("1\t101\t5\t881250949\n", "u.data")))


def test_seen_keep_refuses_a_test_file_that_lost_pairs():
    data = load(PLAIN[["user", "item"]], test=frame(user=[1, 1], item=[101, 104]))
    with pytest.raises(LtlabError, match="--seen keep cannot score"):
        choose_protocol(data, Scoring(seen="keep"))


def test_a_parquet_column_that_is_not_used_is_not_unpacked(saved, monkeypatch):
    monkeypatch.setattr("ltlab.data.formats.files.MAX_BYTES", 50_000)
    assert is_plain(load(saved(PLAIN.assign(review="x" * 10_000).to_parquet())))


def test_a_spreadsheets_own_names_for_the_date_and_the_title():
    watched = PLAIN.assign(**{"Watched on": DAYS, "Released on": DAYS[ITEM - 101]})
    films = pd.DataFrame({"Film ID": [101, 102, 103], "Film name": ["Up", "Her", "Jaws"]})
    data = load(watched.assign(**{"Joined on": DAYS[USER]}), items=films)
    assert data.origin["columns"]["time"] == "Watched on"
    assert list(data.item_catalogue.attributes["title"]) == ["Up", "Her", "Jaws"]
    assert load(watched.drop(columns="Watched on")).times is None
