"""The store's two SQLite databases: made whole, set aside when damaged, backed up to migrate."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ltlab.drafts import draft_folder
from ltlab.errors import warn
from ltlab.machine import is_on_network
from ltlab.store.files import replacing
from ltlab.store.home import Home

COMPANIONS = ("-wal", "-shm", "-journal")
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@dataclass(frozen=True)
class Database:
    library: str
    tables: tuple[str, ...]
    """Those that every version has."""
    create: Callable[[str], None]
    upgrade: Callable[[str], None]
    """Both take a URL, and leave no connection open."""

    def path(self, store: Home) -> Path:
        return store.root / f"{self.library}.db"

    def ready(self, store: Home) -> str:
        """The URL of a sound database that the installed library can use."""
        path, installed = self.path(store), version(self.library)
        backups = store.root / "backups"
        with store.maintenance():
            if path.exists() and not self._is_sound(path):
                _set_aside(path, backups / f"{self.library}-damaged-{time.time_ns()}.db")
            if not path.exists():
                self._create(path)
            elif (written_by := store.marker.get(self.library, "unknown")) != installed:
                _back_up(path, backups / f"{self.library}-{written_by}-to-{installed}.db")
                self.upgrade(sqlite_url(path))
            with suppress(sqlite3.OperationalError):  # In use, and so already in a mode that works.
                _choose_journal(path)
            if store.marker.get(self.library) != installed:
                store.update_marker(**{self.library: installed})
        return sqlite_url(path)

    def scrub(self, store: Home) -> None:
        """Rewrite the file without the deleted rows, which SQLite otherwise only unlinks."""
        connection = sqlite3.connect(self.path(store))
        with closing(connection), suppress(sqlite3.OperationalError):  # Another study is writing.
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def _is_sound(self, path: Path) -> bool:
        try:
            with closing(sqlite3.connect(path, timeout=20)) as database:
                tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
                (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in DAMAGE:
                raise
            return False
        return verdict == "ok" and tables >= set(self.tables)

    def _create(self, path: Path) -> None:
        with draft_folder(path.parent) as folder:
            _choose_journal(draft := folder / path.name)
            self.create(sqlite_url(draft))
            with closing(sqlite3.connect(draft)) as database:
                database.execute("PRAGMA journal_mode=DELETE")  # All of it is now in one file.
            for suffix in COMPANIONS:  # Those of a lost database would corrupt this one.
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            draft.replace(path)


def sqlite_url(path: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path)).render_as_string()


def commit_lazily(engine: Any) -> None:
    """Spare each commit its wait for the disk, which is safe with a write-ahead log.

    A power cut may then lose the last few. They are logged again from the study's record.
    """
    from sqlalchemy import event

    if not event.contains(engine, "connect", _relax):  # MLflow keeps its engines for the process.
        event.listen(engine, "connect", _relax)
    engine.dispose()


def _relax(connection: sqlite3.Connection, _: object) -> None:
    if connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        connection.execute("PRAGMA synchronous=NORMAL")


def _choose_journal(path: Path) -> None:
    """A write-ahead log is faster, but needs shared memory, which network file systems lack."""
    with closing(sqlite3.connect(path, timeout=0)) as database:
        database.execute(f"PRAGMA journal_mode={'DELETE' if is_on_network(path) else 'WAL'}")


def _set_aside(path: Path, backup: Path) -> None:
    """It may also hold the user's own experiments, which no record can bring back."""
    backup.parent.mkdir(exist_ok=True)
    for suffix in ("", *COMPANIONS):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").replace(f"{backup}{suffix}")
    warn(f"{path} was damaged. It is kept as {backup}, and is rebuilt from the studies.")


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
