"""Contract tests for plugin authors. Subclass one in a test file, and set `component`."""

from ltlab.testing.contracts import LearnerContract, SpaceContract, StrategyContract

__all__ = ["LearnerContract", "SpaceContract", "StrategyContract"]
