"""The best and the practical best, by the rules of the study's task."""

from collections.abc import Sequence

from ltlab.store import Trial
from ltlab.store.outcome import Choices, Outcome
from ltlab.store.trial import contests
from ltlab.tasks.task import Judge


def choose(judge: Judge, trials: Sequence[Trial]) -> Outcome:
    """An outcome without the holdout's scores. At least one trial must have finished."""

    def among(entrants: Sequence[Trial]) -> Choices:
        rules = judge.verdicts(entrants)
        return Choices(entrants[0].number, rules[str(judge.record.config.rule)].trial, rules)

    overall, *grouped = map(among, contests(trials))
    return Outcome(**vars(overall), grouped=grouped[0] if grouped else None)
