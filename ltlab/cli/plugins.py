"""`ltlab evaluate` and `ltlab plugins`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import ltlab
from ltlab.cli import terminal
from ltlab.cli.flags import (
    DATA_HELP,
    JOBS,
    READING,
    SCORING,
    Assignments,
    Json,
    assignments,
    with_flags,
)
from ltlab.cli.terminal import note, print_json, print_table, say
from ltlab.outputs import PREDICTIONS, Output


@with_flags(SCORING, JOBS, READING)
def evaluate(
    data: Annotated[str, typer.Option("--data", metavar="DATA", help=f"{DATA_HELP}.")] = "demo",
    strategy: Annotated[str, typer.Option(metavar="NAME", help="How to group.")] = "ct",
    learner: Annotated[
        str | None, typer.Option(metavar="NAME", help="The learner [linear] or ranker [blend].")
    ] = None,
    set: Assignments = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write them as CSV or Parquet.")
    ] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Cross-validate one candidate, and store nothing."""
    from ltlab.cli.evaluation import evaluation_json, show_evaluation
    from ltlab.data import summary_lines

    inputs = [data, *map(flags.get, ("test", "users", "items"))]
    output = Output(predictions, PREDICTIONS, inputs) if predictions else None
    settings = assignments(set)
    with redirect_stdout(sys.stderr):  # Plugins may print.
        result = ltlab.evaluate(data, strategy, learner, settings, **flags)
    ratings, params = result.splits.data, result.candidate.params
    note([*summary_lines(ratings), *result.registry.problems])
    note(f"{key} has no effect with the other settings." for key in settings if key not in params)
    if output:
        output.write_table(result.predictions)
    if json:
        return print_json(evaluation_json(result))
    show_evaluation(result)


def list_plugins(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show one in full.")] = None,
    json: Json = False,
) -> None:
    """List the components and their parameters."""
    from ltlab.errors import unknown

    table = ltlab.plugins()
    note(table.attrs["problems"])
    components = [one for one in terminal.records(table) if name in (None, one["name"])]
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
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="Its folder [NAME].")] = None,
    json: Json = False,
) -> None:
    """Write an installable package with a working component and its tests."""
    import shlex

    from ltlab.api.scaffold import first_command

    folder = ltlab.new_plugin(name, output, kind).resolve()
    if json:
        return print_json({"name": name, "kind": kind, "folder": str(folder)})
    say(f"Wrote the {kind} {name!r} and its tests. Install and try it:")
    terminal.say_unbroken(f"  pip install -e {shlex.quote(str(folder))}")
    terminal.say_unbroken(f"  {first_command(name, kind)}")
