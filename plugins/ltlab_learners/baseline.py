"""The platform's bias model as a learner."""

from ltlab.plugin import BiasModel, Components, Fold, Grouping, Learner, Model, Role, State


class Baseline(Learner):
    """The global mean plus shrunk user and item biases."""

    name = "baseline"
    role = Role.BASELINE

    @property
    def ignores_grouping(self) -> bool:
        return True

    @property
    def ignores_variables(self) -> bool:
        return True

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        return fold.biases

    def restore(self, state: State, registry: Components) -> Model:
        return BiasModel.from_state(state)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        return 2.0 * BiasModel.SWEEPS * len(fold)
