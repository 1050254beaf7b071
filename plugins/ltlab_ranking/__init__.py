"""Rankers: popularity, sparse neighbourhoods, EASE, matrix factors and a blend of them."""

from ltlab.plugin import Ranker, hookimpl
from ltlab_ranking.blend import Blend
from ltlab_ranking.ease import Ease
from ltlab_ranking.factors import ImplicitAls, TruncatedSvd
from ltlab_ranking.neighbours import ItemNeighbours, RandomWalk
from ltlab_ranking.popular import Popular


@hookimpl
def register_rankers() -> list[type[Ranker]]:
    return [Popular, ItemNeighbours, RandomWalk, Ease, ImplicitAls, TruncatedSvd, Blend]
