"""Parquet files, measured as they unpack."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ltlab.data.files import check_rows, check_size
from ltlab.data.table import Table, arrow_stream, row_number
from ltlab.errors import LtlabError

WIDTHS = {
    "BOOLEAN": 0,
    "INT32": 4,
    "FLOAT": 4,
    "INT64": 8,
    "DOUBLE": 8,
    "INT96": 8,
    "BYTE_ARRAY": 4,
}
INDEX = "__index_level_"
"""How pandas names an index that has no name."""


def read_parquet(raw: bytes, name: str, keep_index: bool) -> Table:
    try:
        table, size = _unpacked(raw, name)
    except (pa.ArrowException, OSError) as error:
        raise LtlabError(f"{name} is a damaged Parquet file: {error}") from error
    labels = table.column_names
    kept = [at for at, label in enumerate(labels) if keep_index or not label.startswith(INDEX)]
    names = ["index" if labels[at].startswith(INDEX) else labels[at] for at in kept]

    columns = table.select(kept)
    numbered = names == [str(at) for at in range(len(names))]
    return Table(name, None if numbered else names, len(names), columns.column, row_number, size)


def _unpacked(raw: bytes, name: str) -> tuple[pa.Table, int]:
    """The table and its size in bytes, which is checked before repeated texts are spelt out."""
    import pyarrow.parquet as pq

    facts = pq.read_metadata(stream := arrow_stream(raw))
    check_rows(facts.num_rows, name)
    groups = [facts.row_group(at) for at in range(facts.num_row_groups)]
    chunks = [(at, group.column(at)) for group in groups for at in range(facts.num_columns)]
    size = sum(
        chunk.num_values * WIDTHS.get(chunk.physical_type, facts.schema.column(at).length)
        for at, chunk in chunks
    )
    check_size(max(size, sum(chunk.total_uncompressed_size for _, chunk in chunks)), name)

    # Texts stay dictionaries. Arrow cannot do that for the delta encodings, so those come in sips.
    texts = {at for at, chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    deltas = texts & {at for at, chunk in chunks if "DELTA" in "".join(chunk.encodings)}
    file = pq.ParquetFile(stream, metadata=facts, read_dictionary=sorted(texts - deltas))
    batches = []
    for group in range(len(groups)):
        for batch in file.iter_batches(256 if deltas else 1 << 21, row_groups=[group]):
            size += sum(map(_text_bytes, batch.columns))
            check_size(size, name)
            batches.append(batch)
    return pa.Table.from_batches(batches, None if batches else file.schema_arrow), size


def _text_bytes(array: Any) -> int:
    """The length of all the texts in an array, at any depth."""
    kind = array.type
    if pa.types.is_dictionary(kind) and _is_bytes(kind.value_type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(kind):
        return sum(map(_text_bytes, array.flatten()))
    if pa.types.is_nested(kind):
        return _text_bytes(array.values)
    return pc.sum(pc.binary_length(array)).as_py() or 0 if _is_bytes(kind) else 0


def _is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
