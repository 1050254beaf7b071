"""Writes that either happen whole or not at all."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ltlab.drafts import flush
from ltlab.errors import LtlabError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft file or folder to fill, which becomes `path` if the block succeeds.

    The caller must be the only writer of `path`: a draft left by a killed one is overwritten.
    """
    draft = path.with_name(f".draft-{path.name}")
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
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, allow_nan=False), encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise LtlabError(f"{path} is damaged: {error}.") from None


def discard(folder: Path) -> None:
    """Remove a study or a round. The rename makes it vanish at once, even if we are killed."""
    doomed = folder.with_name(f".deleted-{folder.name}")
    remove(doomed)
    folder.rename(doomed)
    remove(doomed)
