"""JSON Lines, or one JSON array of objects."""

import io
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ltlab.data.table import Table, arrow_stream, text_column
from ltlab.errors import LtlabError


def read_json(data: bytes, name: str) -> Table:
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
    """Read JSON Lines with Arrow. None if a field changes its type, or digits would be lost."""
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
