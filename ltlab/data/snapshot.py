"""A data set as a study keeps it: Parquet and JSON files in one folder.

snapshot.json                 format version, scale and origin; written last
ratings.parquet               the row arrays of `Ratings`, under their own names
users.parquet, items.parquet  ids in code order
users_table.parquet, ...      side tables, where there are any
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ltlab.data.catalogue import Catalogue
from ltlab.data.ratings import Ratings
from ltlab.errors import LtlabError

FORMAT = 1
ARRAYS = ("users", "items", "values", "times", "positions", "given_test")


def save_snapshot(data: Ratings, folder: str | Path) -> None:
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / "snapshot.json"
    manifest.unlink(missing_ok=True)  # A half-written snapshot must not open.
    arrays = {name: array for name in ARRAYS if (array := getattr(data, name)) is not None}
    pd.DataFrame(arrays, copy=False).to_parquet(
        folder / "ratings.parquet", use_dictionary=["values"]
    )
    for side, catalogue in (("users", data.user_catalogue), ("items", data.item_catalogue)):
        pd.DataFrame({"id": catalogue.ids}).to_parquet(folder / f"{side}.parquet")
        table = folder / f"{side}_table.parquet"
        table.unlink(missing_ok=True)
        if catalogue.table is not None:
            catalogue.table.to_parquet(table, index=True)
    facts = {"format": FORMAT, "scale": data.scale, "origin": data.origin}
    manifest.write_text(json.dumps(facts, indent=2), encoding="utf-8")


def open_snapshot(folder: str | Path) -> Ratings:
    folder = Path(folder)
    try:
        facts = json.loads((folder / "snapshot.json").read_text(encoding="utf-8"))
        if facts["format"] > FORMAT:
            raise LtlabError(f"The data in {folder} was saved by a newer ltlab. Please upgrade.")
        rows = pd.read_parquet(folder / "ratings.parquet")
        arrays = {name: rows[name].to_numpy(copy=True) if name in rows else None for name in ARRAYS}
        return Ratings(
            **arrays,  # type: ignore[arg-type]
            user_catalogue=_open_catalogue(folder, "users"),
            item_catalogue=_open_catalogue(folder, "items"),
            scale=facts["scale"] and tuple(facts["scale"]),
            origin=facts["origin"],
        )
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise LtlabError(f"The data saved in {folder} is missing or damaged: {error}") from error


def _open_catalogue(folder: Path, side: str) -> Catalogue:
    ids = pd.Index(pd.read_parquet(folder / f"{side}.parquet")["id"]).rename(None)
    table = folder / f"{side}_table.parquet"
    return Catalogue(ids, pd.read_parquet(table) if table.exists() else None)


def fingerprint(data: Ratings) -> str:
    """A SHA-256 of all that a result can depend on: not row order, file format or origin."""
    digest = hashlib.sha256(json.dumps(data.scale and [float(end) for end in data.scale]).encode())
    for name in ARRAYS:
        if name != "positions" and (array := getattr(data, name)) is not None:
            digest.update(name.encode())
            # Zero and NaN each have several bit patterns.
            digest.update(np.nan_to_num(array + 0.0, nan=np.inf).astype("<f8", copy=False).data)
    for catalogue in (data.user_catalogue, data.item_catalogue):
        digest.update(json.dumps(catalogue.ids.tolist()).encode())
        if catalogue.table is not None:
            table = catalogue.table.sort_index().sort_index(axis="columns").astype(object)
            cells = table.where(table.notna(), None).to_dict("split")
            digest.update(json.dumps(cells, default=str).encode())
    return digest.hexdigest()
