"""The grouping strategies of the two papers, and those built from them."""

from ltlab.plugin import ItemSpace, Strategy, hookimpl
from ltlab_grouping.adaptive import AdaptiveClustering
from ltlab_grouping.bands import Bands
from ltlab_grouping.cosine import Content, SharedUsers
from ltlab_grouping.latent import FactorTail, TopicTail
from ltlab_grouping.space import VariableSpace
from ltlab_grouping.strategies import ClusteredTail, EachItem, TotalClustering


@hookimpl
def register_item_spaces() -> list[type[ItemSpace]]:
    return [VariableSpace, SharedUsers, Content]


@hookimpl
def register_strategies() -> list[type[Strategy]]:
    return [
        EachItem,
        TotalClustering,
        ClusteredTail,
        AdaptiveClustering,
        FactorTail,
        TopicTail,
        Bands,
    ]
