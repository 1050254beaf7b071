"""Writing where the user asks: whole or not at all, and never over a file that is not ours.

An `Output` is made before the work starts, so that a refusal costs nothing, and filled after it:

    output = Output(path, PREDICTIONS, inputs=[pairs])
    output.write_table(model.predict(pairs))
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ltlab.drafts import PREFIX, draft_folder, files_in, flush
from ltlab.errors import LtlabError

if TYPE_CHECKING:
    import pandas as pd

OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".pdf", ".docx")
PARQUET = (".parquet", ".pq")
SEAL = "\n<!-- sha256 "
MANIFEST = ".ltlab-files.json"


@dataclass(frozen=True)
class Kind:
    """What an output holds. Only an earlier output of the same kind is ever replaced."""

    name: str
    is_folder: ClassVar[bool] = False

    def foreign_file(self, path: Path) -> Path | None:
        """The file at or under the existing `path` that is not of this kind, if any."""
        raise NotImplementedError

    def install(self, draft: Path, path: Path) -> None:
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


@dataclass(frozen=True)
class Table(Kind):
    """CSV, TSV or Parquet, with all the columns of one of `layouts`, and none of the user's own."""

    layouts: tuple[tuple[str, ...], ...]
    optional: tuple[str, ...]

    def foreign_file(self, path: Path) -> Path | None:
        import pandas as pd
        from pyarrow.parquet import read_schema

        with suppress(Exception):  # Whatever cannot be read as a table is not one of ours.
            if path.suffix.lower() in PARQUET:
                columns = read_schema(path).names
            else:
                columns = pd.read_csv(path, sep=_separator(path), nrows=0).columns
            if any(set(one) <= set(columns) <= {*one, *self.optional} for one in self.layouts):
                return None
        return path


@dataclass(frozen=True)
class Page(Kind):
    """HTML that ends with a digest of itself, which tells whether the user has edited it."""

    def foreign_file(self, path: Path) -> Path | None:
        with path.open("rb") as file:
            if "· ltlab</title>".encode() not in file.read(4096):
                return path
        text = path.read_bytes().decode(errors="replace")
        page, is_sealed, _ = text.rpartition(SEAL)  # Those of release 0.1 are not.
        return path if is_sealed and sealed(page) != text else None


def sealed(page: str) -> str:
    """Append the page's digest, as a comment."""
    return f"{page}{SEAL}{hashlib.sha256(page.encode()).hexdigest()} -->\n"


@dataclass(frozen=True)
class Folder(Kind):
    """Several files. A manifest of their digests tells ours from the user's, and from edits."""

    alone: bool
    """Whether the folder holds nothing else, and so is replaced whole."""
    is_folder: ClassVar[bool] = True

    def foreign_file(self, path: Path) -> Path | None:
        if not self.alone:
            return None  # Which files are in the way is known once the new ones are.
        ours = _manifest(path)
        for file in files_in(path):
            parts = file.relative_to(path).parts
            by_product = "__pycache__" in parts or parts[0].startswith((PREFIX, MANIFEST))
            if not by_product and _digest(file) not in ours.get("/".join(parts), ()):
                return file
        return None

    def install(self, draft: Path, path: Path) -> None:
        new = {file.relative_to(draft).as_posix(): [_digest(file)] for file in files_in(draft)}
        old = _manifest(path)
        both = {name: [*old.get(name, ()), *new.get(name, ())] for name in old | new}
        present = {name for name in both if os.path.lexists(path / name)}
        ours = {n for n in present if (path / n).is_file() and _digest(path / n) in both[n]}
        for name in sorted((present - ours) & new.keys()):
            raise _refusal(path / name, self)
        (draft / MANIFEST).write_text(json.dumps(new), encoding="utf-8")
        if not path.exists():
            draft.replace(path)
            return
        # Should we be killed between the moves, every file is still recognised as ours.
        (interim := draft.with_name(MANIFEST)).write_text(json.dumps(both), encoding="utf-8")
        interim.replace(path / MANIFEST)
        for name in ours - new.keys():
            (path / name).unlink()
        for name in [*new, MANIFEST]:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(path / name)


LISTS = ("user", "rank", "item", "score")
ABOUT_ITEMS = ("title", "ratings")
REASONS = ("because", "weight", "borrowed", "borrowed_from")
PREDICTIONS = Table(
    "predictions", (("user", "item", "prediction"), LISTS), ("rating", "fold", "fallback", "hit")
)
RECOMMENDATIONS = Table(
    "recommendations", (LISTS,), (*ABOUT_ITEMS, "prediction", "fallback", "new_user", *REASONS)
)
SIMILAR_ITEMS = Table("similar items", (("item", "rank", "similar", "score"),), ABOUT_ITEMS)
REPORT = Page("a report")
REPORT_FILES = Folder("a report's files", alone=False)
MODEL = Folder("a model", alone=True)


