"""One candidate's results beside the yardstick's, for people and as JSON."""

from dataclasses import asdict
from typing import Any

from ltlab.cli.terminal import print_table, say
from ltlab.store.summary import tests_json
from ltlab.tasks.glossary import WORDS
from ltlab.tasks.measures import SEGMENTS
from ltlab.tasks.task import Evaluation
from ltlab.wording import difference


def evaluation_json(result: Evaluation) -> dict[str, Any]:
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


def show_evaluation(result: Evaluation) -> None:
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
    print_table(
        ["segment", ">count", f">{headline}", ">baseline"],
        (
            [
                name,
                metrics[f"{name}.count"],
                *(one.get(f"{name}.{headline}") for one in (metrics, theirs)),
            ]
            for name in SEGMENTS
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


def _tail_limit(result: Evaluation) -> int:
    """Each rolling window has its own; this is the latest's."""
    return result.tested.splits[-1].popularity.tail_limit
