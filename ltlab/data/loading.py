"""From what the user names to a clean data set."""

import gzip
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ltlab.data.catalogue import Catalogue
from ltlab.data.demo import synthetic
from ltlab.data.options import DataOptions
from ltlab.data.ratings import Ratings
from ltlab.errors import LtlabError

ROLES = ["user", "item", "rating", "time"]


def _read(path: Path) -> pd.DataFrame:
    if not path.exists():
        raise LtlabError(f"{path} does not exist.")
    raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    text = raw.decode("utf-8" if "tweet" in str(path) else "latin-1").replace("::", "\t")
    separator = next(mark for mark in "\t|;," if mark in text.partition("\n")[0])
    return pd.read_csv(io.StringIO(text), sep=separator, header=None, dtype=str, na_filter=False)


def read_pairs(source: str | Path | pd.DataFrame, columns: str | None = None) -> pd.DataFrame:
    """Users and items as text, with ratings and times if present, in file order."""
    rows = source if isinstance(source, pd.DataFrame) else _read(Path(source))
    rows = rows.iloc[int("user" in str(rows.iloc[0, 0]).lower()) :, :4]
    rows = rows.set_axis(ROLES[: rows.shape[1]], axis="columns").reset_index(drop=True)
    return rows.astype({role: str if role in ROLES[:2] else float for role in rows})


def load(
    source: str | Path | pd.DataFrame | Ratings = "demo", options: DataOptions | None = None
) -> Ratings:
    """Read and clean ratings."""
    options = options or DataOptions()
    if isinstance(source, Ratings):
        return source
    if isinstance(source, str) and source == "demo":
        return synthetic()
    path = None if isinstance(source, pd.DataFrame) else Path(source)
    if path and path.is_dir():
        path = next(f for name in ("u.data", "*[rR]atings*") for f in path.glob(name))
    rows = read_pairs(path or source).assign(test=False)
    if options.test:
        rows = pd.concat([rows, read_pairs(options.test).assign(test=True)])
    if path and path.name.startswith("BX"):
        rows = rows[rows["rating"] != 0]
    rows = rows.drop_duplicates(["user", "item"], keep="last")
    data = Ratings.from_columns(rows["user"], rows["item"], rows["rating"], rows.get("time"))
    users, items = _sides(path.parent) if path else (None, None)
    return replace(
        data,
        user_catalogue=Catalogue(data.user_catalogue.ids, users),
        item_catalogue=Catalogue(data.item_catalogue.ids, items),
        given_test=rows["test"].to_numpy()[data.positions] if options.test else None,
        origin={"source": str(path or "DataFrame")},
    )


def _sides(folder: Path) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    users = items = None
    for name, names in (("u.user", ["age", "gender"]), ("users.dat", ["gender", "age"])):
        if (folder / name).exists():
            users = _read(folder / name).set_index(0).rename_axis(None)
            users.columns = [*names, "occupation", "location"]
            users = users.astype({"age": float, "gender": "category", "occupation": "category"})
    if (folder / "u.item").exists():
        table = _read(folder / "u.item").set_index(0)
        labels = np.array(_read(folder / "u.genre")[0])
        genres = ["|".join(labels[row]) for row in (table.iloc[:, 4:] == "1").to_numpy()]
        items = pd.DataFrame({"title": table[1], "genres": genres})
    if (folder / "movies.dat").exists():
        items = _read(folder / "movies.dat").set_index(0).set_axis(["title", "genres"], axis=1)
    if items is not None:
        items = items[~items.index.duplicated()].rename_axis(None)
        items["year"] = items["title"].str.extract(r"\((\d{4})\)")[0].astype(float)
    return users, items
