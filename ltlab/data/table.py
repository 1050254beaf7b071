"""What every file format is read into."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ltlab.arrays import Bools
from ltlab.errors import LtlabError


@dataclass(frozen=True)
class Table:
    """Columns as the file has them, and the way back from a row to its place in the file."""

    name: str
    header: Sequence[str] | None
    width: int
    values: Callable[[int], pa.ChunkedArray]
    """The column at a position."""
    place: Callable[[int], str]
    """A row's place, such as "line 7". It may read the file again, so it is for errors only."""

    def label(self, position: int) -> str:
        name = self.header[position].strip() if self.header else ""
        return name or f"column {position + 1}"

    def column(self, position: int) -> "Column":
        return Column(self.values(position), self.label(position), self)

    def head(self, count: int) -> "Table":
        return replace(self, values=lambda position: self.values(position)[:count])

    def only(self, kept: Bools) -> "Table":
        """The marked rows, which still know their places."""
        return replace(
            self,
            values=lambda position: self.values(position).filter(kept),
            place=lambda row: self.place(int(np.flatnonzero(kept)[row])),
        )

    def error(self, row: int, cause: str) -> LtlabError:
        return LtlabError(f"{self.name}, {self.place(row)}: {cause}")


@dataclass(frozen=True)
class Column:
    values: pa.ChunkedArray
    label: str
    table: Table

    def is_empty(self) -> bool:
        def empty(values: pa.ChunkedArray) -> bool:
            return not any(cell_text(cell).strip() for cell in values.unique().to_pylist())

        return empty(self.values[:100]) and empty(self.values)

    def refuse(self, rows: Bools, cause: str) -> None:
        """Raise an error about the first of the marked rows, if there is one."""
        if rows.any():
            row = int(rows.argmax())
            text = cell_text(self.values[row].as_py()).strip()
            shown = text if len(text) <= 40 else text[:40] + "..."
            raise self.table.error(row, f"{shown!r} in {self.label} {cause}")


def cell_text(cell: Any) -> str:
    """A value from a spreadsheet, a JSON record or a DataFrame, as a text file would hold it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if pd.api.types.is_list_like(cell) and not isinstance(cell, dict):
        return "|".join(map(cell_text, cell))
    if pd.isna(cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        # Beyond 2⁵³ digits have been lost, which the exponent lets the reader of ids see.
        return str(int(cell)) if abs(cell) < 2**53 else f"{cell:.16E}"
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def text_column(cells: Iterable[Any]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(map(cell_text, cells), pa.string())])


def transposed(rows: Sequence[Sequence[str]], width: int) -> list[pa.Array]:
    """Rows of text as `width` columns. Short rows are filled with empty cells."""
    columns = list(zip_longest(*rows, fillvalue=""))[:width]
    columns += [("",) * len(rows)] * (width - len(columns))
    return [pa.array(column, pa.string()) for column in columns]


def arrow_stream(data: bytes | memoryview) -> pa.BufferReader:
    """A copy that Arrow owns. If its threads free Python's memory as Python exits, that aborts."""
    buffer = pa.allocate_buffer(len(data))
    pa.FixedSizeBufferWriter(buffer).write(data)
    return pa.BufferReader(buffer)
