"""The store's folder: its format, its locks, and where each thing lies in it."""

import contextlib
import hashlib
import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ltlab.errors import Damaged, LtlabError
from ltlab.store.files import read_json, write_json
from ltlab.store.moving import move_artifacts

FORMAT = 2
STUDY_FOLDER = re.compile(r"[a-z0-9-]{1,40}-[0-9a-f]{10}")


class Home:
    """A store's folder. `Store` adds the studies in it.

    Opening it creates nothing. A newer format is refused, and MLflow's addresses are updated if
    the folder has moved.
    """

    def __init__(self, path: str | Path | None = None) -> None:
        self.root = Path(path).expanduser().resolve() if path else self.usual_root()
        if self.root.exists() and not self.root.is_dir():
            raise LtlabError(f"The store {self.root} is a file, not a folder.")
        marker = self.marker
        if marker.get("format", FORMAT) > FORMAT:
            raise LtlabError(
                f"The store {self.root} has format {marker['format']}, and this ltlab reads up to "
                f"{FORMAT}. Upgrade ltlab to open it."
            )
        if marker and marker["artifacts"] != self.artifacts.as_uri() and self.is_writable:
            # A damaged database is rebuilt when it is next needed.
            with contextlib.suppress(OSError, sqlite3.DatabaseError):
                self._follow_move()

    @staticmethod
    def usual_root() -> Path:
        return Path(os.environ.get("LTLAB_STORE") or "mlruns").expanduser().resolve()

    @property
    def is_writable(self) -> bool:
        return os.access(self.root, os.W_OK) or not self.root.exists()

    @property
    def artifacts(self) -> Path:
        return self.root / "artifacts"

    @property
    def mlflow_database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def marker(self) -> dict[str, Any]:
        """`ltlab.json`: the format, the artifacts' address and the databases' library versions."""
        with contextlib.suppress(Damaged):  # Each record states its format too.
            marker = read_json(self.root / "ltlab.json")
            if isinstance(marker.get("format"), int):
                return {"artifacts": self.artifacts.as_uri()} | marker
        return {}

    def update_marker(self, **changes: Any) -> None:
        """Change keys of `ltlab.json`. Call it inside `maintenance`."""
        first = {"format": FORMAT, "artifacts": self.artifacts.as_uri()}
        write_json(self.root / "ltlab.json", first | self.marker | changes)

    def mark_format(self) -> None:
        """Mark the store as of today's format, so that an earlier release refuses it."""
        if self.marker.get("format") != FORMAT:
            with self.maintenance():
                self.update_marker(format=FORMAT)

    @contextlib.contextmanager
    def claim(self, name: str) -> Iterator[None]:
        """Lock a study against other processes. The system frees the lock if this one dies."""
        if not self.is_writable:
            raise LtlabError(f"The store {self.root} is read-only. Copy it to make changes.")
        lock = self._lock(self.folder_of(name).name)
        try:
            lock.acquire(timeout=0.5)  # `is_busy` takes it for a moment.
        except Timeout:
            raise LtlabError(f"Another process is running study {name!r}.") from None
        try:
            yield
        finally:
            lock.release()

    def is_busy(self, name: str) -> bool:
        """Whether some process holds the study's lock."""
        try:
            with self._lock(self.folder_of(name).name).acquire(timeout=0):
                return False
        except OSError as error:  # Any other error means a read-only store.
            return isinstance(error, Timeout)

    def maintenance(self) -> FileLock:
        """The lock for what studies share: the marker, and creating or migrating a database."""
        return self._lock("store")

    def _lock(self, name: str) -> FileLock:
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "locks" / name)

    def folder_of(self, name: str) -> Path:
        """A study's folder. `name` may also be the folder's own, to reach a damaged study."""
        if STUDY_FOLDER.fullmatch(name) and (own := self.root / "studies" / name).exists():
            return own
        # The hash keeps names apart that differ only in letter case or in dropped characters.
        readable = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40] or "study"
        digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:10]
        return self.root / "studies" / f"{readable}-{digest}"

    def _follow_move(self) -> None:
        with self.maintenance():
            old, new = self.marker["artifacts"] + "/", self.artifacts.as_uri() + "/"
            if self.mlflow_database.exists():
                move_artifacts(self.mlflow_database, old, new)
            self.update_marker(artifacts=self.artifacts.as_uri())
