"""Any scikit-learn regressor as a learner."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ltlab.arrays import Floats, Ints
from ltlab.contract.fold import Components, Fold
from ltlab.contract.grouping import Grouping
from ltlab.contract.learner import Learner, Model
from ltlab.contract.rows import Pairs
from ltlab.contract.state import NoState, State, Stateful, state_of
from ltlab.contract.variables import Variables


class RegressorLearner(Learner):
    """Fits one regressor per group, on standardised variables. Subclasses write `regressor`."""

    independent = True

    @abstractmethod
    def regressor(self, seed: int) -> Any:
        """A new object with `fit(X, y)` and `predict(X)`."""

    def restore_regressor(self, state: State) -> Any:
        """For regressors that have a method `state()`: the one whose state this was."""
        raise NoState(f"Learner {self.name!r} has no method restore_regressor()")

    @property
    def fewest_ratings(self) -> int:
        """A smaller group predicts its mean rating, without a regressor."""
        return 2

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        variables = fold.variables.standardised()
        sizes = grouping.sizes(fold)
        regressors = {}
        seeds = grouping.seeds(fold)
        for group in np.flatnonzero(sizes >= self.fewest_ratings).tolist():
            rows = grouping.rows_of(fold, group)
            regressors[group] = self.regressor(int(seeds[group]))
            regressors[group].fit(variables.training(rows), fold.ratings[rows])
        return _Regressors(variables, grouping.serving, grouping.means(fold), regressors)

    def restore(self, state: State, registry: Components) -> Model:
        stored = state["regressors"].items()
        regressors = {int(group): self.restore_regressor(one) for group, one in stored}
        return _Regressors.from_state(state, regressors=regressors)


@dataclass(frozen=True)
class _Regressors(Stateful):
    variables: Variables
    serving: Ints
    means: Floats
    regressors: dict[int, Any]

    def state(self) -> State:
        regressors = {str(group): state_of(one) for group, one in self.regressors.items()}
        return super().state() | {"regressors": regressors}

    def predict(self, pairs: Pairs) -> Floats:
        groups = self.serving[pairs.items]
        predictions = self.means[groups]
        order = np.argsort(groups, kind="stable")
        present, starts = np.unique(groups[order], return_index=True)
        for group, rows in zip(present.tolist(), np.split(order, starts[1:]), strict=True):
            if group in self.regressors:
                inputs = self.variables.of(pairs.users[rows], pairs.items[rows])
                predictions[rows] = self.regressors[group].predict(inputs)
        return predictions
