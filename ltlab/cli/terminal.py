"""Writing to the terminal. Users' text is never read as markup or as control codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import typer

from ltlab.errors import LtlabError
from ltlab.store.home import Home
from ltlab.wording import cell, printable

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

INTERRUPTED = 130
"""The exit code after Ctrl-C."""


@cache
def console(*, stderr: bool) -> "Console":
    """The one console of a stream. It is shared so that notes print above the progress bar."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str = "", style: str | None = None, stderr: bool = False) -> None:
    console(stderr=stderr).print(printable(text), style=style)


def say_unbroken(text: str, stderr: bool = False) -> None:
    """Print without wrapping, for paths, links and commands that the user will copy."""
    print(printable(text), file=sys.stderr if stderr else sys.stdout, flush=True)


def store_words(store: Home) -> list[str]:
    """The `--store` flag that another command needs to find this store, if it needs one."""
    return ["--store", str(store.root)] if store.root != Home.usual_root() else []


def note(lines: Iterable[str]) -> None:
    """Print on standard error, which keeps standard output for results."""
    for line in lines:
        say(line, "dim", stderr=True)


def require_yes(yes: bool, question: str) -> None:
    """Ask before deleting, unless the user has answered already."""
    with suppress(typer.Abort):
        yes = yes or typer.confirm(question, err=True)
    if not yes:
        raise LtlabError("Nothing was deleted. Answer y, or pass --yes.")


def print_json(document: Any) -> None:
    sys.stdout.write(json.dumps(document, allow_nan=False) + "\n")


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """The table's rows as JSON values, with None for NaN."""
    return json.loads(table.to_json(orient="records", double_precision=15))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[Any]], styles: Sequence[str | None] = ()
) -> None:
    """Print a table. A heading that starts with ">" is for numbers: right-aligned, unwrapped."""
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


def print_csv(table: "pd.DataFrame") -> None:
    """Print CSV. Ids stay exact in a pipe, and a terminal gets their control codes spelt out."""
    if sys.stdout.isatty():
        print(printable(table.to_csv(index=False, lineterminator="\n")), end="")
    else:
        table.to_csv(sys.stdout, index=False, lineterminator="\n")
