"""The best and the practical best, by the rules of the study's task."""

from collections.abc import Sequence

from ltlab.store import Trial
from ltlab.store.outcome import Choices, Finalist, Outcome, Standings
from ltlab.store.trial import baseline_of, contests, twin_of
from ltlab.tasks.task import Judge


def choose(judge: Judge, trials: Sequence[Trial]) -> Outcome:
    """Choose among the trials, of which one must have finished. The holdout is scored later."""

    def among(entrants: Sequence[Trial]) -> Choices:
        rules = judge.verdicts(entrants)
        return Choices(entrants[0].number, rules[str(judge.record.config.rule)].trial, rules)

    overall, *grouped = map(among, contests(trials))
    on_search = search_standings(judge, trials, overall, *grouped)
    return Outcome(**vars(overall), grouped=next(iter(grouped), None), on_search=on_search)


def search_standings(
    judge: Judge, trials: Sequence[Trial], overall: Choices, grouped: Choices | None = None
) -> Standings:
    """The finalists' scores and tests on the search's splits, for a study with no holdout."""
    by_role: dict[str, Trial | None] = {"baseline": baseline_of(trials)}
    for prefix, choices in (("", overall), ("grouped_", grouped)):
        if choices:
            chosen = by_role[f"{prefix}practical_best"] = trials[choices.practical_best]
            by_role[f"{prefix}ei"] = twin_of(chosen, trials)
    tried = {role: trial for role, trial in by_role.items() if trial}

    def finalist(trial: Trial) -> Finalist:
        return Finalist(
            roles=[role for role, other in tried.items() if other.key == trial.key],
            trial=trial.number,
            label=trial.label,
            model_key=trial.model_key,
            metrics={key: value for key, value in trial.metrics.items() if key != "seconds"},
            versus={role: judge.minus(trial, other) for role, other in tried.items()},
        )

    distinct = {trial.key: trial for trial in reversed(tried.values())}
    return Standings([finalist(trial) for trial in distinct.values()])
