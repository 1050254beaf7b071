"""From any ranker's scores to top-N lists: borrowing, recency and the popularity exponent."""

from ltlab.engine.lists.fitting import as_ranked, fit_ranker, fit_recommender, training_lists
from ltlab.engine.lists.histories import Histories, interactions
from ltlab.engine.lists.reasons import reasons_for
from ltlab.engine.lists.recommender import Recommender
from ltlab.engine.lists.selection import NO_ITEM, TopLists, best_unseen
from ltlab.engine.lists.settings import Lists
from ltlab.engine.lists.weights import item_weights, latest_tenth, recent_counts

__all__ = [
    "NO_ITEM",
    "Histories",
    "Lists",
    "Recommender",
    "TopLists",
    "as_ranked",
    "best_unseen",
    "fit_ranker",
    "fit_recommender",
    "interactions",
    "item_weights",
    "latest_tenth",
    "reasons_for",
    "recent_counts",
    "training_lists",
]
