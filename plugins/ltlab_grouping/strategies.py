"""Each item, total clustering and clustered tail (Park and Tuzhilin, 2008)."""

from typing import Any, ClassVar

import numpy as np

from ltlab.plugin import (
    NO_GROUP,
    Bools,
    Choice,
    Fold,
    Grouping,
    ItemSpace,
    Profile,
    Range,
    Role,
    Strategy,
    param,
)
from ltlab_grouping.clustering import Method, cluster_items, clustering_cost


class EachItem(Strategy):
    """Every item alone."""

    name = "ei"
    role = Role.EACH_ITEM
    searched_by_default = True

    def group(self, fold: Fold) -> Grouping:
        return Grouping.from_labels(np.arange(fold.n_items), head=fold.popularity > 0)


def several_clusters(values: Any) -> bool:
    return values["clusters"] > 1


class TotalClustering(Strategy):
    """All items clustered."""

    name = "tc"
    role: ClassVar[Role | None] = Role.TOTAL_CLUSTERING
    searched_by_default = True

    clusters: int = param(
        10,
        "Number of clusters; 1 pools the items",
        ge=1,
        search=lambda data: Range(1, int(np.clip(data.items // 10, 2, 100)), log=True),
    )
    method: Method = param(
        "em",
        "A diagonal Gaussian mixture, or k-means",
        search=Choice(("em", "kmeans")),
        when=several_clusters,
    )
    space: ItemSpace = param("variables", "The item space to cluster in", when=several_clusters)

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{"clusters": 10}, {"clusters": 1}, {"clusters": 100, "method": "kmeans"}]

    def head(self, fold: Fold) -> Bools:
        return np.zeros(fold.n_items, dtype=bool)

    def group(self, fold: Fold) -> Grouping:
        head = self.head(fold)
        labels = np.where(head, np.arange(fold.n_items), NO_GROUP)
        if fold.popularity[~head].any():
            clusters = cluster_items(fold, ~head, self.clusters, self.method, self.space)
            labels[~head] = fold.n_items + clusters
        return Grouping.from_labels(labels, head)

    def cost(self, fold: Fold) -> float:
        items = np.count_nonzero(fold.popularity[~self.head(fold)])
        if self.clusters == 1:
            return 0.0
        return self.space.cost(fold) + clustering_cost(int(items), self.clusters, self.method)


class ClusteredTail(TotalClustering):
    """Items with more than alpha ratings alone, and the rest clustered."""

    name = "ct"
    role: ClassVar[Role | None] = Role.CLUSTERED_TAIL

    alpha: int = param(
        110,
        "Items with more training ratings than this are the head",
        ge=0,
        counts_ratings=True,
        search=lambda data: Range(
            max(data.quantile(0.25), 1), max(data.quantile(0.999), 2), log=True
        ),
    )

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        # The paper's cuts, unless they would leave this data without a head or without a tail.
        high, low = (
            cut if profile.quantile(0) <= cut < profile.quantile(1) else profile.quantile(share)
            for cut, share in ((110, 0.8), (30, 0.5))
        )
        return [
            {"alpha": high, "clusters": 1},
            {"alpha": high, "clusters": 10},
            {"alpha": low, "clusters": 1},
        ]

    def head(self, fold: Fold) -> Bools:
        return fold.popularity > self.alpha
