"""Excel and OpenDocument workbooks."""

import io
import warnings
import zipfile
from contextlib import suppress

from ltlab.data.columns.header import HEAD_ROWS, Wanted, find_start
from ltlab.data.formats.files import UNREADABLE
from ltlab.data.table import NoRows, Table, cell_text, row_number, text_column
from ltlab.errors import LtlabError, unknown


def workbook_size(raw: bytes) -> int:
    """The workbook's bytes once unzipped."""
    with suppress(*UNREADABLE, ValueError), zipfile.ZipFile(io.BytesIO(raw)) as book:
        return sum(entry.file_size for entry in book.infolist())
    return len(raw)


def read_workbook(raw: bytes, name: str, wanted: Wanted, sheet: str | None) -> Table:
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
