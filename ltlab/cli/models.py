"""`ltlab predict` and `ltlab recommend`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ltlab
from ltlab.cli import terminal
from ltlab.cli.flags import READING, Json, Name, Round, StorePath, TrialNumber, with_flags
from ltlab.cli.terminal import note, print_frame, print_json, records, say
from ltlab.errors import LtlabError
from ltlab.outputs import PREDICTIONS, Output
from ltlab.wording import some

if TYPE_CHECKING:
    from ltlab.model import Explanation, Predictor

SHOWN_ROWS = 10


@with_flags({key: READING[key] for key in ("columns", "encoding", "dates", "sheet")})
def predict(
    name: Name,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Users and items to score.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="CSV or Parquet [CSV on standard output].")
    ] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="One user, with --item.")] = None,
    item: Annotated[str | None, typer.Option(metavar="ID", help="One item, with --user.")] = None,
    trial: TrialNumber = None,
    round: Round = None,
    store: StorePath = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Score a file of pairs, or explain one prediction."""
    study = ltlab.open_study(name, store, round=round)
    if pairs is None and user is not None and item is not None and output is None:
        return _show(_model(study, trial).explain(user, item), json)
    if pairs is None or user is not None or item is not None:
        raise LtlabError("Give either --pairs FILE [--output FILE], or --user and --item.")

    from ltlab.data.description import column_line

    target = Output(output, PREDICTIONS, [pairs, *study.record.inputs()]) if output else None
    model = _model(study, trial)
    try:
        table = model.predict(pairs, **flags)
    except LtlabError as error:
        # The file may have the unusual column names that the study was given.
        names = (study.record.config.columns or "").split(",")[:2]
        if "columns" in flags or len(names) < 2 or any(map(str.isdecimal, names)):
            raise
        try:
            table = model.predict(pairs, columns=",".join(names), **flags)
        except LtlabError:
            raise error from None
    fallbacks = int(table["fallback"].sum())
    scored = f"{some(len(table), 'pair')}, of which {fallbacks:,} fell back, as unknown ids do."
    note([f"{pairs.name}: {scored} {column_line(table.attrs['columns'])}"])
    if target:
        target.write_table(table)
    if json:
        result = {"output": str(output)} if output else {"predictions": records(table)}
        print_json({"pairs": len(table), "fallbacks": fallbacks} | result)
    elif not output:
        terminal.print_csv(table)


def recommend(
    name: Name,
    user: Annotated[str, typer.Option(metavar="ID", help="Whom to recommend to.")],
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many items.")] = 10,
    tail: Annotated[bool, typer.Option("--tail", help="Only items from the tail.")] = False,
    trial: TrialNumber = None,
    round: Round = None,
    store: StorePath = None,
    json: Json = False,
) -> None:
    """List a user's best unseen items."""
    model = _model(ltlab.open_study(name, store, round=round), trial)
    table = model.recommend(user, top, tail)
    if user.strip() not in model.users.ids:
        note([f"User {user!r} is unknown, so this is the list for a newcomer."])
    if json:
        return print_json({"user": user, "recommendations": records(table)})
    print_frame(table)


def _model(study: "ltlab.Study", trial: int | None) -> "Predictor":
    chosen = study.trial(trial)
    note([*study.record.setup.data.notes, f"Model: trial {chosen.number}, {chosen.label}."])
    return study.model(trial)


def _show(found: "Explanation", json: bool) -> None:
    if json:
        evidence = None if found.evidence is None else records(found.evidence)
        return print_json(vars(found) | {"group": records(found.group), "evidence": evidence})
    say(f"User {found.user}, item {found.item}{f': {found.title}' if found.title else ''}", "bold")
    say(f"Predicted rating: {found.prediction:.2f}{' (a fallback)' if found.fallback else ''}")
    say(f"Original rating:  {'none' if found.rating is None else f'{found.rating:g}'}")
    group = found.group
    say(f"\nIts group: {len(group):,} item(s) with {group['ratings'].sum():,} ratings", "bold")
    if len(group) > 1:
        print_frame(group.head(SHOWN_ROWS))
    if found.evidence is not None:
        shown = found.evidence.head(SHOWN_ROWS)
        say(f"\nEvidence: {len(shown)} of {len(found.evidence):,} rows (--json has all)", "bold")
        print_frame(shown)
