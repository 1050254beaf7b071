"""A digest of a method's code, so that an edited plugin is run again."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType

from ltlab.contract.params import Parameters
from ltlab.hashing import digest
from ltlab.plugin import Registry


def code_digest(owners: Iterable[type[Parameters]], registry: Registry) -> str:
    """A digest of the components' packages or, for one in `components=`, of its class."""
    packages, classes = set(), []
    for owner in owners:
        if owner.name in registry.uninstalled:
            classes.append([*_class_contents(owner)])
        elif owner.name in registry.packages:
            packages.add(owner.__module__.partition(".")[0])
    sources = [file.read_bytes() for package in sorted(packages) for file in _files(package)]
    return digest(sources, classes).hex()


def _files(package: str) -> list[Path]:
    module = sys.modules[package]
    folders = getattr(module, "__path__", None)
    if folders is None:
        return [Path(str(module.__file__))]
    return sorted(file for folder in folders for file in Path(folder).rglob("*.py"))


def _class_contents(owner: type[Parameters]) -> Iterator[object]:
    """A class in a notebook has no file, so this takes its defaults and its compiled methods."""
    yield {name: field.default for name, field in owner.model_fields.items()}
    for base in (base for base in owner.__mro__ if base not in Parameters.__mro__):
        for member in vars(base).values():
            if isinstance(member, property | classmethod | staticmethod):
                member = member.fget if isinstance(member, property) else member.__func__
            if isinstance(member, FunctionType):
                yield _code_contents(member.__code__)


def _code_contents(code: CodeType) -> object:
    def plain(constant: object) -> object:
        if isinstance(constant, frozenset):  # Its order differs from process to process.
            return sorted(map(repr, constant))
        return _code_contents(constant) if isinstance(constant, CodeType) else constant

    return code.co_code, code.co_names, [*map(plain, code.co_consts)]
