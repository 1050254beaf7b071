"""Any supported file, or a DataFrame, as a `Table`. A file's content decides, not its name."""

import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltlab.data.columns import HEAD_ROWS, Wanted, find_start
from ltlab.data.delimited import read_delimited
from ltlab.data.files import UNREADABLE, Allowance, File, as_utf8, check_rows, read_bytes
from ltlab.data.parquet import read_parquet
from ltlab.data.parts import Parts, joined
from ltlab.data.table import NoRows, Table, arrow_stream, cell_text, row_number, text_column
from ltlab.errors import LtlabError, unknown

Readable: TypeAlias = File | Parts | pd.DataFrame
WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: Readable, wanted: Wanted, encoding: str | None = None, sheet: str | None = None
) -> Table:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if not isinstance(source, Parts):
        return _from_file(source, wanted, encoding, sheet, Allowance(source))
    tables, rows, allowance = [], 0, Allowance(source.folder)
    for file in source.files:
        with suppress(NoRows):  # Spark and Dask also write parts with no rows.
            if len(table := _from_file(file, wanted, encoding, sheet, allowance)):
                tables.append((file, table))
                check_rows(rows := rows + len(table), str(source.folder))
    if not tables:
        raise NoRows(f"{source.folder} has no rows.")
    return joined(source, tables)


def _from_file(
    file: File, wanted: Wanted, encoding: str | None, sheet: str | None, allowance: Allowance
) -> Table:
    name, raw = str(file), read_bytes(file)
    if raw.startswith(WORKBOOK_MAGIC):
        allowance.spend(_workbook_size(raw))
        return _from_workbook(raw, name, wanted, sheet)
    if sheet is not None:
        raise LtlabError(f"--sheet is for workbooks, and {name} is not one.")
    if raw.startswith(b"PAR1") and b"\0" in raw[:4096]:
        return read_parquet(raw, name, wanted.is_side_table, allowance)
    allowance.spend(len(raw))
    data, notes = as_utf8(raw, encoding, name)
    data = _lines(data, name)
    is_json = re.match(rb'(\s*(//|```).*\n)?\s*(\[\s*)?\{\s*"', data)
    table = _from_json(data, name) if is_json else read_delimited(data, name, wanted)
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


def _from_json(data: bytes, name: str) -> Table:
    def place(row: int) -> str:
        return next(islice(_json_records(data, name), row, None))[0]

    if (table := _regular_json(data)) is not None:
        return Table(name, table.column_names, table.num_columns, table.column, place)
    records = [record for _, record in _json_records(data, name)]
    keys = list(dict.fromkeys(key for record in records for key in record))

    def values(position: int) -> pa.ChunkedArray:
        return text_column(record.get(keys[position]) for record in records)

    return Table(name, keys, len(keys), values, place)


def _regular_json(data: bytes) -> pa.Table | None:
    """JSON Lines whose every field keeps one type, which Arrow reads without loss."""
    from pyarrow import json as arrow_json

    def read(texts: Iterable[str]) -> pa.Table:
        schema = pa.schema([(name, pa.string()) for name in texts])
        options = arrow_json.ParseOptions(explicit_schema=schema)
        return arrow_json.read_json(arrow_stream(data), parse_options=options)

    try:
        # Arrow makes timestamps of texts that look like dates, unless it is told they are texts.
        first = dict(json.loads(io.BytesIO(data).readline()))
        table = read(texts := [name for name in first if isinstance(first[name], str)])
        if dated := [field.name for field in table.schema if pa.types.is_timestamp(field.type)]:
            table = read(texts + dated)
        table = table.select(list(dict.fromkeys([*first, *table.column_names])))
    except (pa.ArrowException, ValueError, TypeError):
        return None
    floats = [column for column in table.columns if pa.types.is_floating(column.type)]
    return None if any(pc.max(pc.abs(column)).as_py() >= 2**53 for column in floats) else table


def _json_records(data: bytes, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of JSON Lines or of one JSON array, with its place."""

    def parsed(text: bytes, line: int) -> Any:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            where = f"{name}, line {line + error.lineno - 1}"
            raise LtlabError(f"{where}: not valid JSON ({error.msg}).") from None

    if data.lstrip().startswith(b"["):
        found = ((f"record {at}", record) for at, record in enumerate(parsed(data, 1), 1))
    else:
        lines = enumerate(io.BytesIO(data), 1)
        found = ((f"line {at}", parsed(line.strip(), at)) for at, line in lines if line.strip())
    for place, record in found:
        if not isinstance(record, dict):
            raise LtlabError(f"{name}, {place}: expected a JSON object with named fields.")
        yield place, record


def _workbook_size(raw: bytes) -> int:
    with suppress(*UNREADABLE, ValueError), zipfile.ZipFile(io.BytesIO(raw)) as book:
        return sum(entry.file_size for entry in book.infolist())
    return len(raw)


def _from_workbook(raw: bytes, name: str, wanted: Wanted, sheet: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        titles = [title for title in book.sheet_names if sheet in (None, title)]
        if sheet is not None and not titles:
            raise LtlabError(f"{name}: {unknown('sheet', sheet, book.sheet_names)}")
        # The warning is about merged cells, by an argument that older releases do not have.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            sheets = {t: book.get_sheet_by_name(t).to_python(skip_empty_area=False) for t in titles}
    except CalamineError as error:
        raise LtlabError(
            f"{name} cannot be read as a workbook: {error}. An archive's name should end in .zip."
        ) from error
    heads = {
        title: [[cell_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
        for title, rows in sheets.items()
        if rows
    }
    title = _choose_sheet(heads, name, wanted)
    start, has_header = find_start(heads[title], wanted)
    first, width = start + has_header, len(heads[title][start])
    return Table(
        name if len(book.sheet_names) == 1 else f"{name} (sheet {title})",
        heads[title][start] if has_header else None,
        width,
        lambda position: text_column(row[position] for row in sheets[title][first:]),
        lambda row: row_number(first + row),
    )


def _choose_sheet(heads: dict[str, list[list[str]]], name: str, wanted: Wanted) -> str:
    """The one sheet with the wanted columns. Among equals, one called "ratings" or the like."""
    if not heads:
        raise NoRows(f"{name} is empty.")
    fits = {
        title: (
            max(map(wanted.recognised, head)),
            min(len(head[0]), max(2, len(wanted.roles))),
            title.lower() == f"{wanted.roles[-1]}s",
        )
        for title, head in heads.items()
    }
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise LtlabError(
            f"{name} has several sheets that could be meant ({', '.join(best)}). "
            "Choose the ratings with --sheet, and keep other tables in files of their own."
        )
    return best[0]
