"""The bias model, which stands in wherever a learner has no answer."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ltlab.arrays import Floats
from ltlab.contract.rows import Pairs, TrainingRows
from ltlab.contract.state import Stateful


@dataclass(frozen=True)
class BiasModel(Stateful):
    """rating ≈ mean + user bias + item bias, by alternating ridge regressions."""

    SHRINKAGE: ClassVar[int] = 5
    SWEEPS: ClassVar[int] = 10

    mean: float
    user_bias: Floats
    item_bias: Floats

    @classmethod
    def fit(cls, fold: TrainingRows) -> "BiasModel":
        by_item = fold.matrix(np.ones(len(fold)))
        by_user = by_item.T
        centred = fold.ratings - fold.mean
        user_sums = np.bincount(fold.users, centred, fold.n_users)
        item_sums = np.bincount(fold.items, centred, fold.n_items)
        user_bias = np.zeros(fold.n_users)
        for _ in range(cls.SWEEPS):
            item_bias = (item_sums - by_item @ user_bias) / (fold.popularity + cls.SHRINKAGE)
            user_bias = (user_sums - by_user @ item_bias) / (fold.activity + cls.SHRINKAGE)
        return cls(fold.mean, user_bias, item_bias)

    def predict(self, pairs: Pairs) -> Floats:
        return self.mean + self.user_bias[pairs.users] + self.item_bias[pairs.items]
