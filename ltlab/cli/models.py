"""`ltlab predict`, `ltlab recommend` and `ltlab similar`."""

import csv
import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ltlab
from ltlab.cli import terminal
from ltlab.cli.flags import READING, Json, Name, Round, StorePath, TrialNumber, with_flags
from ltlab.cli.terminal import note, print_frame, print_json, records, say
from ltlab.errors import LtlabError
from ltlab.outputs import PREDICTIONS, RECOMMENDATIONS, SIMILAR_ITEMS, Output
from ltlab.wording import some

if TYPE_CHECKING:
    import pandas as pd

    from ltlab.model import Explanation, Predictor

SHOWN_ROWS = 10
NOTABLE_WEIGHT = 2
REASON_LISTS = ("because", "borrowed_from")

Top = Annotated[int, typer.Option(metavar="N", min=1, help="How many items.")]
Exclude = Annotated[
    str, typer.Option(metavar="ITEM,ITEM", help="Items never to list.", show_default=False)
]
Tail = Annotated[bool, typer.Option("--tail", help="Only items from the tail.")]
OutputFile = Annotated[Path | None, typer.Option(metavar="FILE", help="CSV or Parquet.")]


@with_flags({key: READING[key] for key in ("columns", "encoding", "dates", "sheet", "not_rated")})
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
        model = _model(study, trial)
        alpha = study.trial(trial).strategy_setting("alpha")
        found = model.explain(user, item)
        _note_unknown(model, [found.user], [found.item])
        return _show_explanation(found, model.predicts_ratings, alpha, json)
    if pairs is None or user is not None or item is not None:
        raise LtlabError("Give either --pairs FILE [--output FILE], or --user and --item.")

    from ltlab.data.description import column_line

    target = Output(output, PREDICTIONS, [pairs, *study.record.inputs()]) if output else None
    model = _model(study, trial)
    flags = {"not_rated": study.record.config.not_rated} | flags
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
    scored = f"{some(len(table), 'pair')}; {fallbacks:,} marked as fallbacks."
    note([f"{pairs.name}: {scored} {column_line(table.attrs['columns'])}"])
    _note_unknown(model, table["user"].unique(), table["item"].unique())
    if target:
        target.write_table(table)
    if json:
        result = {"output": str(output)} if output else {"predictions": records(table)}
        print_json({"pairs": len(table), "fallbacks": fallbacks} | result)
    elif not output:
        terminal.print_csv(table)


def recommend(
    name: Name,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Whom to recommend to.")] = None,
    all: Annotated[bool, typer.Option("--all", help="A list for every user.")] = False,
    history: Annotated[
        str | None, typer.Option(metavar="ITEM,ITEM", help="A visitor's items, or --user's basket.")
    ] = None,
    top: Top = 10,
    tail: Tail = False,
    exclude: Exclude = "",
    by: Annotated[
        str, typer.Option(metavar="score|rating", help="The ranker's score, or the prediction.")
    ] = "score",
    reasons: Annotated[bool, typer.Option("--reasons", help="Say why each is listed.")] = False,
    output: OutputFile = None,
    trial: TrialNumber = None,
    round: Round = None,
    store: StorePath = None,
    json: Json = False,
) -> None:
    """List the best unseen items for a user, for everyone, or for a history."""
    study = ltlab.open_study(name, store, round=round)
    target = Output(output, RECOMMENDATIONS, study.record.inputs()) if output else None
    model = _model(study, trial)
    table = model.recommend(
        user, top, tail, all=all, history=history, by=by, reasons=reasons, exclude=exclude
    )
    if study.record.config.task == "rating" and by == "score":
        note(["The default ranker orders the list. A study with --task ranking tunes one."])
    if unknown := table.attrs.get("unknown_items"):
        note([f"Left out {some(len(unknown), 'unknown item')}: {', '.join(unknown[:SHOWN_ROWS])}."])
    if table["new_user"].any():
        cause = f"User {user!r} is unknown" if history is None else "No item of it is known"
        note([f"{cause}, so this is the list for a newcomer."])
    if json and not target:
        return print_json({"user": user, "recommendations": records(table)})
    if reasons and not (all or target):
        return _show_reasons(table, model)
    if reasons:
        table = table.assign(**{key: table[key].map(_csv_line) for key in REASON_LISTS})
    hidden = None if all else ["user", "new_user", "fallback"]
    _deliver(table, target, json, hidden)


