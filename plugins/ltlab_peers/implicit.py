"""The rankers of `implicit` that can score a history. Parameters have the library's own names."""

import warnings
from typing import Any, Literal

from scipy import sparse

from ltlab.plugin import Choice, Floats, Fold, Profile, Range, param
from ltlab_peers.ranking import LibraryRanker, als_cost, cooccurrence_cost


class ImplicitAls(LibraryRanker):
    """`implicit`'s alternating least squares."""

    name = "implicit_als"

    factors: int = param(100, "Factors", ge=1, search=Range(8, 256, log=True))
    regularization: float = param(0.01, "The penalty", gt=0, search=Range(0.01, 300.0, log=True))
    alpha: float = param(1.0, "An interaction's weight", gt=0, search=Range(1.0, 100.0, log=True))
    iterations: int = param(15, "Passes over the users and the items", ge=1)

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [
            {"factors": 64, "regularization": 30.0, "alpha": 4.0},
            {"factors": 200, "regularization": 50.0, "alpha": 30.0},
            {},
        ]

    def train(self, matrix: sparse.csr_matrix, seed: int) -> Any:
        from implicit.cpu.als import AlternatingLeastSquares

        with warnings.catch_warnings(action="ignore"):
            model = AlternatingLeastSquares(**dict(self), num_threads=1, random_state=seed)
            model.fit(matrix, show_progress=False)
        return model

    def score(self, model: Any, histories: sparse.csr_matrix) -> Floats:
        return model.recalculate_user(range(histories.shape[0]), histories) @ model.item_factors.T

    def cost(self, fold: Fold) -> float:
        return als_cost(fold, self.factors, self.iterations)

    def scoring_cost(self, fold: Fold) -> float:
        return self.factors * (fold.n_items + self.factors**2) / 16


class ImplicitKnn(LibraryRanker):
    """`implicit`'s item neighbourhoods, with BM25, TF-IDF or cosine weights."""

    name = "implicit_knn"

    weighting: Literal["bm25", "tfidf", "cosine"] = param(
        "bm25", "How interactions are weighted", search=Choice(("bm25", "tfidf", "cosine"))
    )
    k: int = param(20, "Neighbours of each item", ge=1, search=Range(5, 1000, log=True))
    k1: float = param(
        1.2,
        "BM25's saturation",
        ge=0,
        search=Range(0.1, 200.0, log=True),
        when=lambda values: values["weighting"] == "bm25",
    )
    b: float = param(
        0.75,
        "BM25's correction for an item's popularity",
        ge=0,
        le=1,
        search=Range(0.0, 1.0),
        when=lambda values: values["weighting"] == "bm25",
    )

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"k": 200}, {"weighting": "tfidf", "k": 200}, {}]

    def train(self, matrix: sparse.csr_matrix, seed: int) -> sparse.csr_matrix:
        from implicit import nearest_neighbours as library

        if self.weighting == "bm25":
            model = library.BM25Recommender(self.k, self.k1, self.b, num_threads=1)
        elif self.weighting == "tfidf":
            model = library.TFIDFRecommender(self.k, num_threads=1)
        else:
            model = library.CosineRecommender(self.k, num_threads=1)
        with warnings.catch_warnings(action="ignore"):
            model.fit(matrix.astype(float), show_progress=False)
        return model.similarity

    def score(self, model: sparse.csr_matrix, histories: sparse.csr_matrix) -> Floats:
        return (histories @ model).toarray()

    def cost(self, fold: Fold) -> float:
        return 10 * cooccurrence_cost(fold)
