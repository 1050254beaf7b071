"""Opening the store's two SQLite databases, and the servers that can replace them."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from ltlab.errors import LtlabError, StoreFailure
from ltlab.secrets import MASK, redact
from ltlab.store import Ledger, Store
from ltlab.store.files import remove, replacing

Opened = TypeVar("Opened")
VARIABLES = {"tracking": "MLFLOW_TRACKING_URI", "optuna": "LTLAB_OPTUNA_STORAGE"}


@dataclass(frozen=True)
class Servers:
    """Where a study is logged. None is the store's own database."""

    tracking: str | None = None
    optuna: str | None = None

    def or_environment(self, store: Store) -> "Servers":
        urls = {name: getattr(self, name) or os.environ.get(VARIABLES[name]) for name in VARIABLES}
        return Servers(**{name: None if _is_in(store, url) else url for name, url in urls.items()})

    def redacted(self) -> dict[str, str | None]:
        return {name: url and redact(url) for name, url in vars(self).items()}

    def for_study(self, ledger: Ledger) -> "Servers":
        return Servers(**{name: self.url_for(ledger, name) for name in VARIABLES})

    def url_for(self, ledger: Ledger, server: str) -> str | None:
        """A study stays where it was logged. Passwords are not stored, so they must come again."""
        stored = ledger.setup["servers"][server]
        given = getattr(self.or_environment(ledger.store), server)
        if stored and not given and MASK in stored:
            raise LtlabError(
                f"Study {ledger.name!r} is logged at {stored}, and its password is not stored. "
                f"Set {VARIABLES[server]} to the full URL."
            )
        return stored and (given or stored)


def sqlite_url(path: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path)).render_as_string()


def opened_safely(
    store: Store, library: str, connect: Callable[[str], Opened], upgrade: Callable[[str], None]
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


@contextmanager
def reporting_failures(what: str, where: object) -> Iterator[None]:
    """Databases and servers fail in many ways, and their messages may quote a password."""
    try:
        yield
    except LtlabError:
        raise
    except Exception as error:
        origin = getattr(error.__cause__, "orig", error)  # Optuna hides the database's own words.
        cause = (str(origin).strip().splitlines() or [type(error).__name__])[0]
        kind = StoreFailure if isinstance(where, Path) else LtlabError
        raise kind(redact(f"{what} at {where} failed: {cause}")) from None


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


def _is_in(store: Store, url: str | None) -> bool:
    path = (url or "").removeprefix("sqlite:///")
    return not url or (path != url and Path(path).resolve().parent == store.root)
