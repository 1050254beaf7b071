"""An item's group as a feature of its prior."""

import numpy as np
import pandas as pd
from scipy import sparse

from ltlab.plugin import NO_GROUP, Fold, Grouping, group_items
from ltlab_latent.attributes import indicators, shared_labels


def group_labels(fold: Fold, grouping: Grouping) -> sparse.csr_array:
    """Items × labels. An item's label is the member of its group with the lowest hash.

    Disjoint groups so get a label each, and two items whose groups overlap share a label with a
    probability equal to the groups' Jaccard similarity.
    """
    members = grouping.members
    lowest = np.minimum.reduceat(fold.item_hashes[members.indices], members.indptr[:-1])
    served = np.flatnonzero(grouping.serving != NO_GROUP)
    labels = pd.Series(lowest[grouping.serving[served]], served)
    return shared_labels(indicators(labels, fold.n_items), fold.popularity > 0)


def blind_grouping(fold: Fold, grouping: Grouping) -> Grouping:
    """The same strategy's groups if every rating were the same.

    A group of items chosen for their high ratings would, as a prior, count those ratings twice.
    """
    if grouping.strategy is None:
        return grouping
    return group_items(fold.levelled(), grouping.strategy)
