"""Writing to the terminal. Users' text is never read as markup or as control codes."""

import json
import shlex
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ltlab.errors import LtlabError
from ltlab.store.home import Home
from ltlab.wording import cell, printable

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".pdf", ".docx")


@cache
def console(*, stderr: bool) -> "Console":
    """One for each stream, so that notes print above the progress bar."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str = "", style: str | None = None, stderr: bool = False) -> None:
    console(stderr=stderr).print(printable(text), style=style)


def say_unbroken(text: str, stderr: bool = False) -> None:
    """For paths, links and commands, which must survive copying."""
    print(printable(text), file=sys.stderr if stderr else sys.stdout, flush=True)


def study_words(name: str, store: Home) -> str:
    """How another command names this study."""
    elsewhere = ["--store", str(store.root)] if store.root != Home.usual_root() else []
    return shlex.join([name, *elsewhere])


def note(lines: Iterable[str]) -> None:
    for line in lines:
        say(line, "dim", stderr=True)


def print_json(document: Any) -> None:
    sys.stdout.write(json.dumps(document, allow_nan=False) + "\n")


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records", double_precision=15))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[Any]], styles: Sequence[str | None] = ()
) -> None:
    """A heading that starts with ">" is for numbers: right-aligned, and never wrapped."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        if heading.startswith(">"):
            table.add_column(heading[1:], justify="right", no_wrap=True)
        else:
            table.add_column(heading, overflow="fold")
    for place, row in enumerate(rows):
        table.add_row(*map(cell, row), style=styles[place] if styles else None)
    console(stderr=False).print(table)


def print_frame(table: "pd.DataFrame") -> None:
    headings = [f">{name}" if table[name].dtype.kind in "fiu" else name for name in table]
    print_table(headings, (list(row.values()) for row in records(table)))


def require_writable(output: Path | None, *inputs: Any) -> None:
    """Checked before the work, so that neither the work nor an input file is lost."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise LtlabError(f"Cannot write {output}: name a file in a folder that exists.")
    if output.suffix.lower() in OTHER_FORMATS:
        raise LtlabError(f"Cannot write {output}: tables are CSV or Parquet, and reports are HTML.")
    if any(source and Path(source).resolve() == output.resolve() for source in inputs):
        raise LtlabError(f"{output} is also an input. Choose another file to write.")


def write_table(table: "pd.DataFrame", path: Path) -> None:
    """Parquet or CSV, by the file's ending. Ids are written exactly as they were read."""
    if path.suffix.lower() in (".parquet", ".pq"):
        table.to_parquet(path, index=False)
    else:
        table.to_csv(path, index=False, sep="\t" if path.suffix.lower() == ".tsv" else ",")
