"""Every reader, from a file to encoded ratings without repeats, beside pandas and Surprise."""

import gzip
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import surprise
from pyarrow import csv

from benchmarks.harness import cpu_timed, publish
from ltlab.data import load

SMALL, LARGE, HUGE = 1_000, 1_000_000, 10_000_000
IDS_AS_TEXT = {"user": str, "item": str}
read_csv = partial(pd.read_csv, dtype=IDS_AS_TEXT, keep_default_na=False)


def ratings(rows: int, long_ids: bool = False) -> pd.DataFrame:
    """In random order, with a long tail of items and some repeated pairs."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "user": rng.integers(rows // 50, size=rows),
            "item": (rng.random(rows) ** 3 * (rows // 100 + 500)).astype(int),
            "rating": rng.integers(1, 11, size=rows) / 2,
            "time": rng.integers(1_500_000_000, 1_700_000_000, size=rows),
        }
    )
    for side in ("user", "item") if long_ids else ():
        ids = pd.Index([f"{side}-{rng.bytes(16).hex()}" for _ in range(frame[side].max() + 1)])
        frame[side] = ids[frame[side]]
    return frame


def write_csv(frame: pd.DataFrame, path: Path, edit: Callable[[bytes], bytes] = bytes) -> None:
    body = pa.BufferOutputStream()
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    csv.write_csv(pa.Table.from_pandas(frame), body, options)
    path.write_bytes(edit(b"user,item,rating,time\n" + body.getvalue().to_pybytes()))


def write_zip(frame: pd.DataFrame, path: Path) -> None:
    write_csv(frame, plain := path.with_suffix(".csv"))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(plain, plain.name)


def with_dates(frame: pd.DataFrame, path: Path, layout: str) -> None:
    moments = pa.array(pd.to_datetime(frame["time"], unit="s"), pa.timestamp("s"))
    write_csv(frame.assign(time=pa.compute.strftime(moments, layout).to_pandas()), path)


def edited(edit: Callable[[bytes], bytes]) -> Callable[[pd.DataFrame, Path], None]:
    return partial(write_csv, edit=edit)


@dataclass(frozen=True)
class Case:
    name: str
    write: Callable[[pd.DataFrame, Path], object] = write_csv
    with_pandas: Callable[[Path], pd.DataFrame] = read_csv
    surprise_separator: str | None = None
    sizes: tuple[int, ...] = (SMALL, LARGE)
    long_ids: bool = False
    suffix: str = ".csv"


CASES = [
    Case("csv", surprise_separator=",", sizes=(SMALL, LARGE, HUGE)),
    Case("csv, 37-character ids", surprise_separator=",", sizes=(LARGE, HUGE), long_ids=True),
    Case(
        "csv, ISO times",
        partial(with_dates, layout="%Y-%m-%d %H:%M:%S"),
        partial(read_csv, parse_dates=["time"]),
    ),
    Case(
        "csv, day-first times",
        partial(with_dates, layout="%d/%m/%Y %H:%M"),
        partial(read_csv, parse_dates=["time"], dayfirst=True),
    ),
    Case("csv, ragged", edited(lambda text: text + b"1,2,3\n"), partial(read_csv, na_values="")),
    Case(
        "::",
        edited(lambda text: text.replace(b",", b"::")),
        partial(read_csv, sep="::", engine="python"),
        surprise_separator="::",
    ),
    Case("spaces", edited(lambda text: text.replace(b",", b"  ")), partial(read_csv, sep=r"\s+")),
    Case(
        "UTF-16, decimal commas",
        edited(lambda text: text.decode().replace(",", ";").replace(".", ",").encode("utf-16")),
        partial(read_csv, sep=";", decimal=",", encoding="utf-16"),
    ),
    Case("gzip", edited(partial(gzip.compress, compresslevel=1)), suffix=".csv.gz"),
    Case("zip", write_zip, suffix=".zip"),
    Case("parquet", pd.DataFrame.to_parquet, pd.read_parquet, sizes=(SMALL, LARGE, HUGE)),
    Case(
        "json lines",
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True, dtype=IDS_AS_TEXT),
    ),
    Case(
        "excel",
        partial(pd.DataFrame.to_excel, index=False),
        partial(pd.read_excel, dtype=IDS_AS_TEXT),
        sizes=(SMALL, 50_000),
        suffix=".xlsx",
    ),
]


def encoded(frame: pd.DataFrame) -> int:
    """What is left to do after pandas has read a file: resolve repeats, and number the ids."""
    codes = {side: pd.factorize(frame[side], sort=True)[0] for side in ("user", "item")}
    frame = frame.assign(**codes).sort_values("time", kind="stable")
    return len(frame.drop_duplicates(["user", "item"], keep="last"))


def with_surprise(path: Path, separator: str) -> object:
    reader = surprise.Reader(line_format="user item rating timestamp", sep=separator, skip_lines=1)
    return surprise.Dataset.load_from_file(str(path), reader).build_full_trainset()


def measure(case: Case, rows: int, folder: Path) -> dict[str, object]:
    path = folder / f"ratings{case.suffix}"
    case.write(ratings(rows, case.long_ids), path)
    if rows == SMALL:  # Imports are not what is measured.
        load(path), case.with_pandas(path)
    count, ours = cpu_timed(lambda: len(load(path)))
    frame, reading = cpu_timed(lambda: case.with_pandas(path))
    expected, encoding = cpu_timed(lambda: encoded(frame))
    if count != expected:
        raise RuntimeError(f"{case.name}: ltlab has {count} ratings, and pandas {expected}.")
    theirs = np.nan
    if case.surprise_separator and rows <= LARGE:
        theirs = cpu_timed(partial(with_surprise, path, case.surprise_separator))[1]
    return {
        "format": case.name,
        "rows": rows,
        "ltlab_s": ours,
        "pandas_read_s": reading,
        "pandas_all_s": reading + encoding,
        "surprise_s": theirs,
        "vs_pandas": (reading + encoding) / ours,
        "vs_surprise": theirs / ours,
    }


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(case, rows, Path(folder)) for case in CASES for rows in case.sizes]
    publish("readers", pd.DataFrame(results))
