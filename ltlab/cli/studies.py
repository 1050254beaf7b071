"""`ltlab study`."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import ltlab
from ltlab.cli import terminal
from ltlab.cli.flags import (
    DATA_HELP,
    READING,
    RESOURCES,
    SCORING,
    SERVERS,
    UPLOAD,
    Assignments,
    Flags,
    Json,
    Name,
    Round,
    Searches,
    StorePath,
    TrialNumber,
    assignments,
    with_flags,
)
from ltlab.cli.terminal import note, print_json, print_table, say, say_unbroken
from ltlab.errors import LtlabError, StoreFailure
from ltlab.store import Store
from ltlab.store.summary import overview
from ltlab.tasks.measures import MEASURES, measures_of
from ltlab.wording import interval, p_value

TRIALS: Flags = {"trials": (int, "N", "The budget of trials [100, or the whole grid].")}
SEARCHING: Flags = {
    "config": (Path, "FILE", "A TOML study file, which flags override."),
    "data": (str, "DATA", f"{DATA_HELP} [demo]."),
    "strategy": (str, "LIST", "Strategies to search [ei,tc,ct,ac]."),
    "learner": (str, "LIST", "Learners [linear,cf] or rankers [blend,ease,rp3] to search."),
    "closing": (
        str,
        "LIST",
        "Learners to run once on the best grouping [bmf,hybrid; none with --learner].",
    ),
    **TRIALS,
    "holdout": (float, "SHARE", "Ratings set aside from the search [0.1]."),
    "sampler": (str, "NAME", "tpe, random or grid [tpe]."),
    "batch": (int, "N", "Sampled trials that may run at once [4]."),
    "objective": (str, "NAME", "item_rmse, item_mae, rmse, mae, ndcg or recall [item_rmse; ndcg]."),
    "rule": (str, "NAME", "For the practical best: paper or cheapest [paper]; tail in a ranking."),
}


@with_flags(SEARCHING, SCORING, RESOURCES, READING)
def create(
    name: Name,
    set: Assignments = None,
    search: Searches = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no report.")] = False,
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


def compare(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME [TRIAL... | NAME...]", help="A study and its trials, or studies."
        ),
    ],
    store: StorePath = None,
    json: Json = False,
) -> None:
    """Set trials side by side with their paired test, or studies without one."""
    name, *rest = names
    if not all(word.isdecimal() and not Store(store).has(word) for word in rest):
        table = ltlab.compare_studies(*names, store=store)
        if json:
            return print_json({"studies": terminal.records(table)})
        shown = ["study", "choice", "label", "split"]
        for measures in MEASURES.values():
            shown += [name for name in (measures.headline, measures.in_tail) if name in table]
        terminal.print_frame(table[shown])
        for row in table.drop_duplicates("study").itertuples():
            say(f"{row.study}: {row.ratings:,} ratings of {row.data}; tail ≤ {row.tail_limit}.")
        return say("Studies may differ in data and folds, so no test is made.", "dim")

    study = ltlab.open_study(name, store)
    rows = terminal.records(study.compare(*map(int, rest)))
    if json:
        return print_json({"trials": rows})
    config = study.record.config
    measure = measures_of(config.task).mean_tested(str(config.objective))
    tests = [
        [f"{row['difference']:+.4f}", interval(row["low"], row["high"]), p_value(row["p_holm"])]
        for row in rows[1:]
    ]
    print_table(
        [
            ">trial",
            "candidate",
            ">trials",
            f">{measure}",
            ">minus first",
            ">95% interval",
            ">p (Holm)",
        ],
        (
            [str(row["trial"]), row["label"], row["trials"], row[measure], *test]
            for row, test in zip(rows, [[], *tests], strict=True)
        ),
    )
    say("`trials` counts those of the strategy, or of a learner that stands apart.", "dim")
    if len({row["trials"] for row in rows}) > 1:
        say("More trials are an advantage. `ltlab benchmark` gives each method as many.", "dim")
    for row in rows:
        if row["pairs"] < rows[0]["pairs"]:
            say(f"Trial {row['trial']} is tested on the clustered tail's {row['pairs']:,} items.")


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
    terminal.require_yes(yes, f"Delete study {name!r}, with its trials and its model?")
    study.delete(**flags)
    if json:
        return print_json({"deleted": name})
    say(f"Deleted study {name!r}.")


def _run(work: Callable[..., "ltlab.Study"], name: str, store: Path | None, json: bool) -> None:
    from ltlab.cli.progress import showing_progress

    try:
        with showing_progress() as progress:
            study = work(progress=progress)
    except KeyboardInterrupt:
        note([f"Interrupted. {_what_is_kept(name, Store(store))}"])
        sys.exit(130)
    except (OSError, StoreFailure) as error:
        raise LtlabError(f"{str(error).rstrip('.')}. {_what_is_kept(name, Store(store))}") from None
    _print(study, json)
    if study.status == "failed":
        sys.exit(1)


def _what_is_kept(name: str, store: Store) -> str:
    if not store.has(name):
        return "Nothing was stored yet."
    words = shlex.join([name, *terminal.store_words(store)])
    return f"Finished trials are kept: ltlab study resume {words}"


def _print(study: "ltlab.Study", json: bool, top: int | None = None) -> None:
    """The answer and, with a number of leading trials to list, the rest."""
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
