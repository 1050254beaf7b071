"""A data set as a study keeps it: Parquet and JSON files in one folder.

snapshot.json                 format version, scale, kind and origin; written last
ratings.parquet               the row arrays of `Ratings`, under their own names
users.parquet, items.parquet  ids in code order
users_table.parquet, ...      side tables, where there are any
events.parquet, events_users.parquet, events_items.parquet
                              `Ratings.events` and its ids, where there are any (since format 2)
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ltlab.arrays import Floats, Hashes
from ltlab.data.catalogue import Catalogue
from ltlab.data.ratings import Events, Ratings
from ltlab.errors import LtlabError
from ltlab.hashing import hash_ids, mix

FORMAT = 2
ARRAYS = ("users", "items", "values", "times", "positions", "given_test")
EVENT_ARRAYS = ARRAYS[:4]


def save_snapshot(data: Ratings, folder: str | Path) -> None:
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / "snapshot.json"
    manifest.unlink(missing_ok=True)  # A half-written snapshot must not open.
    _save_arrays(data, ARRAYS, folder / "ratings.parquet")
    for side, catalogue in (("users", data.user_catalogue), ("items", data.item_catalogue)):
        _save_ids(catalogue.ids, folder / f"{side}.parquet")
        table = folder / f"{side}_table.parquet"
        table.unlink(missing_ok=True)
        if catalogue.table is not None:
            catalogue.table.to_parquet(table, index=True)
    facts = {
        "format": FORMAT,
        "scale": data.scale,
        "explicit": data.explicit,
        "origin": data.origin,
    }
    for stale in folder.glob("events*.parquet"):
        stale.unlink()
    if events := data.events:
        _save_arrays(events, EVENT_ARRAYS, folder / "events.parquet")
        _save_ids(events.user_ids, folder / "events_users.parquet")
        _save_ids(events.item_ids, folder / "events_items.parquet")
        facts["events"] = {"repeats": events.repeats, "minimums": events.minimums}
    manifest.write_text(json.dumps(facts, indent=2), encoding="utf-8")


def _save_arrays(holder: Ratings | Events, names: tuple[str, ...], file: Path) -> None:
    arrays = {name: array for name in names if (array := getattr(holder, name)) is not None}
    pd.DataFrame(arrays, copy=False).to_parquet(file, use_dictionary=["values"])


def _save_ids(ids: pd.Index, file: Path) -> None:
    pd.DataFrame({"id": ids}).to_parquet(file)


def open_snapshot(folder: str | Path) -> Ratings:
    folder = Path(folder)
    try:
        facts = json.loads((folder / "snapshot.json").read_text(encoding="utf-8"))
        if facts["format"] > FORMAT:
            raise LtlabError(f"The data in {folder} was saved by a newer ltlab. Please upgrade.")
        return Ratings(
            **_open_arrays(ARRAYS, folder / "ratings.parquet"),
            user_catalogue=_open_catalogue(folder, "users"),
            item_catalogue=_open_catalogue(folder, "items"),
            scale=facts["scale"] and tuple(facts["scale"]),
            origin=facts["origin"],
            explicit=facts.get("explicit", True),
            events=_open_events(folder, **facts["events"]) if "events" in facts else None,
        )
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise LtlabError(f"The data saved in {folder} is missing or damaged: {error}") from error


def _open_arrays(names: tuple[str, ...], file: Path) -> dict[str, Any]:
    rows = pd.read_parquet(file)
    return {name: rows[name].to_numpy(copy=True) if name in rows else None for name in names}


def _open_ids(file: Path) -> pd.Index:
    return pd.Index(pd.read_parquet(file)["id"]).rename(None)


def _open_events(folder: Path, repeats: str, minimums: list[int]) -> Events:
    return Events(
        **_open_arrays(EVENT_ARRAYS, folder / "events.parquet"),
        user_ids=_open_ids(folder / "events_users.parquet"),
        item_ids=_open_ids(folder / "events_items.parquet"),
        repeats=repeats,
        minimums=(minimums[0], minimums[1]),
    )


def _open_catalogue(folder: Path, side: str) -> Catalogue:
    ids = _open_ids(folder / f"{side}.parquet")
    table = folder / f"{side}_table.parquet"
    return Catalogue(ids, pd.read_parquet(table) if table.exists() else None)


def fingerprint(data: Ratings) -> str:
    """A SHA-256 of all that a result can depend on: not row order, file format or origin."""
    digest = hashlib.sha256(json.dumps(data.scale and [float(end) for end in data.scale]).encode())
    for name in ARRAYS:
        if name != "positions" and (array := getattr(data, name)) is not None:
            digest.update(name.encode())
            digest.update(_bits(array).data)
    for catalogue in (data.user_catalogue, data.item_catalogue):
        digest.update(json.dumps(catalogue.ids.tolist()).encode())
        if catalogue.table is not None:
            table = catalogue.table.sort_index().sort_index(axis="columns").astype(object)
            cells = table.where(table.notna(), None).to_dict("split")
            digest.update(json.dumps(cells, default=str).encode())
    if not data.explicit:
        digest.update(b"log")
    if data.events:
        digest.update(_events_digest(data.events))
    return digest.hexdigest()


def _bits(array: Floats) -> Hashes:
    """The numbers' bits, with one pattern for zero and one for NaN, which each have several."""
    return np.nan_to_num(array + 0.0, nan=np.inf).astype("<f8", copy=False).view("<u8")


def _events_digest(events: Events) -> bytes:
    """The rules, and a sum of the rows' hashes, which needs no sorting to ignore their order."""
    assert events.times is not None
    moments = mix(
        mix(hash_ids(events.user_ids), 0)[events.users], hash_ids(events.item_ids)[events.items]
    )
    moments = mix(moments, _bits(events.times))
    rows = mix(moments, _bits(events.values))
    if events.repeats in ("first", "last"):  # Among a pair's rows of one time, the order decides.
        rows = rows[~pd.Index(moments).duplicated("first" if events.repeats == "first" else "last")]
    sums = [int(hashes.sum()) for hashes in (moments, rows)]
    return json.dumps([events.repeats, events.minimums, sums]).encode()
