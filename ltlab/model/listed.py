"""The predicted ratings beside users' usual lists, worked out when a model is saved.

A learner such as `hybrid` takes several times as long to rate a list as the ranker to make it.
"""

from dataclasses import dataclass

import numpy as np

from ltlab.arrays import Bools, Floats, Ints
from ltlab.contract.rows import Pairs
from ltlab.contract.state import Stateful
from ltlab.engine.lists import NO_ITEM, Histories, Recommender
from ltlab.engine.pipeline import Pipeline, Predictions

USUAL_TOP, STORED_TOP = 10, 20
MOST_SCORES = 2**28
"""With more users × items, listing everyone would hold up the study."""


@dataclass(frozen=True)
class ListedRatings(Stateful):
    """Each array is users × places in the list."""

    items: Ints
    values: Floats
    fallback: Bools

    @classmethod
    def of(
        cls, pipeline: Pipeline, recommender: Recommender, histories: Histories
    ) -> "ListedRatings | None":
        """Rate the top of every list: no more pairs than were trained on. None if that is slow."""
        users = len(histories)
        top = min(STORED_TOP, len(histories.items) // users)
        if users * recommender.n_items > MOST_SCORES or top < USUAL_TOP:
            return None
        items = recommender.lists(histories, top).items
        listed = items != NO_ITEM
        found = pipeline.predict(Pairs(listed.nonzero()[0].astype(np.int32), items[listed]))
        values, fallback = np.zeros(items.shape), np.zeros(items.shape, bool)
        values[listed], fallback[listed] = found.values, found.fallback
        return cls(items, values, fallback)

    def predict(self, pipeline: Pipeline, pairs: Pairs, places: Ints) -> Predictions:
        """What `pipeline` predicts. It is asked only about items that are not in their place."""
        cells = pairs.users, np.minimum(places, self.items.shape[1] - 1)
        values, fallback = self.values[cells], self.fallback[cells]
        if (others := self.items[cells] != pairs.items).any():
            found = pipeline.predict(pairs[others])
            values[others], fallback[others] = found.values, found.fallback
        return Predictions(values, fallback)
