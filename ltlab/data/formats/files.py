"""Files on disk or in an archive: their bytes, their text, and how large they may be."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from io import BytesIO
from pathlib import Path
from typing import Any

from ltlab.errors import LtlabError

File = Path | zipfile.Path

MAX_BYTES = 2_000_000_000
MAX_ROWS = 50_000_000
MAX_DEPTH = 6
UNPACKERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# An archive with a password raises RuntimeError.
UNREADABLE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def existing_path(name: str | Path) -> Path:
    with _reading(name):
        path = Path(name).expanduser()
        if str(name).strip() and path.exists():
            return path
        beside = [entry.name for entry in path.parent.glob("*")]
    close = get_close_matches(path.name, beside, n=1)
    hint = f" Did you mean {path.parent / close[0]}?" if close else ""
    raise LtlabError(f"There is no file or folder {str(name)!r}.{hint}")


def plain_name(file: File) -> str:
    """The file's name in lower case, without a suffix of compression."""
    return file.name.lower().removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz")


def matching(files: list[File], pattern: str) -> list[File]:
    return [file for file in files if re.fullmatch(pattern, plain_name(file))]


def list_files(place: File, depth: int = MAX_DEPTH) -> list[File] | None:
    """The files in a folder or zip archive. None for a file.

    Folders in it count if they are partitions, such as `year=2024`, or if it has no files itself.
    """
    with _reading(place):
        if isinstance(place, Path) and place.suffix.lower() == ".zip" and place.is_file():
            place = zipfile.Path(place)
        if not place.is_dir():
            return None
        entries = [e for e in place.iterdir() if not re.match(r"\.|~\$|_[^=]*$", e.name)]
    files = [entry for entry in entries if not entry.is_dir()]
    folders = [e for e in entries if e.is_dir() and depth and (not files or "=" in e.name)]
    inside = (file for folder in folders for file in list_files(folder, depth - 1) or [])
    return sorted([*files, *inside], key=str)


def read_bytes(file: File) -> bytes:
    """The whole file, unpacked."""
    with _reading(file):
        own = (
            file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
        )
        SizeLimit(file).spend(own)
        raw = file.read_bytes()
        for magic, unpack in UNPACKERS.items():
            if re.match(magic, raw):
                pieces, limit = [], SizeLimit(file)
                with unpack(BytesIO(raw)) as stream:
                    while piece := stream.read(1 << 24):
                        limit.spend(len(piece))
                        pieces.append(piece)
                return b"".join(pieces)
    return raw


def as_utf8(raw: bytes, encoding: str | None, name: str) -> tuple[bytes, list[str]]:
    """Text in the stated encoding or else in Unicode or Latin-1, with a note if it is Latin-1."""
    if encoding:
        try:
            return raw.decode(encoding).removeprefix("\ufeff").encode(), []
        except (LookupError, UnicodeError) as error:
            raise LtlabError(f"{name} cannot be read with --encoding {encoding}: {error}") from None
    if raw.isascii():
        return raw, []
    from bs4 import UnicodeDammit

    text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252", "latin-1"])
    used = text.original_encoding or "utf-8"
    note = (
        f"{name} is not UTF-8, and was read as {used}. If its letters look wrong, add --encoding."
    )
    return (text.unicode_markup or "").encode(), [] if used.startswith("utf") else [note]


def check_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise LtlabError(f"{name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Use a sample.")


@dataclass
class SizeLimit:
    """Counts the unpacked bytes of a file, or of all the parts in a folder."""

    name: object
    spent: int = 0

    def spend(self, size: int) -> None:
        self.spent += size
        if self.spent > MAX_BYTES:
            raise LtlabError(
                f"{self.name} holds more than the limit of {MAX_BYTES / 1e9:g} GB. "
                "Use a sample, or leave out the columns that are not needed."
            )


@contextmanager
def _reading(file: File | str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        cause = getattr(error, "strerror", None) or error
        raise LtlabError(f"{file} cannot be read: {cause}.") from error
