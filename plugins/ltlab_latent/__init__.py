"""Latent item spaces, Bayesian matrix factorisation and hybrids."""

from ltlab.plugin import ItemSpace, Learner, hookimpl
from ltlab_latent.bmf import BayesianFactors
from ltlab_latent.hybrid import Hybrid
from ltlab_latent.spaces import AttributeSpace, FactorSpace, TopicSpace


@hookimpl
def register_item_spaces() -> list[type[ItemSpace]]:
    return [FactorSpace, TopicSpace, AttributeSpace]


@hookimpl
def register_learners() -> list[type[Learner]]:
    return [BayesianFactors, Hybrid]
