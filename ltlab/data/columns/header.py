"""Finding where a table starts below any title, and whether it has a header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import mode

import numpy as np

from ltlab.data.cells.texts import MISSING, distinct_texts
from ltlab.data.columns.names import NAMES, role_entries, simplified
from ltlab.data.table import Table
from ltlab.errors import LtlabError

IDS = ("user", "item")
USUAL = {role: {name for rank in ranks for name in rank} for role, ranks in NAMES.items()}
HEAD_ROWS = 100
TITLE_ROWS = 4


@dataclass(frozen=True)
class Wanted:
    """What a file is read for, which decides where its table starts."""

    roles: tuple[str, ...] = (*IDS, "rating")
    """The columns that show its header. A side table has one: its ids."""
    columns: str | None = None
    """The flag `--columns`."""
    headerless: bool = False
    """It is known to start with data, as MovieLens's tables do."""
    pairs: bool = False
    """Its rows are to be predicted, so only users and items matter."""
    training_columns: Mapping[str, str] | None = None
    """The training file's column for each role, which a test file uses if it has them all."""
    time_column: str | None = None
    """The training file's name for the time, which is the time in a file of pairs too."""
    known_order: bool = False
    """It is a published file, whose order of columns is not in doubt."""

    @property
    def is_side_table(self) -> bool:
        return len(self.roles) == 1

    def width_in(self, rows: Sequence[Sequence[str]]) -> int:
        """The cells that a row of the table has at least: 3 in ratings, and 2 in a bare log."""
        mostly_wide = 2 * sum(len(row) > 2 for row in rows) >= len(rows)
        return 3 if mostly_wide and not self.is_side_table else 2

    def recognised(self, cells: Sequence[str]) -> int:
        """How many of the wanted columns a row names."""
        if self.headerless or sum(map(_filled, cells)) < 2:
            return 0
        # No usual name starts with a digit, and that spares most rows of data the work.
        names = {simplified(cell) for cell in cells if self.columns or not cell[:1].isdigit()}
        if not names:
            return 0
        stated = {
            simplified(name) for _, name in role_entries(self.columns) if not name.isdecimal()
        }
        usual = sum(not names.isdisjoint(USUAL[role]) for role in self.roles)
        return max(usual, len(names & stated), self.is_side_table and "id" in names)


def find_start(head: Sequence[Sequence[str]], wanted: Wanted) -> tuple[int, bool]:
    """The table's first row, below any title, and whether that row is a header."""
    width = wanted.width_in(head)
    full = [at for at, cells in enumerate(head) if _in_table(cells, width)]
    first = full[0] if full else 0
    if wanted.headerless:
        return first, False
    scores = [wanted.recognised(cells) for cells in head]
    if wanted.is_side_table:
        # One word is weak evidence: "book" or "member" is just as likely an attribute's value.
        early = [at for at in full[:TITLE_ROWS] if not any(map(str.isdecimal, head[at]))]
        scores = [score if at in early else 0 for at, score in enumerate(scores)]
    if max(scores) >= min(2, len(wanted.roles)):
        # A line of the title may happen to hold such words too, but it is narrower.
        best = [at for at, score in enumerate(scores) if score == max(scores)]
        return max(best, key=lambda at: _last_filled(head[at])), True
    below = [head[at] for at in full[1:]]
    return first, wanted.is_side_table or _is_header(head[first], below, scores[first] > 0)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    return mode(map(len, rows)) if rows else 0


def _filled(cell: str) -> bool:
    return bool(cell.strip())


def _last_filled(cells: Sequence[str]) -> int:
    return max(at for at, cell in enumerate(cells) if _filled(cell))


def _in_table(cells: Sequence[str], width: int) -> bool:
    wide = len(cells) >= width and sum(map(_filled, cells)) >= 2
    return wide and not cells[0].startswith(("# ", "% ", "// "))


def _is_header(cells: Sequence[str], below: Sequence[Sequence[str]], names_a_role: bool) -> bool:
    """Whether a row is a header: no numbers, and a usual name or words above numbers or codes."""

    def numeric(cell: str) -> bool:
        return bool(re.match(r"\s*[-+.]?\d", cell))

    def heads_numbers(at: int) -> bool:
        column = [row[at] for row in below if at < len(row) and _has_value(row[at])]
        return _has_value(cells[at]) and bool(column) and all(map(numeric, column))

    if any(map(numeric, cells)):
        # A matrix of users by items has such a header, and must not pass for a list of ratings.
        return bool(below) and simplified(cells[0]) in ("userid", "user")
    digits = [[bool(re.search(r"\d", cell)) for cell in row] for row in (cells, *below)]
    above_codes = len(below) > 2 and not any(digits[0]) and all(map(all, digits[1:]))
    return names_a_role or above_codes or any(map(heads_numbers, range(len(cells))))


def _has_value(cell: str) -> bool:
    return cell.strip().casefold() not in MISSING


def starts_with_column_numbers(table: Table) -> bool:
    """Whether the first row counts from 0 or 1, as the header does that pandas or R writes."""
    if table.header is not None or len(table) < 2:
        return False
    cells = table.row(0)
    cells = cells[cells[0] == "" :]
    start = int(cells[:1] == ["1"])
    return len(cells) > 1 and cells == [str(start + at) for at in range(len(cells))]


def without_column_numbers(table: Table, keep_doubtful: bool) -> Table | None:
    """The table less its first row of column numbers. None if that row may be data after all.

    `0,1,2` may be if its user and its item both occur again, and `1,2,3` if other users and items
    have one-digit ids. With `keep_doubtful`, either may be whatever the other ids are.
    """
    first = table.row(0)[0]
    indexed, body = first == "", table.only(np.arange(len(table)) > 0)
    others = (distinct_texts(body.column(at))[1] for at in range(len(IDS)))
    patterns = (r"\d", r"\d") if first == "1" else ("0", "1")
    fit = (ids.str.fullmatch(one).any() for ids, one in zip(others, patterns, strict=True))
    if not indexed and table.width < 4 and (keep_doubtful or all(fit)):
        return None
    return replace(body, width=table.width - indexed, values=lambda at: body.values(at + indexed))


def doubt_about_column_numbers(table: Table) -> LtlabError:
    header = ",".join((*IDS, "rating")[: table.width])
    return table.error(
        0,
        f"{','.join(table.row(0))} may number the columns, or be a row of data. If it numbers "
        f"them, delete it. If it is data, put a header such as {header} above it.",
    )
