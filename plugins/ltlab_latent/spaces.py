"""Item spaces from matrix factors, topics and attributes.

Each has few dimensions by default, because `ac` finds neighbours with a k-d tree.
"""

import numpy as np
from scipy import sparse

from ltlab.plugin import Floats, Fold, ItemSpace, LtlabError, leading_directions, param
from ltlab_latent.attributes import Attributes
from ltlab_latent.bmf import BayesianFactors
from ltlab_latent.implicit import Implicit
from ltlab_latent.topics import FITTING_ROUNDS, INFERENCE_ROUNDS, topic_shares


class FactorSpace(ItemSpace):
    """Matrix factors: items are near if the users would rate them alike.

    The leading principal components of the ratings that a short `bmf` chain predicts for an item.
    Where all ratings are equal, it is the matrix of who rated what that is factorised.
    """

    name = "factors"

    dimensions: int = param(5, "Principal components kept", ge=1, le=64)

    def vectors(self, fold: Fold) -> Floats:
        if np.ptp(fold.ratings) == 0:
            rated = fold.matrix(np.ones(len(fold)))
            scores = Implicit.of(rated, self.dimensions, fold.seed).scores()[:, 1:]
            return scores if scores.size else _one_point(fold)
        posterior = self._model().sample(fold, []).posterior
        users, items = (
            side.base.reshape(len(side.base), -1).astype(np.float64)
            for side in (posterior.users, posterior.items)
        )
        users, rated = users[fold.activity > 0], fold.popularity > 0
        axes = _principal_axes(users)
        items = (items - items[rated].mean(axis=0)) @ axes * np.linalg.norm(users @ axes, axis=0)
        vectors = items @ _principal_axes(items[rated])[:, : self.dimensions]
        return vectors / vectors[rated].std() if vectors.size else _one_point(fold)

    def cost(self, fold: Fold) -> float:
        return self._model().cost(fold)

    def _model(self) -> BayesianFactors:
        rank = max(self.dimensions, 8)
        return BayesianFactors(rank=rank, sweeps=40, implicit=16, fold_in=False, sessions=False)


class TopicSpace(ItemSpace):
    """LDA topics of an item's raters, and of its words and genres where given.

    The square roots of the topic shares, so that distance is Hellinger's.
    """

    name = "topics"

    count: int = param(8, "Number of topics", ge=1, le=256)

    def vectors(self, fold: Fold) -> Floats:
        rated = fold.popularity > 0
        tokens = [fold.matrix(np.ones(len(fold)))[:, fold.activity > 0]]
        if table := fold.from_tables(Attributes)[1]:
            tokens.append(table.words_and_genres(rated))
        counts = sparse.hstack(tokens, format="csr")
        return np.sqrt(topic_shares(counts, rated, self.count, fold.seed))

    def cost(self, fold: Fold) -> float:
        return 6.0 * (FITTING_ROUNDS + INFERENCE_ROUNDS) * self.count * len(fold)


class AttributeSpace(ItemSpace):
    """The item table's numbers, labels and words, reduced by SVD."""

    name = "attributes"

    dimensions: int = param(8, "Singular vectors kept", ge=1, le=256)

    def vectors(self, fold: Fold) -> Floats:
        table, rated = fold.from_tables(Attributes)[1], fold.popularity > 0
        if table is None:
            raise LtlabError("Space 'attributes' needs an item table: --items, and features.side.")
        parts = [
            *(sparse.csr_array(column / 2) for column in table.numbers(rated)),
            *table.labels(rated),
            *table.places(rated),
            table.words(rated),
        ]
        features = sparse.hstack(parts, format="csr")
        vectors = features @ leading_directions(features[rated], self.dimensions, fold.seed)
        return vectors if vectors.size else _one_point(fold)


def _one_point(fold: Fold) -> Floats:
    return np.zeros((fold.n_items, 1))


def _principal_axes(points: Floats) -> Floats:
    """The directions in which points vary about 0, widest first."""
    squares, axes = np.linalg.eigh(points.T @ points)
    return axes[:, np.flatnonzero(squares > 1e-10 * squares.max(initial=0))[::-1]]
