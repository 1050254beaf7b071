"""Parquet files. A column is unpacked when it is first used, and measured as it unpacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ltlab.data.formats.files import SizeLimit, check_rows
from ltlab.data.table import Table, arrow_stream, row_number
from ltlab.errors import LtlabError

INDEX = "__index_level_"
"""How pandas names an index that has no name."""


def read_parquet(raw: bytes, name: str, keep_index: bool, limit: SizeLimit) -> Table:
    import pyarrow.parquet as pq

    with _unpacking(name):
        metadata = pq.read_metadata(stream := arrow_stream(raw))
        check_rows(metadata.num_rows, name)
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        chunks = [(at, group.column(at)) for group in groups for at in range(metadata.num_columns)]
        # Texts stay dictionaries. Arrow cannot do that for delta encodings, so those come in
        # small batches.
        texts = {at for at, chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
        deltas = texts & {at for at, chunk in chunks if "DELTA" in "".join(chunk.encodings)}
        file = pq.ParquetFile(stream, metadata=metadata, read_dictionary=sorted(texts - deltas))
        labels = file.schema_arrow.names
    kept = [at for at, label in enumerate(labels) if keep_index or not label.startswith(INDEX)]
    batch_rows = 256 if deltas else 1 << 21

    def values(position: int) -> pa.ChunkedArray:
        label, arrays = labels[kept[position]], []
        own = [pair for pair in chunks if f"{pair[1].path_in_schema}.".startswith(f"{label}.")]
        SizeLimit(name).spend(sum(chunk.total_uncompressed_size for _, chunk in own))
        for at, chunk in own:
            limit.spend(chunk.num_values * max(8, metadata.schema.column(at).length))
        with _unpacking(name):
            for group in range(len(groups)):
                # Threads only slow one column down.
                for batch in file.iter_batches(batch_rows, [group], [label], use_threads=False):
                    same_name = batch.schema.get_all_field_indices(label)
                    arrays.append(batch[same_name[labels[: kept[position]].count(label)]])
                    limit.spend(_text_bytes(arrays[-1]))
        return pa.chunked_array(arrays, None if arrays else pa.string())

    names = ["index" if labels[at].startswith(INDEX) else labels[at] for at in kept]
    numbered = names == [str(at) for at in range(len(names))]
    return Table(name, None if numbered else names, len(names), values, row_number)


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise LtlabError(f"{name} is a damaged Parquet file: {error}") from error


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
