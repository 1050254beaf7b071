"""The final check of the chosen candidates, on ratings that the search never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ltlab.evaluation import HOLDOUT, Buckets, Candidate, Evaluation, Experiment, compare_pooled
from ltlab.evaluation.ranking import ranking_metrics
from ltlab.plugin import Learner, Registry, Role, Strategy
from ltlab.search.proposals import candidate_of
from ltlab.store import Trial
from ltlab.store.trial import ranked
from ltlab.study.selection import comparison_json
from ltlab.workers.pool import Workers
from ltlab.workers.worker import TaskFailed

REFERENCES = ("best", "ei", "baseline")


@dataclass(frozen=True)
class Finalist:
    roles: list[str]
    candidate: Candidate
    trial: int | None


def finalists(
    trials: Sequence[Trial],
    outcome: Mapping[str, Any],
    registry: Registry,
    fixed: Mapping[str, Any],
) -> list[Finalist]:
    """The chosen trials and the two yardsticks, each candidate once."""
    chosen = {role: trials[outcome[role]] for role in ("best", "practical_best")}
    if grouped := outcome["grouped"]:
        chosen |= {f"grouped_{role}": trials[grouped[role]] for role in list(chosen)}
    entries: dict[str, Candidate] = {role: candidate_of(one) for role, one in chosen.items()}

    # EI is paired with the learner of the best searched trial, so that only the grouping differs.
    searched = [one for one in ranked(trials) if one.learner_role is None] or [chosen["best"]]
    for ungrouped in registry.with_role(Strategy, Role.EACH_ITEM)[:1]:
        like = searched[0]
        entries["ei"] = Candidate.resolve(registry, ungrouped.name, like.learner, like.params)
        for baseline in registry.with_role(Learner, Role.BASELINE)[:1]:
            entries["baseline"] = Candidate.resolve(registry, ungrouped.name, baseline.name, fixed)

    numbers = {trial.key: trial.number for trial in reversed(trials)}
    found: dict[str, Finalist] = {}
    for role, candidate in entries.items():
        key = candidate.key(registry)
        found.setdefault(key, Finalist([], candidate, numbers.get(key))).roles.append(role)
    return list(found.values())


def holdout_scores(
    entrants: Sequence[Finalist], experiment: Experiment, buckets: Buckets, workers: Workers
) -> dict[str, Any] | None:
    """Pooled errors, and each finalist's paired difference from the best, EI and the baseline."""
    if not (count := len(experiment.test_rows(HOLDOUT))):
        return None
    arguments = (HOLDOUT, experiment.holdout_growth)
    scored = [
        (entrant, Evaluation(experiment, entrant.candidate, [result], buckets, result.seconds))
        for entrant, result in _run_each(entrants, workers, Experiment.run, arguments)
    ]
    by_role = {role: evaluation for entrant, evaluation in scored for role in entrant.roles}
    rows = [
        _heading(entrant, experiment.registry)
        | {key: evaluation.metrics.get(key) for key in ("rmse", "mae", "tail.rmse", "head.rmse")}
        | {
            f"versus_{role}": {
                measure: comparison_json(
                    compare_pooled(evaluation.errors, by_role[role].errors, measure)
                )
                for measure in ("rmse", "mae")
            }
            for role in REFERENCES
            if role in by_role
        }
        for entrant, evaluation in scored
    ]
    return {"ratings": count, "rows": rows}


def top_n_scores(
    entrants: Sequence[Finalist], experiment: Experiment, buckets: Buckets, workers: Workers, n: int
) -> dict[str, Any]:
    """On the holdout, or on the first fold if there is none."""
    held = len(experiment.test_rows(HOLDOUT)) > 0
    where = (HOLDOUT, experiment.holdout_growth) if held else (0, 1.0)
    rows = [
        _heading(entrant, experiment.registry) | metrics
        for entrant, metrics in _run_each(
            entrants, workers, ranking_metrics, (*where, n, buckets.tail)
        )
    ]
    return {"n": n, "on": "holdout" if held else "fold 0", "rows": rows}


def _heading(entrant: Finalist, registry: Registry) -> dict[str, Any]:
    return {
        "roles": entrant.roles,
        "trial": entrant.trial,
        "label": entrant.candidate.label(registry),
        "model_key": entrant.candidate.model_key(registry),
    }


def _run_each(
    entrants: Sequence[Finalist], workers: Workers, function: Any, arguments: tuple[Any, ...]
) -> list[tuple[Finalist, Any]]:
    """A finalist that fails here has no row; the study still ends."""
    futures = [
        workers.submit(place, function, entrant.candidate, *arguments)
        for place, entrant in enumerate(entrants)
    ]
    results = []
    for entrant, future in zip(entrants, futures, strict=True):
        if not isinstance(reply := future.result(), Exception):
            results.append((entrant, reply))
        elif not isinstance(reply, TaskFailed):
            raise reply
    return results
