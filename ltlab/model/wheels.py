"""A wheel made from an installed package, with no network and no build tool."""

import ast
import base64
import csv
import hashlib
import io
import json
import re
import zipfile
from collections.abc import Iterator
from email.parser import HeaderParser
from functools import cache
from importlib.metadata import Distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ltlab.errors import LtlabError

_KEPT_METADATA = ("Name", "Version", "Summary", "License", "Requires-Python", "Provides-Extra")


def origin_of(package: Distribution) -> dict[str, Any]:
    """The folder, file or repository that a package was installed from. Empty for an index."""
    return json.loads(package.read_text("direct_url.json") or "{}")


def write_wheel(package: Distribution, folder: Path) -> Path:
    """Pack the code that would be imported now. The same code gives the same bytes."""
    editable = origin_of(package).get("dir_info", {}).get("editable")
    files = dict(_source_files(package) if editable else _installed_files(package))
    if not files:
        raise LtlabError(f"Cannot find the files of package {package.name!r}. Install it again.")
    contents = {name: path.read_bytes() for name, path in sorted(files.items())}

    stem = f"{_module_name(package)}-{package.version}"
    tags = HeaderParser().parsestr(package.read_text("WHEEL") or "").get_all("Tag")
    tag = (tags or ["py3-none-any"])[-1]
    described = {
        "METADATA": _metadata(package),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: ltlab\nRoot-Is-Purelib: true\nTag: {tag}\n",
        "entry_points.txt": package.read_text("entry_points.txt") or "",
    }
    contents |= {f"{stem}.dist-info/{name}": text.encode() for name, text in described.items()}
    record = f"{stem}.dist-info/RECORD"
    contents[record] = _record(contents, record)

    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{stem}-{tag}.whl", "w") as wheel:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def _module_name(package: Distribution) -> str:
    return canonicalize_name(package.name).replace("-", "_")


def _is_shipped(path: Path) -> bool:
    """Leaves out scripts, caches, hidden files and the installer's own records."""
    return not any(
        re.search(r"^\.(?!libs$|dylibs$)|^__pycache__$|-info$", one) for one in path.parts
    )


def _installed_files(package: Distribution) -> Iterator[tuple[str, Path]]:
    for file in package.files or ():
        if _is_shipped(Path(file)):
            yield file.as_posix(), Path(file.locate())


def _source_files(package: Distribution) -> Iterator[tuple[str, Path]]:
    """An editable install lists no files, so follow imports from the modules that it names."""
    project = Path(url2pathname(urlsplit(origin_of(package)["url"]).path)).resolve()
    named = {entry.module.partition(".")[0] for entry in package.entry_points}
    waiting = {_module_name(package), *named, *(package.read_text("top_level.txt") or "").split()}
    seen: set[str] = set()
    while waiting := waiting - seen:
        seen.add(module := waiting.pop())
        for place in _places(module):
            # The environment itself may lie inside the project.
            is_own = place.is_relative_to(project) and "site-packages" not in place.parts
            if not (is_own or module in named):
                continue
            for file in place.rglob("*") if place.is_dir() else [place]:
                name = Path(module, file.relative_to(place)) if place.is_dir() else Path(file.name)
                if file.is_file() and _is_shipped(name):
                    yield name.as_posix(), file
                    waiting |= _imports(file.read_bytes()) if file.suffix == ".py" else set()


def _places(module: str) -> list[Path]:
    """The folders of a top-level package, or the file of a top-level module."""
    spec = None if module == "__main__" else find_spec(module)
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    return [Path(place).resolve() for place in places]


@cache
def _imports(source: bytes) -> set[str]:
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}


def _metadata(package: Distribution) -> str:
    lines = ["Metadata-Version: 2.1"]
    for key in _KEPT_METADATA:
        values = package.metadata.get_all(key) or ()
        lines += [f"{key}: {' '.join(value.split())}" for value in values]
    for requirement in map(Requirement, package.requires or ()):
        requirement.url = None  # A path or a private repository; its wheel travels with this one.
        lines.append(f"Requires-Dist: {requirement}")
    return "\n".join(lines) + "\n"


def _record(contents: dict[str, bytes], own_name: str) -> bytes:
    rows = csv.writer(text := io.StringIO(), lineterminator="\n")
    for name, content in contents.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        rows.writerow([name, f"sha256={digest.decode()}", len(content)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode()
