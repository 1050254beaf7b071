"""Everything a plugin needs. Plugins import from here and nowhere else in ltlab."""

from ltlab.arrays import Bools, Floats, Hashes, Ints, ranges, starts_of
from ltlab.contract import vectors
from ltlab.contract.adapter import RegressorLearner
from ltlab.contract.biases import BiasModel
from ltlab.contract.component import Component, Role
from ltlab.contract.fold import Components, Fold
from ltlab.contract.grouping import NO_GROUP, Grouping, Strategy
from ltlab.contract.kernels import Index, kernel
from ltlab.contract.learner import Learner, Model
from ltlab.contract.params import Choice, Profile, Range, Several, param
from ltlab.contract.products import dense_product, largest_products, leading_directions
from ltlab.contract.ranker import Advice, Ranker, Scorer
from ltlab.contract.rows import Pairs
from ltlab.contract.space import ItemSpace
from ltlab.contract.state import NoState, State, Stateful, state_of
from ltlab.contract.variables import Features, Variables, standardise
from ltlab.engine.lists import (
    Histories,
    best_unseen,
    fit_ranker,
    interactions,
    item_weights,
    latest_tenth,
    recent_counts,
)
from ltlab.engine.pipeline import FoldSummary, Pipeline, Predictions, fit_predict, group_items
from ltlab.engine.registry import Registry, hookimpl
from ltlab.errors import LtlabError
from ltlab.hashing import derive_seed, mix
from ltlab.machine import one_thread

__all__ = [
    "NO_GROUP",
    "Advice",
    "BiasModel",
    "Bools",
    "Choice",
    "Component",
    "Components",
    "Features",
    "Floats",
    "Fold",
    "FoldSummary",
    "Grouping",
    "Hashes",
    "Histories",
    "Index",
    "Ints",
    "ItemSpace",
    "Learner",
    "LtlabError",
    "Model",
    "NoState",
    "Pairs",
    "Pipeline",
    "Predictions",
    "Profile",
    "Range",
    "Ranker",
    "Registry",
    "RegressorLearner",
    "Role",
    "Scorer",
    "Several",
    "State",
    "Stateful",
    "Strategy",
    "Variables",
    "best_unseen",
    "dense_product",
    "derive_seed",
    "fit_predict",
    "fit_ranker",
    "group_items",
    "hookimpl",
    "interactions",
    "item_weights",
    "kernel",
    "largest_products",
    "latest_tenth",
    "leading_directions",
    "mix",
    "one_thread",
    "param",
    "ranges",
    "recent_counts",
    "standardise",
    "starts_of",
    "state_of",
    "vectors",
]
