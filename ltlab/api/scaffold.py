"""A new plugin package, ready to install and test."""

import keyword
import re
from pathlib import Path
from string import Template

from ltlab.errors import LtlabError, unknown

TEMPLATES = Path(__file__).parent / "plugin_template"
RIVALS = {
    "strategy": "--strategy $name,ei,tc,ct,ac",
    "space": "--method 'ac ac.space=$name' --method ac",
    "learner": "--strategy ct --learner $name,linear",
    "ranker": "--task ranking --strategy ei --learner $name,popular,ease",
}
"""Each kind of component, and the flags of a benchmark that sets it beside the built-in ones."""


def new_plugin(name: str, folder: str | Path | None = None, kind: str = "strategy") -> Path:
    """Write a package with one component called `name`, by default into the folder `name`.

    `kind` is `strategy`, `space`, `learner` or `ranker`.
    """
    from ltlab.plugin import Registry

    if kind not in RIVALS:
        raise unknown("kind", kind, RIVALS)
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or keyword.iskeyword(name):
        raise LtlabError(f"{name!r} cannot name a plugin. Use lower-case letters, digits, - and _.")
    if name in {"features", "lists", *Registry().packages}:
        raise LtlabError(f"A component named {name!r} already exists. Choose another name.")
    folder = Path(folder or name)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise LtlabError(f"{folder} already exists. Choose another name, or --output.")
    words = re.split("[-_]", name)
    # The suffix keeps the module apart from ltlab's own, such as ltlab_grouping.
    module = f"ltlab_{'_'.join(words)}_plugin"
    fields = {
        "name": name,
        "kind": kind,
        "module": module,
        "class": "".join(map(str.title, [*words, kind])),
        "command": first_command(name, kind),
    }
    for template, target in {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{kind}.py": f"src/{module}/__init__.py",
        f"test_{kind}.py": f"tests/test_{'_'.join(words)}.py",
    }.items():
        text = Template((TEMPLATES / f"{template}.txt").read_text("utf-8")).substitute(fields)
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        (folder / target).write_text(text, "utf-8")
    return folder


def first_command(name: str, kind: str) -> str:
    """The benchmark that compares a new component with the built-in ones."""
    return Template(f"ltlab benchmark try-$name {RIVALS[kind]}").substitute(name=name)
