"""Contract tests for plugin authors. Subclass one in a test file, and set `component`."""

from ltlab.testing.groupings import SpaceContract, StrategyContract
from ltlab.testing.learners import LearnerContract
from ltlab.testing.rankers import RankerContract

__all__ = ["LearnerContract", "RankerContract", "SpaceContract", "StrategyContract"]
