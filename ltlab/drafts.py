"""Folders for unfinished work, which a later process clears away if their maker is killed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

PREFIX = ".ltlab-draft-"
LOCK = ".lock"


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A new hidden folder in `parent`, removed when the block ends."""
    clear_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    try:
        with FileLock(folder / LOCK):
            (work := folder / "work").mkdir()
            yield work
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(parent: Path) -> None:
    """Remove the draft folders in `parent` whose lock no process holds."""
    for work in parent.glob(f"{PREFIX}*/work"):  # It is made after the lock is taken.
        with suppress(OSError):
            with FileLock(work.parent / LOCK, timeout=0):
                shutil.rmtree(work)
            shutil.rmtree(work.parent)


def files_in(place: Path) -> list[Path]:
    return [place] if place.is_file() else [file for file in place.rglob("*") if file.is_file()]


def copy_files(source: Path, folder: Path) -> None:
    """Copy a folder's files without their permissions, which may be a read-only store's."""
    for file in files_in(source):
        (copy := folder / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def flush(place: Path) -> None:
    """Put a file, or a folder's files, on the disk, so that a rename never shows them half."""
    for file in files_in(place):
        with file.open("r+b") as written:
            os.fsync(written.fileno())