def similar(
    name: Name,
    item: Annotated[str | None, typer.Option(metavar="ID", help="The item to match.")] = None,
    all: Annotated[bool, typer.Option("--all", help="A list for every item.")] = False,
    top: Top = 10,
    tail: Tail = False,
    exclude: Exclude = "",
    output: OutputFile = None,
    trial: TrialNumber = None,
    round: Round = None,
    store: StorePath = None,
    json: Json = False,
) -> None:
    """List the items that go with an item, as on a product page."""
    study = ltlab.open_study(name, store, round=round)
    target = Output(output, SIMILAR_ITEMS, study.record.inputs()) if output else None
    table = _model(study, trial).similar(item, top, tail, all=all, exclude=exclude)
    if table.attrs.get("unknown_items"):
        raise LtlabError(f"Study {name!r} has no item {item!r}.")
    if json and not target:
        return print_json({"item": item, "similar": records(table)})
    _deliver(table, target, json, None if all else ["item"])


def _deliver(
    table: "pd.DataFrame", target: Output | None, json: bool, hidden: list[str] | None
) -> None:
    """Write the file, or else print CSV or, given the columns to hide, a table for a person."""
    if target:
        target.write_table(table)
        note([f"Wrote {some(len(table), 'row')} to {target.path}."])
        if json:
            print_json({"output": str(target.path), "rows": len(table)})
    elif hidden is None:
        terminal.print_csv(table)
    elif len(table):
        print_frame(table.drop(columns=hidden, errors="ignore"))
    else:
        note(["No item qualifies."])


def _csv_line(ids: list[str]) -> str:
    """The ids as one line of CSV, which is how `--history` takes a list."""
    csv.writer(line := io.StringIO(), lineterminator="").writerow(ids)
    return line.getvalue()


def _show_reasons(table: "pd.DataFrame", model: "Predictor") -> None:
    for row in records(table):
        rating = f", predicted rating {row['prediction']:.2f}" if "prediction" in row else ""
        say(f"{row['rank']}. {model.describe_item(row['item'])}", "bold")
        say(f"   Score {row['score']:.4g}{rating}")
        raised, lenders = ("; ".join(map(model.describe_item, row[key])) for key in REASON_LISTS)
        if row["weight"] >= NOTABLE_WEIGHT:
            say(f"   Weighted ×{row['weight']:,.0f} for its recent use, ratings or rarity")
        say(f"   Because of {raised}" if raised else "   Listed for its popularity")
        if lenders:
            say(f"   Borrows {row['borrowed']:.2g} from its group, most from {lenders}")


def _model(study: "ltlab.Study", trial: int | None) -> "Predictor":
    """The trial's model, after a note that names it."""
    chosen = study.trial(trial)
    note([f"Model: trial {chosen.number}, {chosen.label}."])
    return study.model(trial)


def _note_unknown(model: "Predictor", users: Any, items: Any) -> None:
    """Show an unknown id beside a known one, since it is often only spelt in another way."""
    for role, asked, known in (("user", users, model.users.ids), ("item", items, model.items.ids)):
        if len(missing := (known.get_indexer(asked) < 0).nonzero()[0]):
            unknown = f"{some(len(missing), f'unknown {role}')}, such as {asked[missing[0]]!r}"
            note([f"{unknown}. The model's {role}s look like {known[0]!r}."])


def _show_explanation(found: "Explanation", is_rating: bool, alpha: object, json: bool) -> None:
    if json:
        evidence = None if found.evidence is None else records(found.evidence)
        return print_json(vars(found) | {"group": records(found.group), "evidence": evidence})
    say(f"User {found.user}, item {found.item}{f': {found.title}' if found.title else ''}", "bold")
    fallback = " (a fallback)" if found.fallback else ""
    if is_rating:
        say(f"Predicted rating: {found.prediction:.2f}{fallback}")
        say(f"Original rating:  {'none' if found.rating is None else f'{found.rating:g}'}")
    else:
        say(f"Score: {found.prediction:.4g}{fallback}")
    group = found.group
    say(f"\nIts group: {len(group):,} item(s) with {group['ratings'].sum():,} ratings", "bold")
    if len(group) > 1:
        print_frame(group.head(SHOWN_ROWS))
        if alpha:
            say(f"α is {alpha} for a training fold, and is scaled up for this model of all rows.")
    if found.evidence is not None:
        shown = found.evidence.head(SHOWN_ROWS)
        say(f"\nEvidence: {len(shown)} of {len(found.evidence):,} rows (--json has all)", "bold")
        print_frame(shown)
