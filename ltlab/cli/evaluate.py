"""`ltlab evaluate`: one candidate's results beside the baseline's."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ltlab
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
from ltlab.store.summary import tests_json
from ltlab.tasks.glossary import WORDS
from ltlab.tasks.measures import SEGMENTS
from ltlab.wording import difference

if TYPE_CHECKING:
    from ltlab.tasks.task import Evaluation


@with_flags(SCORING, JOBS, READING)
def evaluate(
    data: Annotated[str, typer.Option("--data", metavar="DATA", help=f"{DATA_HELP}.")] = "demo",
    strategy: Annotated[str, typer.Option(metavar="NAME", help="How to group the items.")] = "ct",
    learner: Annotated[
        str | None, typer.Option(metavar="NAME", help="The learner [linear] or ranker [blend].")
    ] = None,
    set: Assignments = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the predictions as CSV or Parquet.")
    ] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Cross-validate one candidate, and store nothing."""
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
        return print_json(_as_json(result))
    _show(result)


def _as_json(result: "Evaluation") -> dict[str, Any]:
    assert result.baseline
    return result.metrics | {
        **vars(result.candidate),
        "task": result.task.name,
        "split": result.split,
        "protocol": asdict(result.splits.protocol),
        "tail_limit": _tail_limit(result),
        "baseline": result.baseline.metrics,
        "versus_baseline": tests_json(result.minus(result.baseline)),
        "data": result.splits.data.origin,
    }


def _show(result: "Evaluation") -> None:
    assert result.baseline
    measures, metrics, theirs = result.task.measures, result.metrics, result.baseline.metrics
    words, limit = WORDS[result.task.name], _tail_limit(result)
    say(result.label, "bold")
    say(result.splits.protocol.in_words())
    names = {"head": f"head (over {limit} {words.rows})", "tail": f"tail (at most {limit})"}
    beside = measures.table(theirs)
    print_table(
        ["items", *(f">{measure}" for measure in measures.by_popularity), ">baseline"],
        (
            [names.get(name, name), *values, beside[name][0]]
            for name, values in measures.table(metrics).items()
        ),
    )
    say()
    headline = measures.headline
    scores = {segment: f"{segment}.{headline}" for segment in SEGMENTS}
    print_table(
        ["segment", ">count", f">{headline}", ">baseline"],
        (
            [name, metrics[f"{name}.count"], metrics.get(key), theirs.get(key)]
            for name, key in scores.items()
        ),
    )
    say(f"The baseline {words.baseline}.", "dim")
    say("This candidate minus the baseline:")
    tests = result.minus(result.baseline)
    for measure in (headline, measures.in_tail):
        if measure in tests:
            say(f"  {measure} {difference(tests[measure])}")
    share = metrics.get("fallback_share")
    fallbacks = "" if share is None else f"; {share:.1%} were fallbacks"
    say(f"{len(result.tested):,} rows scored in {result.seconds:.2f} s{fallbacks}.")


def _tail_limit(result: "Evaluation") -> int:
    """The most ratings of a tail item. Each rolling window has its own, so take the latest."""
    return result.tested.splits[-1].popularity.tail_limit
