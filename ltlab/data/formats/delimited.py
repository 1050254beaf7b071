"""CSV and its relatives.

Arrow reads a regular file. One with ragged rows or unusual quoting goes through the `csv` module,
which is slower but knows the line of every record.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa

from ltlab.data.columns.header import HEAD_ROWS, Wanted, find_start, usual_width
from ltlab.data.table import NoRows, Table, arrow_stream, shape_help, transposed
from ltlab.errors import LtlabError
from ltlab.wording import some

SEPARATORS = ("::", "\t", ";", ",", "|")
UNIT = "\x1f"
"""Stands in for "::", since parsers split at one character."""
HEAD_BYTES = 1 << 18
TOO_WIDE = " Is a separator doubled? One within a cell, such as a decimal comma, needs quotes."
BATCH_ROWS = 2_000


class QuotingError(LtlabError):
    """Quotation marks do not pair up."""


@dataclass(frozen=True)
class Text:
    """UTF-8 text with "\\n" line ends, and how it is split into cells."""

    name: str
    data: bytes
    separator: str
    quoted: bool = True
    escaped: bool = False
    """A quote inside quotes follows a backslash, as in Book-Crossing."""
    padded: bool = False
    """There are spaces outside quotes."""
    start: int = 0
    """The bytes before this offset, which is that of `first_line`, are ignored."""
    first_line: int = 1

    def records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each record that is not a blank line, with the number of the line it starts on."""
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        reader = csv.reader(
            io.TextIOWrapper(stream, "utf-8", errors="replace", newline="\n"),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            escapechar="\\" if self.escaped else None,
            skipinitialspace=True,
            strict=strict,
        )
        line = self.first_line
        try:
            for cells in reader:
                if len(cells) > 1 or any(cells):
                    yield line, cells
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise QuotingError(
                f"{self.name}, line {line}: a quotation mark is not closed, or is out of place "
                f"({error})."
            ) from None

    def from_line(self, line: int) -> "Text":
        start = self.start
        for _ in range(line - self.first_line):
            start = self.data.find(b"\n", start) + 1 or len(self.data)
        return replace(self, start=start, first_line=line)


def read_delimited(data: bytes, name: str, wanted: Wanted) -> Table:
    csv.field_size_limit(2**31 - 1)  # The module has no other way to allow long cells.
    text = _with_best_separator(data, name, wanted)
    try:
        return _read(text, wanted)
    except QuotingError:
        # Tab-separated exports often quote nothing, and then a quotation mark is just text.
        if text.separator != "\t" or data.startswith(b'"'):
            raise
        return _read(replace(text, quoted=False), wanted)


def _read(text: Text, wanted: Wanted) -> Table:
    head = list(islice(text.records(), HEAD_ROWS))
    if not head:
        raise NoRows(f"{text.name} is empty.")
    rows = [cells for _, cells in head]
    if text.separator == " ":
        rows = _uncommented(rows)
    start, has_header = find_start(rows, wanted)
    if start and not has_header and re.fullmatch(r"\d+:", "".join(rows[start - 1])):
        start -= 1  # An id above a block of rows is no title, and is refused as a short row.
    header = rows[start] if has_header else None
    if start + has_header == len(head):
        raise NoRows(f"{text.name} has no rows below line {head[start][0]}, its header.")
    body = text.from_line(head[start + has_header][0])
    width = len(header) if header else max(len(rows[start]), usual_width(rows[start:]))
    columns = _regular_columns(body, width, usual_width(rows[start + has_header :]))
    notes: list[str] = []
    if columns is None:
        columns = _ragged_columns(body, width, wanted, rows[:4], notes)

    def place(row: int) -> str:
        return f"line {next(islice(body.records(), row, None))[0]}"

    return Table(text.name, header, width, columns.__getitem__, place, notes=notes)


def _uncommented(rows: list[list[str]]) -> list[list[str]]:
    """Blank the leading comment lines. The last stays if it is a header: "# user item rating"."""
    count = next((at for at, cells in enumerate(rows) if cells[0] not in ("#", "%")), 0)
    if not count:
        return rows
    last = rows[count - 1][1:]
    words = len(last) == len(rows[count]) and all(cell[:1].isalpha() for cell in last)
    return [[]] * (count - 1) + [last if words else []] + rows[count:]


