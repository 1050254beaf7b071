"""What an exported model needs installed, in a form that holds on another machine."""

import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ltlab.errors import LtlabError
from ltlab.model.wheels import origin_of, write_wheel

WHEELS = "wheels"


def installed(name: str) -> Distribution:
    try:
        return distribution(name)
    except PackageNotFoundError:
        raise LtlabError(f"The model needs the package {name!r}, which is not installed.") from None


def bundle(packages: Iterable[str], folder: Path) -> list[str]:
    """Write wheels of ltlab and its plugins into a model's folder, and return its requirements.

    They are named by their paths in the folder, since on an index their names may be a stranger's.
    So is any dependency that came from a path or a repository. The others are pinned, for this
    version of Python only: another may have no build of them.
    """
    waiting, named = {canonicalize_name("ltlab")}, list(map(installed, packages))
    wheels: dict[str, str] = {}
    pins: dict[str, str] = {}
    python = f'python_version == "{sys.version_info.major}.{sys.version_info.minor}"'
    while waiting := waiting - wheels.keys():
        package = installed(name := waiting.pop())
        wheels[name] = f"./{WHEELS}/{write_wheel(package, folder / WHEELS).name}"
        for dependency in (*_dependencies(package), *named):
            needed = canonicalize_name(dependency.name)
            if _is_private(dependency):
                waiting.add(needed)
            else:
                pins[needed] = f"{needed}=={Version(dependency.version).public}; {python}"
    return sorted(wheels.values()) + [pins[name] for name in sorted(pins.keys() - wheels.keys())]


def _dependencies(package: Distribution) -> Iterator[Distribution]:
    for requirement in map(Requirement, package.requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            yield installed(requirement.name)


def _is_private(package: Distribution) -> bool:
    # Conda's builds of public libraries record the folder that they were built in.
    from_conda = (package.read_text("INSTALLER") or "").strip() == "conda"
    is_plugin = bool(package.entry_points.select(group="ltlab"))
    return is_plugin or (bool(origin_of(package)) and not from_conda)
