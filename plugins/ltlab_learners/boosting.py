"""Gradient-boosted trees."""

from functools import cached_property
from typing import Any

from ltlab.plugin import Floats, Fold, Grouping, Range, RegressorLearner, State, param


class LightGbm(RegressorLearner):
    """Gradient-boosted trees, by LightGBM."""

    name = "lightgbm"

    trees: int = param(50, "Boosting rounds", ge=1, search=Range(20, 200, log=True))
    learning_rate: float = param(
        0.1, "The weight of each tree", gt=0, le=1, search=Range(0.02, 0.3, log=True)
    )
    leaves: int = param(8, "Most leaves in a tree", ge=2, le=4096, search=Range(2, 64, log=True))
    leaf_ratings: int = param(20, "Fewest ratings in a leaf", ge=1, search=Range(10, 200, log=True))

    @property
    def fewest_ratings(self) -> int:
        return 2 * self.leaf_ratings  # No tree can split a smaller group.

    def regressor(self, seed: int) -> Any:
        return _Booster(self, seed)

    def restore_regressor(self, state: State) -> Any:
        return _SavedBooster(state["text"])

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        return super().cost(fold, grouping) * self.trees

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        boosters = (grouping.sizes(fold) >= self.fewest_ratings).sum()
        return float(boosters * self.trees * (1000 + 100 * self.leaves))


class _Booster:
    """LightGBM's own interface: its scikit-learn wrapper triples the time for a small group."""

    def __init__(self, learner: LightGbm, seed: int) -> None:
        self.trees = learner.trees
        self.options = {
            "learning_rate": learner.learning_rate,
            "num_leaves": learner.leaves,
            "min_data_in_leaf": learner.leaf_ratings,
            "max_bin": 63,
            "seed": seed,
            "num_threads": 1,
            "force_col_wise": True,
            "deterministic": True,
            "verbosity": -1,
        }

    def fit(self, inputs: Floats, ratings: Floats) -> None:
        import lightgbm

        self.booster = lightgbm.train(self.options, lightgbm.Dataset(inputs, ratings), self.trees)

    def predict(self, inputs: Floats) -> Any:
        return self.booster.predict(inputs, num_threads=1)

    def state(self) -> State:
        return {"text": self.booster.model_to_string()}


class _SavedBooster:
    """Parses LightGBM's own model text when first asked, since there may be one for each item."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def predict(self, inputs: Floats) -> Any:
        return self.booster.predict(inputs, num_threads=1)

    def state(self) -> State:
        return {"text": self.text}