def _with_best_separator(data: bytes, name: str, wanted: Wanted) -> Text:
    """Choose the separator that reveals a header, or else gives enough columns."""

    def fit(separator: str) -> tuple[int, int]:
        sample = _dialect(data[:HEAD_BYTES], name, separator, wanted)
        try:
            rows = [cells for _, cells in islice(sample.records(), HEAD_ROWS)]
        except QuotingError:
            rows = [line.split(separator) for line in data[:999].decode("latin-1").split("\n")]
        least = wanted.width_in(rows)
        wide = [cells for cells in rows if len(cells) >= least]
        width = least if 2 * len(wide) > len(rows) else 0
        if separator == " " and width > 2 and not re.match(r"[-+.]?\d", wide[-1][2]):
            width = 2  # Names have spaces too, but no ratings after them.
        return max(map(wanted.recognised, rows), default=0), width

    if declared := re.match(rb'"?sep=([^\n"])"?\n', data):
        return _dialect(data, name, declared[1].decode(), wanted).from_line(2)
    fits = {mark: fit(mark) for mark in SEPARATORS if mark.encode() in data[:HEAD_BYTES]}
    best = max(fits, key=fits.__getitem__, default=",")
    recognised, width = fits.get(best, (0, 0))
    if width < 3 and recognised < min(2, len(wanted.roles)) and fit(" ")[1] > width:
        best = " "
    return _dialect(data, name, best, wanted)


def _dialect(data: bytes, name: str, separator: str, wanted: Wanted) -> Text:
    if separator == "::":
        return Text(name, data.replace(b"::", UNIT.encode()), UNIT, quoted=False)
    if separator == " ":
        data = _single_spaced(data)
    if wanted.headerless or b'"' not in data:
        return Text(name, data, separator, quoted=False)
    mark = re.escape(separator).encode()
    escaped = b"\\" in data and re.search(rb'\\"(?:[^"\n%b]|"%b"|"\n")' % (mark, mark), data)
    padded = separator != " " and b' "' in data and re.search(rb'[\n%b] +"' % mark, data)
    return Text(
        name, data, separator, escaped=bool(escaped), padded=bool(padded or data[:1] == b" ")
    )


def _single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def _regular_columns(text: Text, width: int, found_width: int) -> list[pa.ChunkedArray] | None:
    """The columns, if every record is one line with the same number of cells."""
    from pyarrow import csv as arrow_csv

    if text.padded or found_width < max(width, 2):
        return None
    names = [str(at) for at in range(found_width)]
    try:
        table = arrow_csv.read_csv(
            arrow_stream(memoryview(text.data)[text.start :]),
            arrow_csv.ReadOptions(column_names=names, block_size=1 << 22),
            arrow_csv.ParseOptions(
                delimiter=text.separator,
                quote_char=text.quoted and '"',
                escape_char=text.escaped and "\\",
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    # A stray quotation mark swallows the lines that follow it, and Arrow does not object.
    if text.quoted and len(table) != text.data.count(b"\n", text.start, -1) + 1:
        return None
    if any(extra.unique().to_pylist() != [""] for extra in table.columns[width:]):
        return None
    return table.columns[:width]


def _ragged_columns(
    text: Text, width: int, wanted: Wanted, head: list[list[str]], notes: list[str]
) -> list[pa.ChunkedArray]:
    """Read record by record, filling up short rows. A side table's rare long row is left out."""

    def width_error(line: int, cells: list[str], hint: str) -> LtlabError:
        count = some(len(cells), "cell")
        cause = f"{text.name}, line {line}: {count}, where the table has {width} columns.{hint}"
        shown = head if cells in head else [*head, cells]
        return LtlabError(cause if wanted.is_side_table else f"{cause}\n{shape_help(shown)}")

    def rows() -> Iterator[list[str]]:
        lone_cell, too_wide = None, []
        for line, cells in text.records(strict=not (text.padded or text.escaped)):
            if len(cells) == width and not lone_cell:
                pass
            elif len(cells) == 1 and not wanted.is_side_table and cells[0].strip():
                # One cell may be a note below the table, but not within it.
                if len(re.split(r"[,;|\t]|::", cells[0])) >= width:
                    raise width_error(line, cells, " It seems to have another separator.")
                lone_cell = lone_cell or width_error(line, cells, "")
            elif lone_cell and any(map(str.strip, cells)):
                raise lone_cell
            elif any(map(str.strip, cells[width:])):
                too_wide.append(line)
                if not wanted.is_side_table or len(too_wide) > max(1, line / 100):
                    raise width_error(line, cells, TOO_WIDE)
                cells = []
            yield cells
        if too_wide:
            notes.append(
                f"{text.name}: left out {some(len(too_wide), 'row')} with too many cells, "
                f"the first at line {too_wide[0]}."
            )

    remaining, batches = rows(), []
    while batch := list(islice(remaining, BATCH_ROWS)):
        batches.append(transposed(batch, width))
    return [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]
