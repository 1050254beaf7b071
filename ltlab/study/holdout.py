"""The final check of the chosen candidates, on rows that the search never saw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ltlab.engine.candidate import Candidate
from ltlab.errors import LtlabError
from ltlab.splits import Split
from ltlab.store import Record, Trial
from ltlab.store.outcome import Choices, Finalist, Holdout, TopN
from ltlab.store.trial import ranked
from ltlab.tasks.evaluator import Evaluator, Timed
from ltlab.tasks.ranking.task import RankingTask, default_ranking
from ltlab.tasks.task import Evaluation, Task
from ltlab.workers.pool import Workers
from ltlab.workers.worker import TaskFailed

REFERENCES = ("best", "ei", "grouped_ei", "baseline")
"""The roles that every finalist is tested against."""
TERMS = ("terms", "tail_terms")
"""The tables by which a benchmark compares the holdouts of different studies."""
Entrants = list[tuple[Finalist, Candidate]]
Scored = list[tuple[Finalist, Evaluation | None]]


def finalists(
    trials: Sequence[Trial],
    contests: Mapping[str, Choices | None],
    evaluator: Evaluator,
    fixed: Mapping[str, Any],
) -> Entrants:
    """The candidates to score on the holdout, each listed once with all its roles.

    They are the best, the practical best, that model without groups (`ei`), and the baseline.
    `contests` has the choices among all trials and among grouped models, by their roles' prefix.
    """
    registry, entries = evaluator.registry, {}
    for prefix, choices in contests.items():
        if choices:
            chosen = Candidate.of(trials[choices.practical_best])
            entries[f"{prefix}best"] = Candidate.of(trials[choices.best])
            entries[f"{prefix}practical_best"] = chosen
            entries[f"{prefix}ei"] = chosen.twin(registry)
    # A baseline that the search tuned is the one to beat.
    baseline = evaluator.task.baseline(registry, fixed)
    tuned = (Candidate.of(one) for one in ranked(trials) if one.learner == baseline.learner)
    entries["baseline"] = next(tuned, baseline)

    numbers = {trial.key: trial.number for trial in reversed(trials)}
    found: dict[str, tuple[Finalist, Candidate]] = {}
    for role, candidate in entries.items():
        key = candidate.key(registry)
        finalist = Finalist(
            [], numbers.get(key), candidate.label(registry), candidate.model_key(registry)
        )
        found.setdefault(key, (finalist, candidate))[0].roles.append(role)
    return list(found.values())


def frontier_entrants(frontier: Sequence[Trial]) -> Entrants:
    """The trials that show what more tail costs in accuracy."""
    return [
        (Finalist(["frontier"], one.number, one.label, one.model_key), Candidate.of(one))
        for one in frontier
    ]


def score_holdout(
    entrants: Entrants,
    frontier: Entrants,
    evaluator: Evaluator,
    workers: Workers,
    record: Record,
    announce: Callable[[str], None],
) -> Holdout | None:
    """Each finalist's measures and paired tests. Their per-item results go into the record."""
    if not (split := evaluator.splits.holdout):
        return None
    scored = _evaluated([*entrants, *frontier], evaluator, workers, split, announce)
    for finalist, evaluation in scored[: len(entrants)]:
        if evaluation:
            shows_lists = "practical_best" in finalist.roles and "users" in evaluation.tables
            lists = {"lists": evaluation.predictions} if shows_lists else {}
            record.save_finalist(finalist, evaluation.tables | lists)
            if record.config.benchmark and {"best", "practical_best"} & set(finalist.roles):
                measures = evaluator.task.measures.with_tail(str(record.config.objective))
                terms = map(evaluation.terms, measures)
                record.save_finalist(finalist, dict(zip(TERMS, terms, strict=True)))
    rows, kind = _compared(scored), str(evaluator.splits.protocol.holdout)
    return Holdout(rows[: len(entrants)], kind, len(split.test), rows[len(entrants) :])


def score_lists(
    evaluator: Evaluator, workers: Workers, announce: Callable[[str], None]
) -> TopN | None:
    """Score a rating study's lists against a list of the most popular items.

    The default ranker makes them. They are tested on the holdout, or else on the first split.
    """
    scoring, splits, registry = evaluator.task.scoring, evaluator.splits, evaluator.registry
    if not scoring.top_n or evaluator.task.makes_lists:
        return None
    task = RankingTask(scoring.model_copy(update={"task": RankingTask.name, "objective": "ndcg"}))
    ranker = default_ranking(registry, splits.tests_later_rows)
    roles = {"practical_best": ranker, "baseline": task.baseline(registry, ranker.params)}
    entrants = [
        (Finalist([role], None, one.label(registry), one.model_key(registry)), one)
        for role, one in roles.items()
    ]
    split = splits.holdout or splits.search[0]
    scored = _evaluated(entrants, replace(evaluator, task=task), workers, split, announce)
    return TopN(_compared(scored), scoring.top_n, split.name)


def _evaluated(
    entrants: Entrants,
    evaluator: Evaluator,
    workers: Workers,
    split: Split,
    announce: Callable[[str], None],
) -> Scored:
    """Each distinct candidate runs once. One that fails has its error; the study still ends."""
    task, registry = evaluator.task, evaluator.registry
    batches: dict[object, dict[str, Candidate]] = {}
    for _, one in entrants:
        batches.setdefault(task.shared_work(one, registry), {})[one.key(registry)] = one
    futures = [
        workers.submit(place, _test_together, task, list(batch.values()), split.name)
        for place, batch in enumerate(batches.values())
    ]
    ends: dict[str, Evaluation | Exception] = {}
    for batch, future in zip(batches.values(), futures, strict=True):
        announce(f"{len(ends)} of {sum(map(len, batches.values()))} models done")
        if isinstance(reply := future.result(), TaskFailed):
            ends |= dict.fromkeys(batch, reply)
            continue
        if isinstance(reply, Exception):
            raise reply
        for (key, candidate), timed in zip(batch.items(), reply, strict=True):
            try:
                ends[key] = evaluator.joined(candidate, [split], [timed])
            except LtlabError as error:
                ends[key] = error
    return [
        (replace(finalist, error=str(end)), None)
        if isinstance(end := ends[candidate.key(registry)], Exception)
        else (finalist, end)
        for finalist, candidate in entrants
    ]


def _test_together(
    evaluator: Evaluator, task: Task, candidates: list[Candidate], split: str
) -> list[Timed]:
    return replace(evaluator, task=task).test_together(candidates, split)


def _compared(scored: Scored) -> list[Finalist]:
    """The finalists with their measures, each tested against those in the reference roles."""
    by_role = {role: own for finalist, own in scored if own for role in finalist.roles}

    def tested(finalist: Finalist, own: Evaluation) -> Finalist:
        versus = {role: own.minus(by_role[role]) for role in REFERENCES if role in by_role}
        # The clock is no result, and would make two runs of one study differ.
        metrics = {key: value for key, value in own.metrics.items() if key != "seconds"}
        return replace(finalist, metrics=metrics, versus=versus)

    return [tested(finalist, own) if own else finalist for finalist, own in scored]
