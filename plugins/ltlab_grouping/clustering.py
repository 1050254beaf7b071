"""Clustering items in an item space."""

from typing import Literal

import numpy as np

from ltlab.plugin import Bools, Floats, Fold, Ints, ItemSpace, one_thread
from ltlab_grouping.mixture import fit_mixture
from ltlab_grouping.points import distinct_points

Method = Literal["em", "kmeans"]
KMEANS_ROUNDS = 50
# Every item moves the centres, but this many are plenty to choose where they start.
SEEDING_POINTS = 5_000


def cluster_items(
    fold: Fold, chosen: Bools, clusters: int, method: Method, space: ItemSpace
) -> Ints:
    """A cluster for each chosen item. Unrated items join the one with the nearest centre."""
    labels = np.zeros(np.count_nonzero(chosen), dtype=np.int64)
    if clusters == 1:
        return labels
    vectors = fold.vectors(space)[chosen]
    rated = fold.popularity[chosen] > 0
    points, places = distinct_points(vectors[rated])
    weights = np.bincount(places).astype(np.float64)
    if clusters >= len(points):
        found = np.arange(len(points))
    else:
        found = _kmeans(points, weights, clusters, fold.seed)
        if method == "em":
            found = fit_mixture(points, weights, found)
    found = np.unique(found, return_inverse=True)[1]
    labels[rated] = found[places]
    if not rated.all():
        from scipy.spatial import KDTree

        sums = np.column_stack([np.bincount(found, weights * column) for column in points.T])
        centres = sums / np.bincount(found, weights)[:, None]
        labels[~rated] = KDTree(centres).query(vectors[~rated])[1]
    return labels


def clustering_cost(items: int, clusters: int, method: Method) -> float:
    """A rough count of operations, for the rule that prefers cheap candidates."""
    operations_per_pair = 300 if method == "kmeans" else 1500
    return float(items * min(clusters, items) * operations_per_pair)


def _kmeans(points: Floats, weights: Floats, clusters: int, seed: int) -> Ints:
    from sklearn.cluster import KMeans, kmeans_plusplus

    sample = np.random.default_rng(seed).permutation(len(points))[: max(SEEDING_POINTS, clusters)]
    with one_thread():
        centres, _ = kmeans_plusplus(
            points[sample], clusters, sample_weight=weights[sample], random_state=seed
        )
        model = KMeans(clusters, init=centres, max_iter=KMEANS_ROUNDS, tol=1e-3)
        return model.fit(points, sample_weight=weights).labels_.astype(np.int64)
