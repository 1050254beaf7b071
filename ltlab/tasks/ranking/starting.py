"""The candidates that a ranking study tries before it samples any."""

from ltlab.contract.component import Role
from ltlab.contract.ranker import Ranker
from ltlab.engine.candidate import Candidate, first_settings, ungrouped
from ltlab.tasks.scope import Scope
from ltlab.tasks.task import Task

SETTINGS_PER_STRATEGY = 2


def starting_candidates(task: Task, scope: Scope) -> list[Candidate]:
    """The leading ranker under each strategy, beside the baseline; then the other rankers.

    The others run ungrouped or, in a benchmark, under the method's own strategy.
    """
    registry, profile = scope.registry, scope.profile
    leader, *others = sorted(scope.learners, key=lambda one: one.name != task.default_learner)
    leader_settings, *variants = first_settings(leader, profile)
    rankers = [(one.name, first_settings(one, profile)[0]) for one in others]
    rankers += [(leader.name, settings) for settings in variants]

    groupings = [
        (strategy, settings[rank])
        for rank in range(SETTINGS_PER_STRATEGY)
        for strategy, settings in scope.strategies.items()
        if rank < len(settings)
    ]
    grouped = [scope.candidate(name, leader.name, own | leader_settings) for name, own in groupings]
    if scope.is_benchmark:
        strategy, grouping = groupings[0]
        return grouped + [scope.candidate(strategy, name, grouping | own) for name, own in rankers]

    alone = ungrouped(registry)
    baseline, *tuned_baselines = (
        task.baseline(registry, settings | scope.fixed)
        for settings in first_settings(registry.in_role(Ranker, Role.BASELINE), profile)
    )
    return [
        grouped[0],
        scope.candidate(alone, leader.name, leader_settings),
        baseline,
        *grouped[1:],
        *tuned_baselines,
        *(scope.candidate(alone, name, own) for name, own in rankers),
    ]
