"""The papers' item space."""

import numpy as np

from ltlab.plugin import Floats, Fold, ItemSpace, standardise


class VariableSpace(ItemSpace):
    """An item's mean rating, popularity and likability, standardised over the rated items."""

    name = "variables"
    for_ranking = "content"

    def vectors(self, fold: Fold) -> Floats:
        by_item = fold.variables.by_item[: fold.n_items]
        # Rounding makes items that differ only by summation order exactly equal.
        return standardise(by_item.round(12), np.flatnonzero(fold.popularity))
