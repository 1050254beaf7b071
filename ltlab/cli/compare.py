"""`ltlab study compare`."""

from pathlib import Path
from typing import Annotated

import typer

import ltlab
from ltlab.cli.flags import Json, StorePath
from ltlab.cli.terminal import print_frame, print_json, print_table, records, say
from ltlab.store import Store
from ltlab.tasks.measures import MEASURES, measures_of
from ltlab.wording import interval, p_value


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
    """Compare a study's trials with a paired test, or list several studies' choices."""
    name, *rest = names
    if all(word.isdecimal() and not Store(store).has(word) for word in rest):
        _compare_trials(ltlab.open_study(name, store), list(map(int, rest)), json)
    else:
        _compare_studies(names, store, json)


def _compare_trials(study: "ltlab.Study", numbers: list[int], json: bool) -> None:
    rows = records(study.compare(*numbers))
    if json:
        return print_json({"trials": rows})
    config = study.record.config
    measure = measures_of(config.task).mean_tested(str(config.objective))
    tests = [
        [f"{row['difference']:+.4f}", interval(row["low"], row["high"]), p_value(row["p_holm"])]
        for row in rows[1:]
    ]
    tested = [">minus first", ">95% interval", ">p (Holm)"]
    print_table(
        [">trial", "candidate", ">trials", f">{measure}", *tested],
        (
            [str(row["trial"]), row["label"], row["trials"], row[measure], *test]
            for row, test in zip(rows, [[], *tests], strict=True)
        ),
    )
    say("`trials` is how many trials the study spent on that kind of candidate.", "dim")
    if len({row["trials"] for row in rows}) > 1:
        say("More trials are an advantage. `ltlab benchmark` gives each method as many.", "dim")
    for row in rows:
        if row["pairs"] < rows[0]["pairs"]:
            say(f"Trial {row['trial']} is tested on the clustered tail's {row['pairs']:,} items.")


def _compare_studies(names: list[str], store: Path | None, json: bool) -> None:
    table = ltlab.compare_studies(*names, store=store)
    if json:
        return print_json({"studies": records(table)})
    shown = ["study", "choice", "label", "split"]
    for measures in MEASURES.values():
        shown += [name for name in (measures.headline, measures.in_tail) if name in table]
    print_frame(table[shown])
    for row in table.drop_duplicates("study").itertuples():
        say(f"{row.study}: {row.ratings:,} ratings of {row.data}; tail ≤ {row.tail_limit}.")
    say("Studies may differ in data and folds, so no test is made.", "dim")
