"""What every file format is read into."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cache
from itertools import zip_longest
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from ltlab.arrays import Bools
from ltlab.errors import LtlabError

SHAPE = (
    "ltlab needs one row for each rating or interaction, with the user, the item and any rating "
    "in columns of their own, separated by commas, tabs, semicolons, '|', '::' or spaces."
)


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
    notes: Sequence[str] = ()
    """What the user should know about how it was read."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", cache(self.values))

    def __len__(self) -> int:
        return len(self.values(0)) if self.width else 0

    def row(self, row: int) -> list[str]:
        return [cell_text(self.values(at)[row].as_py()).strip() for at in range(self.width)]

    def used_positions(self) -> range:
        """All but the empty columns at either side."""
        used = [at for at in range(self.width) if not self.column(at).is_empty()]
        return range(used[0], used[-1] + 1) if used else range(0)

    def label(self, position: int) -> str:
        name = self.header[position].strip() if self.header else ""
        return name or f"column {position + 1}"

    def column(self, position: int) -> "Column":
        return Column(self.values(position), self.label(position), self)

    def sample(self, blocks: int, length: int) -> "Table":
        """Runs of rows from all over the table. Their places are lost."""
        if (step := len(self) // blocks) <= length:
            return self

        def values(position: int) -> pa.ChunkedArray:
            runs = [self.values(position).slice(at * step, length) for at in range(blocks)]
            return pa.chunked_array([chunk for run in runs for chunk in run.chunks])

        return replace(self, values=values)

    def only(self, kept: Bools) -> "Table":
        """The marked rows, which still know their places."""
        mask = pa.array(kept)
        return replace(
            self,
            values=lambda position: self.values(position).filter(mask),
            place=lambda row: self.place(int(np.flatnonzero(kept)[row])),
        )

    def error(self, row: int, cause: str) -> LtlabError:
        return LtlabError(f"{self.name}, {self.place(row)}: {cause}")

    def shape_error(self, cause: str, row: int | None, hint: str = "") -> LtlabError:
        """An error that shows the table's start."""
        where = self.name if row is None else f"{self.name}, {self.place(row)}"
        rows = [*filter(None, [self.header]), *map(self.row, range(min(len(self), 3)))]
        return LtlabError(f"{where}: {cause}\n{shape_help(rows)} {hint}".strip())


class NoRows(LtlabError):
    """A file is empty, or has only a header."""


def shape_help(rows: Iterable[Sequence[str]], needed: str = SHAPE) -> str:
    """Rows as they were split into cells, and the shape that a table must have."""
    lines = [
        "  "
        + " ".join(f"[{shortened(cell, 24)}]" for cell in cells[:8])
        + " ..." * (len(cells) > 8)
        for cells in rows
    ]
    return "\n".join(["The first lines were split like this:", *lines, needed])


def shortened(text: str, length: int) -> str:
    text = " ".join(text[: 2 * length].split())
    return text if len(text) <= length else text[:length] + "..."


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Column:
    values: pa.ChunkedArray
    label: str
    table: Table

    def is_empty(self) -> bool:
        def empty(values: pa.ChunkedArray) -> bool:
            return not any(cell_text(cell).strip() for cell in values.to_pylist())

        if not empty(self.values[:100]):
            return False
        return empty(self.values if pa.types.is_nested(self.values.type) else self.values.unique())

    def shown(self, row: int) -> str:
        return repr(shortened(cell_text(self.values[row].as_py()), 40))

    def refuse(self, rows: Bools, cause: str) -> None:
        """Raise an error about the first of the marked rows, if there is one."""
        if rows.any():
            row = int(rows.argmax())
            raise self.table.error(row, f"{self.shown(row)} in {self.label} {cause}")


def cell_text(cell: Any) -> str:
    """A value from a spreadsheet, a JSON record or a DataFrame, as a text file would hold it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return _bytes_text(cell)
    if pd.api.types.is_list_like(cell) and not isinstance(cell, dict):
        return "|".join(map(cell_text, cell))
    if pd.isna(cell):
        return ""
    if isinstance(cell, Decimal):
        return f"{cell:f}".rstrip("0").rstrip(".") if "." in f"{cell:f}" else f"{cell:f}"
    if isinstance(cell, float) and cell.is_integer():
        # Beyond 2⁵³ digits have been lost, which the exponent lets the reader of ids see.
        return str(int(cell)) if abs(cell) < 2**53 else f"{cell:.16E}"
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _bytes_text(cell: bytes) -> str:
    """Text if that is what the bytes are, or else a UUID or hexadecimal digits."""
    text = cell.decode(errors="surrogateescape")
    if "".join(text.split()).isprintable() and (len(cell) != 16 or text.isprintable()):
        return text
    return str(UUID(bytes=cell)) if len(cell) == 16 else cell.hex()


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
