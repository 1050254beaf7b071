"""The final check of the chosen candidates, on rows that the search never saw."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ltlab.engine.candidate import Candidate
from ltlab.store import Record, Trial
from ltlab.store.outcome import Choices, Finalist, Holdout, TopN
from ltlab.store.trial import ranked
from ltlab.tasks.evaluator import Evaluator
from ltlab.tasks.rating.lists import list_metrics
from ltlab.tasks.task import Evaluation
from ltlab.workers.pool import Workers
from ltlab.workers.worker import TaskFailed

REFERENCES = ("best", "ei", "grouped_ei", "baseline")
"""The roles that every finalist is tested against."""
Entrants = list[tuple[Finalist, Candidate]]


def finalists(
    trials: Sequence[Trial],
    contests: Mapping[str, Choices | None],
    evaluator: Evaluator,
    fixed: Mapping[str, Any],
) -> Entrants:
    """The choices of each contest with their ungrouped twin, then the yardstick; each only once.

    `contests` is keyed by the prefix of its roles.
    """
    registry, entries = evaluator.registry, {}
    for prefix, choices in contests.items():
        if choices:
            chosen = Candidate.of(trials[choices.practical_best])
            entries[f"{prefix}best"] = Candidate.of(trials[choices.best])
            entries[f"{prefix}practical_best"] = chosen
            entries[f"{prefix}ei"] = chosen.twin(registry)
    # A yardstick that the search tuned is the one to beat.
    yardstick = evaluator.task.yardstick(registry, fixed)
    tuned = (Candidate.of(one) for one in ranked(trials) if one.learner == yardstick.learner)
    entries["baseline"] = next(tuned, yardstick)

    numbers = {trial.key: trial.number for trial in reversed(trials)}
    found: dict[str, tuple[Finalist, Candidate]] = {}
    for role, candidate in entries.items():
        key = candidate.key(registry)
        finalist = Finalist(
            [], numbers.get(key), candidate.label(registry), candidate.model_key(registry)
        )
        found.setdefault(key, (finalist, candidate))[0].roles.append(role)
    return list(found.values())


def score_holdout(
    entrants: Entrants, evaluator: Evaluator, workers: Workers, record: Record
) -> Holdout | None:
    """Each finalist's measures and paired tests. Their per-item results go into the record."""
    if not (split := evaluator.splits.holdout):
        return None
    rows = []
    evaluations: dict[str, Evaluation] = {}
    for finalist, candidate, reply in _run_each(entrants, workers, Evaluator.test, split.name):
        if finalist.error is None:
            evaluation = evaluator.joined(candidate, [split], [reply])
            evaluations |= dict.fromkeys(finalist.roles, evaluation)
            record.save_finalist(finalist, evaluation.tables)
        rows.append(finalist)

    def tested(finalist: Finalist) -> Finalist:
        if not (own := evaluations.get(finalist.roles[0])):
            return finalist
        versus = {role: own.minus(evaluations[role]) for role in REFERENCES if role in evaluations}
        # The clock is no result, and would make two runs of one study differ.
        metrics = {key: value for key, value in own.metrics.items() if key != "seconds"}
        return replace(finalist, metrics=metrics, versus=versus)

    kind = str(evaluator.splits.protocol.holdout)
    return Holdout(list(map(tested, rows)), kind, len(split.test))


def score_lists(entrants: Entrants, evaluator: Evaluator, workers: Workers, n: int) -> TopN:
    """On the holdout, or on the first split of the search if there is none."""
    split = evaluator.splits.holdout or evaluator.splits.search[0]
    rows = [
        finalist if finalist.error else replace(finalist, metrics=metrics)
        for finalist, _, metrics in _run_each(entrants, workers, list_metrics, split.name, n)
    ]
    return TopN(rows, n, split.name)


def _run_each(
    entrants: Entrants, workers: Workers, function: Callable[..., Any], *arguments: Any
) -> Iterator[tuple[Finalist, Candidate, Any]]:
    """A finalist that fails comes back with its error; the study still ends."""
    futures = [
        workers.submit(place, function, candidate, *arguments)
        for place, (_, candidate) in enumerate(entrants)
    ]
    for (finalist, candidate), future in zip(entrants, futures, strict=True):
        if isinstance(reply := future.result(), TaskFailed):
            finalist = replace(finalist, error=str(reply))
        elif isinstance(reply, Exception):
            raise reply
        yield finalist, candidate, reply
