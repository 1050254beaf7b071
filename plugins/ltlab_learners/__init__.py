"""Learners that fit a regression to each group's derived variables."""

from ltlab.plugin import Learner, hookimpl
from ltlab_learners.baseline import Baseline
from ltlab_learners.boosting import LightGbm
from ltlab_learners.linear import Linear


@hookimpl
def register_learners() -> list[type[Learner]]:
    return [Linear, LightGbm, Baseline]
