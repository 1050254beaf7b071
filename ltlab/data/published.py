"""How MovieLens, MovieTweetings and Book-Crossing lay out their files."""

import html
import re
from collections.abc import Iterable
from typing import cast

import numpy as np
import pandas as pd

from ltlab.data.columns.names import simplified
from ltlab.data.formats.files import File, list_files, matching, plain_name

RATINGS_FILES = (
    r"u\.data",
    r"ratings\.dat",
    r"bx-book-ratings.*\.csv",
    r"ratings\.\w+",
    r".*\.inter",
)
ML_100K, ML_1M = r"u\.data|u\w\.(base|test)", r"ratings\.dat|r\w\.(train|test)"
ML_100K_GENRES = (
    "Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|Film-Noir|"
    "Horror|Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)
# The side tables that have no header, by file name and width. Unnamed columns are left out.
HEADERS = {
    ("u.user", 5): ["id", "age", "gender", "occupation", "location"],
    ("u.item", 24): ["id", "title", "", "", "", "", *ML_100K_GENRES.split("|")],
    ("users.dat", 5): ["id", "gender", "age", "occupation", "location"],
    ("users.dat", 2): ["id", ""],
    ("movies.dat", 3): ["id", "title", "genres"],
}
BOOK_CROSSING_HEADERS = ({"userid", "location", "age"}, {"isbn", "booktitle", "bookauthor"})


def is_book_crossing(file: File | None, columns: dict[str, str]) -> bool:
    names = {simplified(name) for name in columns.values()}
    named = file is not None and plain_name(file).startswith("bx-book-ratings")
    return named or {"isbn", "bookrating"} <= names


def side_files(file: File, columns: dict[str, str]) -> dict[str, File]:
    """The user and item tables that were published with a ratings file, if they are beside it."""
    name = plain_name(file)
    if re.fullmatch(ML_100K, name):
        patterns = {"user": r"u\.user", "item": r"u\.item"}
    elif re.fullmatch(ML_1M, name):
        patterns = {"user": r"users\.dat", "item": r"movies\.dat"}
    elif is_book_crossing(file, columns):
        patterns = {"user": r"bx-users.*\.csv|users\.csv", "item": r"bx-books.*\.csv|books\.csv"}
    elif name == "ratings.csv" and columns["item"] == "movieId":
        patterns = {"item": r"movies\.csv"}
    else:
        return {}
    beside = list_files(cast(File, file.parent)) or []
    return {role: found[0] for role in patterns if (found := matching(beside, patterns[role]))}


def has_known_order(file: File) -> bool:
    return bool(re.fullmatch(f"{ML_100K}|{ML_1M}", plain_name(file)))


def has_no_header(file: File) -> bool:
    return any(plain_name(file) == name for name, _ in HEADERS)


def is_published(header: Iterable[str]) -> bool:
    """Whether a header is that of one of Book-Crossing's side tables."""
    names = set(map(simplified, header))
    return any(known <= names for known in BOOK_CROSSING_HEADERS)


def tidied(table: pd.DataFrame) -> pd.DataFrame:
    """A published table without its known faults: HTML entities, and impossible years and ages."""
    flags = ML_100K_GENRES.lower().split("|")
    if set(flags) <= set(table):
        labels = np.array(ML_100K_GENRES.split("|"))
        genres = pd.Series(["|".join(labels[row]) for row in table[flags].eq(1).to_numpy()])
        table = table.drop(columns=flags).assign(genres=genres.where(genres != "").array)
    for name in {"title", "author", "publisher"}.intersection(table):
        kind, texts = table[name].dtype.name, table[name].astype(object)
        table[name] = texts.map(html.unescape, na_action="ignore").astype(kind)
    for name, low, high in (("year", 1000, 2006), ("age", 5, 100)):
        # MovieLens-1M, which has genders, writes 1 for "under 18".
        if name in table.select_dtypes("number") and "gender" not in table:
            table[name] = table[name].where(table[name].between(low, high))
    return table
