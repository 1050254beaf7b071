"""A folder or archive as one table: the file that holds it, or the parts that make it up."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import cast
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from ltlab.arrays import starts_of
from ltlab.data.cells.texts import as_text
from ltlab.data.columns.names import words
from ltlab.data.formats.files import File, list_files, matching, plain_name
from ltlab.data.table import Table
from ltlab.errors import LtlabError

NOT_README = r"(?!readme|licen[cs]e)"
TABLE_FILE = NOT_README + (
    r".*\.(csv|tsv|txt|dat|data|parquet|parq|pq|jsonl?|ndjson|xls[xmb]?|ods|part)|"
    r"part[-_.].*|\d+_\d+"
)
VERSION_WORDS = words(
    "train training test testing valid validation val holdout copy backup bak old small sample"
)
"""Files with such words in their names are versions of a table, and not pieces of one."""
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Parts:
    folder: File
    files: Sequence[File]

    @property
    def name(self) -> str:
        return self.folder.name

    def keys(self, file: File) -> dict[str, str]:
        """The columns that a part's folders give, such as `year=2024`."""
        folders = re.split(r"[/\\]", str(file).removeprefix(str(self.folder)))[:-1]
        pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
        return {unquote(key): unquote(value).replace(HIVE_NULL, "") for key, value in pairs}

    def error(self, why: str) -> LtlabError:
        names = ", ".join(file.name for file in self.files[:8])
        return LtlabError(f"{self.folder} holds several tables ({names}), {why}. Pass one of them.")


def table_in(place: File, usual_names: Iterable[str] = ()) -> File | Parts:
    """Find the table: the file itself or, in a folder, the file of a usual name or its parts."""
    if (files := list_files(place)) is None:
        return place
    if (place / "_delta_log").is_dir():
        raise LtlabError(
            f"{place} is a Delta table, which keeps deleted rows too. Export it first."
        )
    for pattern in (*usual_names, TABLE_FILE, *([NOT_README + ".*"] if len(files) == 1 else [])):
        # A file's compressed copy is no rival to it.
        found = {(str(f.parent), plain_name(f)): f for f in reversed(matching(files, pattern))}
        parts = Parts(place, sorted(found.values(), key=_natural_order))
        if len(found) == 1 and not parts.keys(parts.files[0]):
            return parts.files[0]
        if found:
            if any(_name_words(file) & VERSION_WORDS for file in parts.files):
                raise parts.error("which are not parts of one")
            if len({PurePath(plain_name(file)).suffix for file in parts.files}) > 1:
                raise parts.error("in different formats")
            return parts
    raise LtlabError(f"{place} holds no table, such as u.data, ratings.dat or a CSV file.")


def similarly_named(file: File) -> list[File]:
    """Other ratings files beside `ratings.csv`: `ratings_2.csv`, but not `ratings_small.csv`."""
    beside = matching(list_files(cast(File, file.parent), 0) or [], TABLE_FILE)
    rivals = [other for other in beside if plain_name(other) != plain_name(file)]
    return [
        one
        for one in rivals
        if "ratings" in _name_words(file) & _name_words(one)
        and not _name_words(one) & VERSION_WORDS
    ]


def _name_words(file: File) -> set[str]:
    return words(re.sub(r"\d", " ", plain_name(file).partition(".")[0]))


def _natural_order(file: File) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))


def concatenated(parts: Parts, tables: Sequence[tuple[File, Table]]) -> Table:
    """The parts' tables, one below another. Columns are matched by name where they have names."""
    first = tables[0][1]
    header = list(first.header or [])
    for _, table in tables:
        alike = table.header is None or sorted(table.header) == sorted(header)
        if table.width != first.width or not alike:
            raise parts.error("with different columns")
    keys = [parts.keys(file) for file, _ in tables]
    added = [key for key in dict.fromkeys(key for own in keys for key in own) if key not in header]
    starts = starts_of(np.array([len(table) for _, table in tables]))

    def own_values(table: Table, keys: dict[str, str], at: int) -> pa.ChunkedArray:
        if at >= first.width:
            return pa.chunked_array([pa.repeat(keys.get(added[at - first.width], ""), len(table))])
        moved = table.header and list(table.header) != header
        return table.values(list(table.header or []).index(header[at]) if moved else at)

    def values(at: int) -> pa.ChunkedArray:
        columns = [own_values(table, own, at) for (_, table), own in zip(tables, keys, strict=True)]
        chunks = [chunk for column in columns for chunk in column.chunks]
        same = len({column.type for column in columns}) == 1
        return pa.chunked_array(chunks if same else list(map(as_text, chunks)))

    def place(row: int) -> str:
        at = int(np.searchsorted(starts, row, side="right")) - 1
        file, table = tables[at]
        inside = str(file).removeprefix(str(parts.folder)).lstrip("/\\")
        return f"{inside}, {table.place(row - int(starts[at]))}"

    notes = [f"Read {len(parts.files):,} files as one table."]
    notes += [note for _, table in tables for note in table.notes][:3]
    names = header + added if header else None
    return Table(str(parts.folder), names, first.width + len(added), values, place, notes=notes)
