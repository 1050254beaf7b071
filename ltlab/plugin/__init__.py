"""Everything a plugin needs. Plugins import from here and nowhere else in ltlab."""

from ltlab.arrays import Bools, Floats, Hashes, Ints, ranges, starts_of
from ltlab.errors import LtlabError
from ltlab.hashing import derive_seed, mix
from ltlab.machine import one_thread
from ltlab.plugin.adapter import RegressorLearner
from ltlab.plugin.biases import BiasModel
from ltlab.plugin.components import Component, ItemSpace, Learner, Model, Role, Strategy
from ltlab.plugin.fold import Fold, Pairs
from ltlab.plugin.grouping import NO_GROUP, Grouping
from ltlab.plugin.kernels import Index, kernel
from ltlab.plugin.params import Choice, Profile, Range, Several, param
from ltlab.plugin.pipeline import Pipeline, Predictions, fit_predict, group_items
from ltlab.plugin.registry import Registry, hookimpl
from ltlab.plugin.variables import Features, Variables, standardise

__all__ = [
    "NO_GROUP",
    "BiasModel",
    "Bools",
    "Choice",
    "Component",
    "Features",
    "Floats",
    "Fold",
    "Grouping",
    "Hashes",
    "Index",
    "Ints",
    "ItemSpace",
    "Learner",
    "LtlabError",
    "Model",
    "Pairs",
    "Pipeline",
    "Predictions",
    "Profile",
    "Range",
    "Registry",
    "RegressorLearner",
    "Role",
    "Several",
    "Strategy",
    "Variables",
    "derive_seed",
    "fit_predict",
    "group_items",
    "hookimpl",
    "kernel",
    "mix",
    "one_thread",
    "param",
    "ranges",
    "standardise",
    "starts_of",
]
