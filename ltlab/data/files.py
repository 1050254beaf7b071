"""Files on disk or in an archive: their bytes, their text, and how large they may be."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from io import BytesIO
from pathlib import Path
from typing import Any

from ltlab.errors import LtlabError

File = Path | zipfile.Path

MAX_BYTES = 2_000_000_000
MAX_ROWS = 50_000_000
UNPACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# An archive with a password raises RuntimeError.
UNREADABLE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def existing(name: str | Path) -> Path:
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


def contents(place: File) -> list[File] | None:
    """The files in a folder or zip archive, or in the one folder it wraps. None for a file."""
    with _reading(place):
        if isinstance(place, Path) and place.suffix.lower() == ".zip" and place.is_file():
            place = zipfile.Path(place)
        if not place.is_dir():
            return None
        entries = [e for e in place.iterdir() if not e.name.startswith((".", "__MACOSX", "~$"))]
    if len(entries) == 1 and entries[0].is_dir():
        return contents(entries[0])
    return sorted((entry for entry in entries if not entry.is_dir()), key=str)


def read_bytes(file: File) -> bytes:
    """The whole file, unpacked."""
    with _reading(file):
        size = file.stat().st_size if isinstance(file, Path) else _size_in_archive(file)
        _check_size(size, file)
        raw = file.read_bytes()
        for magic, unpack in UNPACKERS.items():
            if raw.startswith(magic):
                return _unpacked(raw, unpack, file)
    return raw


def _size_in_archive(file: zipfile.Path) -> int:
    return file.root.getinfo(file.at).file_size


def _unpacked(raw: bytes, unpack: Any, file: File) -> bytes:
    pieces, size = [], 0
    with unpack(BytesIO(raw)) as stream:
        while piece := stream.read(1 << 24):
            pieces.append(piece)
            size += len(piece)
            _check_size(size, file)
    return b"".join(pieces)


def as_utf8(raw: bytes, encoding: str | None, name: str) -> bytes:
    """Text in the stated encoding or else in Unicode or Latin-1, without a byte-order mark."""
    if encoding:
        try:
            return raw.decode(encoding).removeprefix("\ufeff").encode()
        except (LookupError, UnicodeError) as error:
            raise LtlabError(f"{name} cannot be read with --encoding {encoding}: {error}") from None
    if raw.isascii():
        return raw
    from bs4 import UnicodeDammit

    text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup
    return (text or "").encode()


def check_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise LtlabError(f"{name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Use a sample.")


def _check_size(size: int, file: File) -> None:
    if size > MAX_BYTES:
        raise LtlabError(
            f"{file} holds more than the limit of {MAX_BYTES / 1e9:g} GB. "
            "Use a sample, or leave out the columns that are not needed."
        )


@contextmanager
def _reading(file: File | str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        cause = getattr(error, "strerror", None) or error
        raise LtlabError(f"{file} cannot be read: {cause}.") from error
