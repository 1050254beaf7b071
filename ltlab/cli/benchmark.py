"""`ltlab benchmark`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ltlab
from ltlab.cli.flags import (
    DATA_HELP,
    READING,
    RESOURCES,
    SCORING,
    SEARCHING,
    Assignments,
    Flags,
    Json,
    NoReport,
    Searches,
    StorePath,
    assignments,
    with_flags,
)
from ltlab.cli.terminal import (
    INTERRUPTED,
    note,
    print_json,
    print_table,
    require_yes,
    say,
    say_unbroken,
)
from ltlab.tasks.glossary import full_name

if TYPE_CHECKING:
    from ltlab.report.blocks import Estimate

COMPARING: Flags = {
    **{key: SEARCHING[key] for key in ("config", "holdout", "sampler", "batch")},
    "seeds": (int, "N", "How many seeds, counted from --seed [3]."),
    "strategy": (str, "LIST", "Strategies to compare [ei,tc,ct,ac]."),
    "learner": (str, "LIST", "Learners or rankers to compare [linear; blend]."),
    "trials": (int, "N", "Each method's budget, on each data set and seed [20]."),
    "objective": (str, "NAME", "The measure to tune for and to report [rmse; ndcg]."),
    "rule": (str, "NAME", "Score the practical best by this rule, instead of the best trial."),
}


@with_flags(COMPARING, SCORING, RESOURCES, READING)
def benchmark(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The benchmark's name.")],
    data: Annotated[
        list[str] | None, typer.Option("--data", metavar="DATA", help=f"{DATA_HELP}. Repeat it.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="A method, such as 'ct+cf ct.clusters=1'. Repeat it."),
    ] = None,
    set: Assignments = None,
    search: Searches = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Copy the page here.")] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the tables (CSV, LaTeX) here.")
    ] = None,
    no_report: NoReport = False,
    delete: Annotated[bool, typer.Option("--delete", help="Delete it and its studies.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting.")] = False,
    store: StorePath = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Compare methods on several data sets and seeds, with equal budgets."""
    from ltlab.cli.progress import showing_progress

    if delete:
        require_yes(yes, f"Delete benchmark {name!r} and all its studies?")
        servers = {key: flags.get(key) for key in ("tracking_uri", "optuna_storage")}
        count = ltlab.delete_benchmark(name, store, **servers)
        if json:
            return print_json({"deleted": name, "studies": count})
        return say(f"Deleted benchmark {name!r} and its {count} studies.")

    flags |= {"set": assignments(set), "search": assignments(search, "--search")}
    flags |= {"method": method or None, "report": False if no_report else None}
    try:
        with showing_progress() as progress:
            result = ltlab.run_benchmark(
                name,
                data or None,
                store=store,
                output=output,
                export=export,
                progress=progress,
                **flags,
            )
    except KeyboardInterrupt:
        note(["Interrupted. Finished trials are kept: repeat the command to go on."])
        sys.exit(INTERRUPTED)
    if json:
        print_json(result.summary())
    else:
        _show(result)
    if not result.statistics.means:
        sys.exit(1)


def _marked(estimate: "Estimate") -> str:
    """With a star if it is the best, and padded so that the figures line up, marked or not."""
    return f"{estimate.text}{'*' if estimate.best else ''}".ljust(len(estimate.figures) + 2)


def _show(result: "ltlab.Benchmark") -> None:
    from ltlab.benchmark.conclusions import cautions, findings, headline, legend
    from ltlab.benchmark.report import estimates, tuning

    statistics = result.statistics
    cells, rows = estimates(statistics), []
    for data in statistics.data:
        for place, method in enumerate(statistics.methods):
            scores = [cells.get((data, measure, method)) for measure in statistics.measures]
            texts = [None if one is None else _marked(one) for one in scores]
            trials, seconds = tuning(statistics, data, method)
            rows.append(["" if place else data, method, *texts, trials, f"{seconds:,.1f}"])
    say(headline(statistics), "bold")
    say()
    print_table(
        ["data", "method", *map(full_name, statistics.measures), ">trials", ">seconds"], rows
    )
    say(legend(statistics, "*"), "dim")
    for lines in (findings(statistics), cautions(statistics)):
        if paragraph := "\n".join(lines):
            say(f"\n{paragraph}")
    if result.report and result.tables:
        say()
        say_unbroken(f"Report: {result.report}")
        say_unbroken(f"LaTeX:  {result.tables / 'results.tex'}")
