"""Item-based collaborative filtering."""

from ltlab.plugin import Learner, hookimpl
from ltlab_cf.learner import ItemFilter


@hookimpl
def register_learners() -> list[type[Learner]]:
    return [ItemFilter]
