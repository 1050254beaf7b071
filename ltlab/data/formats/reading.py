"""Any supported file, or a DataFrame, as a `Table`. A file's content decides, not its name."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ltlab.data.columns.header import Wanted
from ltlab.data.formats.delimited import read_delimited
from ltlab.data.formats.files import File, SizeLimit, as_utf8, check_rows, read_bytes
from ltlab.data.formats.folders import Parts, concatenated
from ltlab.data.formats.json_records import read_json
from ltlab.data.formats.parquet import read_parquet
from ltlab.data.formats.workbooks import read_workbook, workbook_size
from ltlab.data.table import NoRows, Table, row_number, text_column
from ltlab.errors import LtlabError

Readable: TypeAlias = File | Parts | pd.DataFrame
WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: Readable, wanted: Wanted, encoding: str | None = None, sheet: str | None = None
) -> Table:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if not isinstance(source, Parts):
        return _from_file(source, wanted, encoding, sheet, SizeLimit(source))
    tables, rows, limit = [], 0, SizeLimit(source.folder)
    for file in source.files:
        with suppress(NoRows):  # Spark and Dask also write parts with no rows.
            if len(table := _from_file(file, wanted, encoding, sheet, limit)):
                tables.append((file, table))
                check_rows(rows := rows + len(table), str(source.folder))
    if not tables:
        raise NoRows(f"{source.folder} has no rows.")
    return concatenated(source, tables)


def _from_file(
    file: File, wanted: Wanted, encoding: str | None, sheet: str | None, limit: SizeLimit
) -> Table:
    name, raw = str(file), read_bytes(file)
    if raw.startswith(WORKBOOK_MAGIC):
        limit.spend(workbook_size(raw))
        return read_workbook(raw, name, wanted, sheet)
    if sheet is not None:
        raise LtlabError(f"--sheet is for workbooks, and {name} is not one.")
    if raw.startswith(b"PAR1") and b"\0" in raw[:4096]:
        return read_parquet(raw, name, wanted.is_side_table, limit)
    limit.spend(len(raw))
    data, notes = as_utf8(raw, encoding, name)
    data = _lines(data, name)
    is_json = re.match(rb'(\s*(//|```).*\n)?\s*(\[\s*)?\{\s*"', data)
    table = read_json(data, name) if is_json else read_delimited(data, name, wanted)
    return replace(table, notes=[*notes, *table.notes])


def _lines(data: bytes, name: str) -> bytes:
    """The text with one kind of line end, and no blank lines at its end."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data[:4096].count(b"\0") > data[:4096].count(b"\n") + 8:
        raise LtlabError(
            f"{name} is not a text table, JSON Lines, Parquet or a workbook. "
            "If it is UTF-16 without a byte-order mark, add --encoding utf-16-le."
        )
    if not data[-2:].strip(b" \n\x1a") or data.endswith((b" ", b"\x1a")):
        data = data.rstrip(b" \n\x1a")
    check_rows(int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) - 1, name)
    return data


def _from_frame(frame: pd.DataFrame) -> Table:
    name = "the DataFrame"
    check_rows(len(frame), name)
    labelled = not pd.api.types.is_integer_dtype(frame.columns)
    if levels := [level for level in frame.index.names if level and level not in frame.columns]:
        frame = frame.reset_index(levels)

    def values(position: int) -> pa.ChunkedArray:
        series = frame.iloc[:, position]
        try:
            array = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            return text_column(series)
        return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])

    header = [str(label) for label in frame.columns] if labelled else None
    return Table(name, header, frame.shape[1], values, row_number)
