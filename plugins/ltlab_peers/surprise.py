"""Surprise's rating models. Parameters have Surprise's own names and defaults."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ltlab.plugin import Choice, Floats, Fold, Grouping, Learner, Pairs, Profile, Range, Role, param


@dataclass(frozen=True)
class _Fitted:
    algorithm: Any

    def predict(self, pairs: Pairs) -> Floats:
        asked = zip(pairs.users.tolist(), pairs.items.tolist(), strict=True)
        return np.array([self.algorithm.predict(user, item).est for user, item in asked], float)


class _Surprise(Learner):
    role = Role.PEER
    libraries = ("scikit-surprise",)
    ignores_grouping: ClassVar[bool] = True
    ignores_variables: ClassVar[bool] = True

    @abstractmethod
    def algorithm(self, seed: int) -> Any: ...

    def fit(self, fold: Fold, grouping: Grouping) -> _Fitted:
        from surprise import Dataset, Reader

        rows = pd.DataFrame({"user": fold.users, "item": fold.items, "rating": fold.ratings})
        # Surprise's descent takes users in order of appearance, which must not follow the items.
        rows = rows.sample(frac=1, random_state=fold.seed)
        trainset = Dataset.load_from_df(rows, Reader(rating_scale=fold.scale)).build_full_trainset()
        return _Fitted(self.algorithm(fold.seed).fit(trainset))


class SurpriseSvd(_Surprise):
    """Surprise's SVD: biased matrix factorisation by stochastic gradient descent."""

    name = "surprise_svd"

    n_factors: int = param(100, "Factors", ge=1, search=Range(5, 200, log=True))
    n_epochs: int = param(20, "Passes over the ratings", ge=1, search=Range(10, 100, log=True))
    lr_all: float = param(0.005, "The learning rate", gt=0, search=Range(0.002, 0.02, log=True))
    reg_all: float = param(0.02, "The penalty", ge=0, search=Range(0.01, 0.4, log=True))
    init_std_dev: float = param(
        0.1, "The spread of the first factors", ge=0, search=Range(0.005, 0.1, log=True)
    )

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"n_epochs": 40, "lr_all": 0.01, "reg_all": 0.1, "init_std_dev": 0.02}, {}]

    def algorithm(self, seed: int) -> Any:
        from surprise import SVD

        return SVD(**dict(self), random_state=seed)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        return 8.0 * len(fold) * self.n_epochs * (self.n_factors + 20)


class SurpriseSvdPlusPlus(SurpriseSvd):
    """Surprise's SVD++: matrix factorisation that also uses which items a user rated."""

    name = "surprise_svdpp"

    n_factors: int = param(20, "Factors", ge=1, search=Range(5, 80, log=True))
    n_epochs: int = param(20, "Passes over the ratings", ge=1, search=Range(10, 60, log=True))
    lr_all: float = param(0.007, "The learning rate", gt=0, search=Range(0.002, 0.02, log=True))

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"n_epochs": 40, "lr_all": 0.01, "reg_all": 0.08, "init_std_dev": 0.02}, {}]

    def algorithm(self, seed: int) -> Any:
        from surprise import SVDpp

        return SVDpp(**dict(self), random_state=seed, cache_ratings=True)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        return 4.0 * self.n_epochs * self.n_factors * float(np.square(fold.activity).sum())


class SurpriseKnn(_Surprise):
    """Surprise's KNNBaseline: the neighbours' deviations from a bias model."""

    name = "surprise_knn"

    user_based: bool = param(False, "Whether neighbours are users", search=Choice((False, True)))
    similarity: Literal["pearson_baseline", "msd", "cosine", "pearson"] = param(
        "pearson_baseline", "The similarity", search=Choice(("pearson_baseline", "msd"))
    )
    k: int = param(40, "Most neighbours", ge=1, search=Range(10, 200, log=True))
    min_k: int = param(
        1, "With fewer neighbours the bias model answers", ge=1, search=Range(1, 20, log=True)
    )
    shrinkage: int = param(
        100,
        "Shrinks similarities that rest on few ratings",
        ge=0,
        search=Range(10, 1000, log=True),
        when=lambda values: values["similarity"] == "pearson_baseline",
    )
    reg_u: float = param(15.0, "The penalty on user biases", gt=0, search=Range(1.0, 30.0, True))
    reg_i: float = param(10.0, "The penalty on item biases", gt=0, search=Range(1.0, 30.0, True))

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"min_k": 8, "reg_u": 5.0, "reg_i": 4.0}, {}]

    def algorithm(self, seed: int) -> Any:
        from surprise import KNNBaseline

        similarity = {
            "name": self.similarity,
            "user_based": self.user_based,
            "shrinkage": self.shrinkage,
        }
        biases = {"reg_u": self.reg_u, "reg_i": self.reg_i}
        return KNNBaseline(self.k, self.min_k, similarity, biases, verbose=False)

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        shared = fold.popularity if self.user_based else fold.activity
        return 100.0 * float(np.square(shared).sum()) + self.memory(fold, grouping)

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        """Five square matrices."""
        return 40.0 * np.count_nonzero(fold.activity if self.user_based else fold.popularity) ** 2
