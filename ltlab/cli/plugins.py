"""`ltlab plugins`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import ltlab
from ltlab.cli.flags import Json
from ltlab.cli.terminal import note, print_json, print_table, records, say, say_unbroken
from ltlab.errors import unknown


def list_plugins(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A component to show in full.")
    ] = None,
    json: Json = False,
) -> None:
    """List the components and their parameters."""
    table = ltlab.plugins()
    note(table.attrs["problems"])
    components = [one for one in records(table) if name in (None, one["name"])]
    if not components:
        raise unknown("component", str(name), table["name"])
    if json:
        return print_json({"components": components, "problems": table.attrs["problems"]})

    def default(parameter: dict[str, Any]) -> str:
        value = parameter["default"]
        return ",".join(map(str, value)) if isinstance(value, list) else str(value).lower()

    if name:
        (one,) = components
        say(f"{name} ({one['kind']}, from {one['package']}): {one['description']}", "bold")
        rows = [(p["name"], default(p), p["searched"], p["description"]) for p in one["parameters"]]
        return print_table(["parameter", "default", "searched", ""], rows)

    def about(one: dict[str, Any]) -> str:
        settings = (f"{p['name'].split('.')[1]}={default(p)}" for p in one["parameters"])
        origin = "" if one["package"] == "ltlab" else f" From {one['package']}."
        return f"{one['description']}{origin}\n{' '.join(settings)}".strip()

    print_table(
        ["name", "kind", ""], ((one["name"], one["kind"], about(one)) for one in components)
    )
    say("`ltlab plugins list NAME` explains a component's parameters.", "dim")


def new_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new component's name.")],
    kind: Annotated[str, typer.Option(help="strategy, space, learner or ranker.")] = "strategy",
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The package's folder [NAME].")
    ] = None,
    json: Json = False,
) -> None:
    """Write an installable package with a working component and its tests."""
    from ltlab.api.scaffold import first_command

    folder = ltlab.new_plugin(name, output, kind).resolve()
    if json:
        return print_json({"name": name, "kind": kind, "folder": str(folder)})
    say(f"Wrote the {kind} {name!r} and its tests. Install and try it:")
    say_unbroken(f"  pip install -e {shlex.quote(str(folder))}")
    say_unbroken(f"  {first_command(name, kind)}")