class Output:
    """A checked place to write to. It may not be one of `inputs`, where those are paths."""

    def __init__(self, path: str | Path, kind: Kind, inputs: Iterable[object] = ()) -> None:
        self.path, self.kind = Path(path).expanduser(), kind
        self._inputs = [Path(one).expanduser() for one in inputs if isinstance(one, str | Path)]
        self._check()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A file name or an empty folder to fill, which becomes the output if the block ends."""
        try:
            if self._is_stream():
                yield self.path
                return
            path = self.path.resolve()  # A link stays a link.
            if self.kind.is_folder:
                path.parent.mkdir(parents=True, exist_ok=True)
            with draft_folder(path if path.is_dir() else path.parent) as folder:
                draft = folder / self.path.name if not self.kind.is_folder else folder / "files"
                if self.kind.is_folder:
                    draft.mkdir()
                yield draft
                flush(draft)
                self._check()
                self.kind.install(draft, path)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise LtlabError(f"Cannot write {self.path}: {error.strerror or error}.") from None

    def write_table(self, table: "pd.DataFrame") -> None:
        """Parquet, TSV or CSV, by the file's ending. Ids are written exactly as they were read."""
        with self.writing() as draft:
            if self.path.suffix.lower() in PARQUET:
                table.to_parquet(draft, index=False)
            else:
                table.to_csv(draft, index=False, sep=_separator(self.path))

    def _is_stream(self) -> bool:
        """Whether it is a pipe or /dev/stdout, which has nothing to lose and cannot be renamed."""
        if self.kind.is_folder:
            return False
        descriptor = re.fullmatch(r"/dev/(stdout|stderr|fd/\d+)", self.path.as_posix())
        return bool(descriptor) or self.path.is_fifo() or self.path.is_char_device()

    def _check(self) -> None:
        path, kind = self.path, self.kind
        if self._is_stream():
            return
        if kind.is_folder:
            if path.is_file():
                raise LtlabError(f"Cannot write {path}: it is a file, and a folder is needed.")
        elif path.is_dir() or not path.parent.is_dir():
            raise LtlabError(f"Cannot write {path}: name a file in a folder that exists.")
        elif path.suffix.lower() in OTHER_FORMATS:
            raise LtlabError(f"Cannot write {path}: tables are CSV or Parquet, and reports HTML.")
        for source in filter(os.path.exists, self._inputs):
            if not kind.is_folder and path.exists() and path.samefile(source):
                raise LtlabError(f"{path} is also an input. Choose another file to write.")
            if source.is_dir() and isinstance(kind, Table) and _would_be_read(path, source):
                raise LtlabError(f"{path} is part of the input {source}. Write it elsewhere.")
        nearest = next(filter(Path.exists, [path, *path.absolute().parents]))
        if not os.access(nearest, os.W_OK):
            raise LtlabError(f"Cannot write {path}: permission denied.")
        is_taken = path.is_dir() or (path.exists() and path.stat().st_size > 0)
        if is_taken and (foreign := kind.foreign_file(path)):
            raise _refusal(foreign, kind)


def _would_be_read(path: Path, folder: Path) -> bool:
    """Whether `path` is, or would join or rival, the table that reading `folder` gives."""
    from ltlab.data.formats.folders import Parts, table_in
    from ltlab.data.published import RATINGS_FILES

    def is_usual(file: Path) -> bool:
        return any(re.match(pattern, file.name, re.I) for pattern in RATINGS_FILES)

    try:
        table = table_in(folder, RATINGS_FILES)
    except LtlabError:
        return False
    read = [Path(str(file)) for file in (table.files if isinstance(table, Parts) else [table])]
    if path.exists() and any(map(path.samefile, read)):
        return True
    is_beside = any(map(path.resolve().parent.samefile, {folder, *(file.parent for file in read)}))
    return is_beside and (is_usual(path) or not is_usual(read[0]))


def _refusal(file: Path, kind: Kind) -> LtlabError:
    return LtlabError(
        f"{file} already exists, and is not an earlier output of this kind ({kind.name}). "
        "Move it away, or write elsewhere."
    )


def _separator(path: Path) -> str:
    return "\t" if path.suffix.lower() == ".tsv" else ","


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _manifest(folder: Path) -> dict[str, list[str]]:
    """The digests that each of our files in `folder` may have."""
    try:
        listed = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
    inside = folder.resolve()
    return {n: sums for n, sums in listed.items() if (inside / n).resolve().is_relative_to(inside)}
