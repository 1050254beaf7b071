"""A new plugin package, ready to install and test."""

import keyword
import re
from pathlib import Path
from string import Template

from ltlab.errors import LtlabError

TEMPLATES = Path(__file__).parent / "plugin_template"


def new_plugin(name: str, folder: str | Path | None = None) -> Path:
    """Write a package with one strategy called `name`, by default into the folder `name`."""
    from ltlab.plugin import Registry

    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or keyword.iskeyword(name):
        raise LtlabError(f"{name!r} cannot name a plugin. Use lower-case letters, digits, - and _.")
    if name in {"features", *Registry().packages}:
        raise LtlabError(f"A component named {name!r} already exists. Choose another name.")
    folder = Path(folder or name)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise LtlabError(f"{folder} already exists. Choose another name, or --output.")
    words = re.split("[-_]", name)
    # The suffix keeps the module apart from ltlab's own, such as ltlab_grouping.
    module = f"ltlab_{'_'.join(words)}_plugin"
    fields = {"name": name, "module": module, "class": "".join(map(str.title, words)) + "Strategy"}
    for template, target in {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        "strategy.py": f"src/{module}/__init__.py",
        "test_strategy.py": f"tests/test_{'_'.join(words)}.py",
    }.items():
        text = Template((TEMPLATES / f"{template}.txt").read_text("utf-8")).substitute(fields)
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        (folder / target).write_text(text, "utf-8")
    return folder
