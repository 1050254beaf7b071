"""The clustered tail in the latent item spaces, ready-made."""

from typing import Any

from ltlab.plugin import ItemSpace, Profile, param
from ltlab_grouping.strategies import ClusteredTail, several_clusters


class FactorTail(ClusteredTail):
    """The head alone, and the tail clustered by matrix factors."""

    name = "mf"
    role = None
    searched_by_default = False

    space: ItemSpace = param("factors", "The item space to cluster in", when=several_clusters)

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        # One cluster is the same in every space.
        return [tried for tried in super().first_tries(profile) if several_clusters(tried)]


class TopicTail(FactorTail):
    """The head alone, and the tail clustered by LDA topics."""

    name = "lda"

    space: ItemSpace = param("topics", "The item space to cluster in", when=several_clusters)
