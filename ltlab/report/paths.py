"""Keeping the folders of this machine out of a report, which is made to be passed on."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from ltlab.settings.study import PATHS
from ltlab.store import Record

FOLDERS = re.compile(r"""(?<![^\s'"(=])(?:~|[A-Za-z]:)?[/\\](?:[^/\\\s'"]+[/\\])+(?=\S)""")


def portable_names(rounds: Iterable[Record]) -> dict[str, str]:
    """For each file that the rounds read, a name of its own within one folder."""
    names: dict[str, str] = {}
    for record in rounds:
        for key in PATHS:
            if (path := getattr(record.config, key)) and path != "demo" and path not in names:
                name = PurePath(path).name or key
                is_taken = name in names.values()
                names[path] = f"{key}-{record.round}/{name}" if is_taken else name
    return names


def without_folders(text: str, record: Record) -> str:
    """The text with each absolute path cut down to its file name.

    The study's own inputs are replaced by name, as the pattern misses folders with spaces.
    """
    inputs = (PurePath(path) for key in PATHS if (path := getattr(record.config, key)))
    for path in sorted(inputs, key=lambda path: -len(str(path))):
        if path.is_absolute():
            text = text.replace(str(path), path.name)
    return FOLDERS.sub("", text)
