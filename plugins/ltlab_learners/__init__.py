"""Learners that fit a regression to each group's derived variables."""

from ltlab.plugin import Learner, hookimpl
from ltlab_learners.bagging import Bagging
from ltlab_learners.baseline import Baseline
from ltlab_learners.boosting import LightGbm
from ltlab_learners.knn import NearestNeighbours
from ltlab_learners.linear import Linear
from ltlab_learners.lwl import LocallyWeighted
from ltlab_learners.m5p import ModelTree
from ltlab_learners.rbf import RadialBasis
from ltlab_learners.simple import SimpleLinear, Stump, ZeroR
from ltlab_learners.svm import SupportVectors


@hookimpl
def register_learners() -> list[type[Learner]]:
    return [
        Linear,
        LightGbm,
        Baseline,
        ZeroR,
        SimpleLinear,
        Stump,
        NearestNeighbours,
        LocallyWeighted,
        SupportVectors,
        RadialBasis,
        Bagging,
        ModelTree,
    ]
