"""`ltlab study`."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import ltlab
from ltlab.cli.compare import compare
from ltlab.cli.flags import (
    READING,
    RESOURCES,
    SCORING,
    SEARCHING,
    SERVERS,
    UPLOAD,
    Assignments,
    Json,
    Name,
    NoReport,
    Round,
    Searches,
    StorePath,
    TrialNumber,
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
    store_words,
)
from ltlab.errors import LtlabError, StoreFailure
from ltlab.store import Store
from ltlab.store.summary import overview


@with_flags(SEARCHING, SCORING, RESOURCES, READING)
def create(
    name: Name,
    set: Assignments = None,
    search: Searches = None,
    no_report: NoReport = False,
    store: StorePath = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Search candidates, log each to MLflow, and name the practical best."""
    flags |= {"set": assignments(set), "search": assignments(search, "--search")}
    flags["report"] = False if no_report else None
    _run(lambda **more: ltlab.create_study(name, store=store, **flags, **more), name, store, json)


@with_flags({"trials": (int, "TOTAL", "Extend the study to this many trials.")}, RESOURCES)
def resume(name: Name, store: StorePath = None, json: Json = False, **flags: Any) -> None:
    """Finish an interrupted study, or extend a finished one."""
    study = ltlab.open_study(name, store)
    _run(lambda **more: study.resume(**flags, **more), name, store, json)


@with_flags({"trials": (int, "N", "The budget [a quarter of the first].")}, RESOURCES, READING)
def update(
    name: Name,
    data: Annotated[
        str, typer.Option("--data", metavar="DATA", help="All the ratings, old and new.")
    ],
    replace: Annotated[
        bool, typer.Option("--replace", help="Accept data without most of the old ratings.")
    ] = False,
    store: StorePath = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Re-tune on new data, starting from the best candidates so far."""
    study = ltlab.open_study(name, store)
    _run(lambda **more: study.update(data, replace, **flags, **more), name, store, json)


def list_studies(store: StorePath = None, json: Json = False) -> None:
    """List the studies in the store."""
    opened = Store(store)
    studies = [overview(record) for record in opened.records()]
    if json:
        return print_json({"studies": studies})
    if not studies:
        return say(f"There is no study in {opened.root}. Start with `ltlab study create`.")
    note(study["error"] for study in studies if "error" in study)
    headings = ["name", "status", ">trials", ">score", "best", "data"]
    print_table(
        headings, ([study[heading.lstrip(">")] for heading in headings] for study in studies)
    )


def show(
    name: Name,
    top: Annotated[int, typer.Option(metavar="N", min=0, help="Leading trials to list.")] = 5,
    round: Round = None,
    store: StorePath = None,
    json: Json = False,
) -> None:
    """Show a study's leaderboard and its choice."""
    study = ltlab.open_study(name, store, round=round)
    note(study.record.setup.notes)
    _print(study, json, top)


def report(
    name: Name,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Copy the page here.")] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write tables (CSV, LaTeX) and figures (SVG, PDF) here."),
    ] = None,
    round: Round = None,
    store: StorePath = None,
    json: Json = False,
) -> None:
    """Write a study's report as one HTML page."""
    page = ltlab.open_study(name, store, round=round).report(output, export)
    if json:
        return print_json({"report": str(page), "export": export and str(export)})
    say_unbroken(str(page))


@with_flags(UPLOAD)
def export(
    name: Name,
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the model.")],
    trial: TrialNumber = None,
    round: Round = None,
    store: StorePath = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Save a trial as an MLflow model."""
    from ltlab.model.card import Card

    uri = ltlab.open_study(name, store, round=round).export(output, trial, **flags)
    note([f"The model holds {Card.read(output.expanduser()).personal_data}."])
    if json:
        return print_json({"folder": str(output), "model_uri": uri})
    logged = f", and logged as {uri}" if uri.startswith("models:") else ""
    say_unbroken(f"Saved in {output}{logged}")


@with_flags(SERVERS)
def delete(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    store: StorePath = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Delete a study with its runs and artifacts."""
    study = ltlab.open_study(name, store)
    require_yes(yes, f"Delete study {name!r}, with its trials and its model?")
    study.delete(**flags)
    if json:
        return print_json({"deleted": name})
    say(f"Deleted study {name!r}.")


def _run(work: Callable[..., "ltlab.Study"], name: str, store: Path | None, json: bool) -> None:
    """Run a search with a progress display, and print its answer."""
    from ltlab.cli.progress import showing_progress

    try:
        with showing_progress() as progress:
            study = work(progress=progress)
    except KeyboardInterrupt:
        note([f"Interrupted. {_what_is_kept(name, Store(store))}"])
        sys.exit(INTERRUPTED)
    except (OSError, StoreFailure) as error:
        raise LtlabError(f"{str(error).rstrip('.')}. {_what_is_kept(name, Store(store))}") from None
    _print(study, json)
    if study.status == "failed":
        sys.exit(1)


def _what_is_kept(name: str, store: Store) -> str:
    if not store.has(name):
        return "Nothing was stored yet."
    words = shlex.join([name, *store_words(store)])
    return f"Finished trials are kept: ltlab study resume {words}"


def _print(study: "ltlab.Study", json: bool, top: int | None = None) -> None:
    """Print the answer. With `top`, also the details and that many leading trials."""
    from ltlab.cli.answer import show_answer, show_next_steps
    from ltlab.cli.leaderboard import show_details

    if json:
        return print_json(study.summary())
    show_answer(study.record)
    if top is not None:
        show_details(study.record, top)
    show_next_steps(study.record, details_shown=top is not None)


COMMANDS: dict[str, Callable[..., None]] = {
    "create": create,
    "list": list_studies,
    "show": show,
    "resume": resume,
    "update": update,
    "report": report,
    "compare": compare,
    "export": export,
    "delete": delete,
}
