"""irspack's rankers. Parameters have its names and defaults, and ranges cover its own tuner's."""

import io
from contextlib import redirect_stdout
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse

from ltlab.plugin import Choice, Floats, Fold, Profile, Range, param
from ltlab_peers.ranking import LibraryRanker, als_cost, cooccurrence_cost


class _Irspack(LibraryRanker):
    libraries = ("irspack",)
    recommender: ClassVar[str]
    """The name of irspack's class."""

    def options(self, seed: int) -> dict[str, Any]:
        return dict(self) | {"n_threads": 1}

    def train(self, matrix: sparse.csr_matrix, seed: int) -> Any:
        import irspack

        with redirect_stdout(io.StringIO()):  # Its progress bar.
            return getattr(irspack, self.recommender)(matrix, **self.options(seed)).learn()

    def score(self, model: Any, histories: sparse.csr_matrix) -> Floats:
        return model.get_score_cold_user(histories)

    def cost(self, fold: Fold) -> float:
        return 10 * cooccurrence_cost(fold)


class IrspackIals(_Irspack):
    """irspack's iALS, with the penalty scaled by frequency (Rendle et al., 2021)."""

    name = "irspack_ials"
    recommender = "IALSRecommender"

    n_components: int = param(20, "Factors", ge=1, search=Range(4, 300, log=True))
    alpha0: float = param(0.0, "The weight of absence", ge=0, search=Range(3e-3, 1.0, log=True))
    reg: float = param(1e-3, "The penalty", gt=0, search=Range(1e-4, 0.1, log=True))
    train_epochs: int = param(16, "Passes over the users and the items", ge=1)

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [
            {"n_components": 64, "alpha0": 0.3, "reg": 0.01},
            {"n_components": 256, "alpha0": 0.03, "reg": 0.003},
        ]

    def options(self, seed: int) -> dict[str, Any]:
        return super().options(seed) | {"random_seed": seed}

    def cost(self, fold: Fold) -> float:
        return als_cost(fold, self.n_components, self.train_epochs)


class IrspackEase(_Irspack):
    """irspack's EASE, which it calls DenseSLIM."""

    name = "irspack_ease"
    recommender = "DenseSLIMRecommender"

    reg: float = param(1.0, "The ridge penalty", gt=0, search=Range(1.0, 1e4, log=True))

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"reg": 300.0}, {"reg": 50.0}]

    def options(self, seed: int) -> dict[str, Any]:
        return dict(self)

    def cost(self, fold: Fold) -> float:
        return np.count_nonzero(fold.popularity) ** 3 / 8

    def memory(self, fold: Fold) -> float:
        return 16.0 * np.count_nonzero(fold.popularity) ** 2


class IrspackEdlae(IrspackEase):
    """irspack's EDLAE: EASE with a penalty that grows with an item's popularity."""

    name = "irspack_edlae"
    recommender = "EDLAERecommender"

    dropout_p: float = param(0.1, "The dropout rate", ge=0, lt=1, search=Range(0.0, 0.99))

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"reg": 100.0, "dropout_p": 0.4}, {"reg": 20.0, "dropout_p": 0.6}]


class IrspackSlim(_Irspack):
    """irspack's SLIM: a sparse item-to-item model with an elastic-net penalty."""

    name = "irspack_slim"
    recommender = "SLIMRecommender"

    alpha: float = param(0.05, "The penalty", gt=0, search=Range(1e-5, 1.0, log=True))
    l1_ratio: float = param(0.01, "Its share of L1", ge=0, le=1, search=Range(1e-4, 1.0, log=True))

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{}, {"alpha": 0.005}]

    def cost(self, fold: Fold) -> float:
        return 10.0 * len(fold) * np.count_nonzero(fold.popularity)


class IrspackRp3(_Irspack):
    """irspack's RP3β: a three-step random walk that discounts popular items."""

    name = "irspack_rp3"
    recommender = "RP3betaRecommender"

    top_k: int = param(200, "Neighbours of each item", ge=1, search=Range(2, 1000, log=True))
    beta: float = param(0.6, "The discount for popularity", ge=0, search=Range(0.0, 0.8))
    normalize_weight: bool = param(
        False, "Whether an item's weights sum to 1", search=Choice((False, True))
    )

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"beta": 0.3}, {"normalize_weight": True}]


class IrspackKnn(_Irspack):
    """irspack's item neighbourhoods, by cosine similarity."""

    name = "irspack_knn"
    recommender = "CosineKNNRecommender"

    top_k: int = param(100, "Neighbours of each item", ge=1, search=Range(4, 1000, log=True))
    shrinkage: float = param(
        0.0, "Shrinks similarities that rest on few users", ge=0, search=Range(0.0, 1000.0)
    )
    feature_weighting: Literal["NONE", "TF_IDF", "BM_25"] = param(
        "NONE", "How interactions are weighted", search=Choice(("NONE", "TF_IDF", "BM_25"))
    )
    normalize: bool = param(False, "Whether to divide by the norms", search=Choice((False, True)))

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"normalize": True, "shrinkage": 10.0, "feature_weighting": "TF_IDF"}, {}]
