"""The candidates that a rating study tries before it samples any."""

from ltlab.contract.component import Role
from ltlab.contract.grouping import Strategy
from ltlab.contract.learner import Learner
from ltlab.engine.candidate import Candidate, first_settings
from ltlab.tasks.scope import Scope


def starting_candidates(scope: Scope) -> list[Candidate]:
    """Each component at its own first settings, the most promising first.

    The references come straight after the first: the ungrouped model and the baseline or, in a
    benchmark, the other recipes of variables.
    """
    # Learners that fit a model to each group lead, because they tell groupings apart.
    learners = sorted(scope.learners, key=lambda one: not one.independent)
    models = {one.name: first_settings(one, scope.profile) for one in learners}
    by_priority = [
        (grouping_rank + model_rank + (learner_rank > 0), strategy, learner, grouping | model)
        for learner_rank, learner in enumerate(models)
        for strategy, groupings in scope.strategies.items()
        for grouping_rank, grouping in enumerate(groupings)
        for model_rank, model in enumerate(models[learner])
        # The whole cross product would leave little of the budget to search with.
        if grouping_rank == 0 or (model_rank == 0 and learner_rank == 0)
    ]
    first, *rest = (entry[1:] for entry in sorted(by_priority, key=lambda entry: entry[0]))
    strategy, learner, settings = first

    references = []
    if scope.is_benchmark:
        # The recipe can matter more than the method, so every method tries each at once.
        for recipe in getattr(scope.space["features.recipe"], "values", ()):
            references.append((strategy, learner, settings | {"features.recipe": recipe}))
    elif each_item := scope.registry.with_role(Strategy, Role.EACH_ITEM):
        references.append((each_item[0].name, learner, models[learner][0]))
        if baselines := scope.registry.with_role(Learner, Role.BASELINE):
            references.append((each_item[0].name, baselines[0].name, {}))
    return [scope.candidate(*one) for one in (first, *references, *rest)]
