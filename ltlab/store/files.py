"""Writes that either happen whole or not at all."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ltlab.drafts import flush
from ltlab.errors import Damaged

DRAFT, DELETED = ".draft-", ".deleted-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft file or folder to fill, which becomes `path` if the block succeeds.

    The caller must be the only writer of `path`: a draft left by a killed one is overwritten.
    """
    draft = path.with_name(DRAFT + path.name)
    remove(draft)
    try:
        yield draft
        flush(draft)
        if draft.is_dir():
            remove(path)
        draft.replace(path)
    finally:
        remove(draft)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, allow_nan=False), encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except (FileNotFoundError, IsADirectoryError):
        raise Damaged(path, "it is missing") from None
    except ValueError as error:
        raise Damaged(path, error) from None
    if not isinstance(document, dict):
        raise Damaged(path, "it holds no JSON object")
    return document


def discard(folder: Path) -> None:
    """Remove a study or a round. The rename makes it vanish at once, even if we are killed."""
    doomed = folder.with_name(DELETED + folder.name)
    remove(doomed)
    folder.rename(doomed)
    remove(doomed)
