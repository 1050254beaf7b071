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


@with_flags(SCORING, JOBS, READING)
def evaluate(
    data: Annotated[str, typer.Option("--data", metavar="DATA", help=f"{DATA_HELP}.")] = "demo",
    strategy: Annotated[str, typer.Option(metavar="NAME", help="How to group.")] = "ct",
    learner: Annotated[str, typer.Option(metavar="NAME", help="What to fit.")] = "linear",
    set: Assignments = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write them as CSV or Parquet.")
    ] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Cross-validate one candidate, and store nothing."""
    from ltlab.data import summary_lines
    from ltlab.evaluation.scores import MEASURES, by_popularity

    terminal.require_writable(predictions, data, *map(flags.get, ("test", "users", "items")))
    settings = assignments(set)
    with redirect_stdout(sys.stderr):  # Plugins may print.
        result = ltlab.evaluate(data, strategy, learner, settings, **flags)
    experiment, metrics, params = result.experiment, result.metrics, result.candidate.params
    note([*summary_lines(experiment.data), *experiment.registry.problems])
    note(f"{key} has no effect with the other settings." for key in settings if key not in params)
    if predictions:
        terminal.write_table(result.predictions, predictions)
    limit = result.buckets.tail_limit
    if json:
        about = {"strategy": strategy, "learner": learner, "params": params, "tail_limit": limit}
        return print_json(metrics | about | {"data": experiment.data.origin})

    say(result.candidate.label(experiment.registry), "bold")
    names = {"head": f"head (over {limit} ratings)", "tail": f"tail (at most {limit})"}
    print_table(
        ["items", *(f">{measure}" for measure in MEASURES)],
        ([names.get(name, name), *values] for name, values in by_popularity(metrics).items()),
    )
    say(
        f"{len(result.rows):,} ratings scored in {result.seconds:.2f} s; "
        f"{metrics['fallback_share']:.1%} were fallbacks."
    )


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
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new strategy's name.")],
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="Its folder [NAME].")] = None,
    json: Json = False,
) -> None:
    """Write an installable package with a working strategy and its tests."""
    import shlex

    folder = ltlab.new_plugin(name, output).resolve()
    if json:
        return print_json({"name": name, "folder": str(folder)})
    say(f"Wrote the strategy {name!r} and its tests. Install and try it:")
    terminal.say_unbroken(f"  pip install -e {shlex.quote(str(folder))}")
    terminal.say_unbroken(f"  ltlab evaluate --strategy {name}")
