"""Opening the store's two SQLite databases, and the servers that can replace them."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from ltlab.errors import LtlabError
from ltlab.secrets import MASK
from ltlab.store import Record
from ltlab.store.files import remove, replacing
from ltlab.store.home import Home
from ltlab.store.setup import Servers

Opened = TypeVar("Opened")
VARIABLES = {"tracking": "MLFLOW_TRACKING_URI", "optuna": "LTLAB_OPTUNA_STORAGE"}


def or_environment(given: Servers, store: Home) -> Servers:
    """The servers for a new study."""
    urls = {name: getattr(given, name) or os.environ.get(VARIABLES[name]) for name in VARIABLES}
    return Servers(**{name: None if _is_in(store, url) else url for name, url in urls.items()})


def servers_of(record: Record, given: Servers) -> Servers:
    return Servers(**{name: url_of(record, name, given) for name in VARIABLES})


def url_of(record: Record, server: str, given: Servers | None = None) -> str | None:
    """A study stays where it was logged. Passwords are not stored, so they must come again."""
    stored = getattr(record.setup.servers, server)
    url = getattr(or_environment(given or Servers(), record.home), server)
    if stored and not url and MASK in stored:
        raise LtlabError(
            f"Study {record.name!r} is logged at {stored}, and its password is not stored. "
            f"Set {VARIABLES[server]} to the full URL."
        )
    return stored and (url or stored)


def sqlite_url(path: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path)).render_as_string()


def opened_safely(
    store: Home, library: str, connect: Callable[[str], Opened], upgrade: Callable[[str], None]
) -> Opened:
    """Connect to a library's database: created by one process, and backed up before a migration."""
    path, installed = store.root / f"{library}.db", version(library)
    unfinished = path.with_suffix(".creating")
    with store.maintenance():
        if unfinished.exists() or not path.exists():
            unfinished.touch()
            for leftover in store.root.glob(f"{path.name}*"):
                remove(leftover)
            with closing(sqlite3.connect(path)) as database:
                database.execute("PRAGMA journal_mode=WAL")
        elif (written_by := store.marker.get(library, "unknown")) != installed:
            _back_up(path, store.root / "backups" / f"{library}-{written_by}-to-{installed}.db")
            upgrade(sqlite_url(path))
        opened = connect(sqlite_url(path))
        if store.marker.get(library) != installed:
            store.update_marker(**{library: installed})
        unfinished.unlink(missing_ok=True)
        return opened


def _back_up(path: Path, backup: Path) -> None:
    if backup.exists():  # From a migration that was cut short: it is the one to keep.
        return
    backup.parent.mkdir(exist_ok=True)
    with (
        replacing(backup) as draft,
        closing(sqlite3.connect(path)) as source,
        closing(sqlite3.connect(draft)) as target,
    ):
        source.backup(target)


def _is_in(store: Home, url: str | None) -> bool:
    path = (url or "").removeprefix("sqlite:///")
    return not url or (path != url and Path(path).resolve().parent == store.root)
