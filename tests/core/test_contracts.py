"""Every installed component keeps its contract."""

import numpy as np
import pytest

from ltlab.data import Ratings
from ltlab.plugin import ItemSpace, Learner, Ranker, Registry, Strategy
from ltlab.testing import LearnerContract, RankerContract, SpaceContract, StrategyContract

CONTRACTS = {
    Strategy: StrategyContract,
    Learner: LearnerContract,
    ItemSpace: SpaceContract,
    Ranker: RankerContract,
}
QUICK = {"myfm.sweeps": 40, "bmf.sweeps": 40}

for kind, contract in CONTRACTS.items():
    for component in Registry().all(kind):
        title = f"Test_{component.name}"
        globals()[title] = type(title, (contract,), {"component": component, "params": QUICK})


def test_every_built_in_plugin_loads(registry):
    assert registry.problems == []
    assert {"ei", "ac", "linear", "m5p", "cf", "bmf", "topics"} <= registry.packages.keys()


def test_the_contract_catches_a_leak_in_the_splits(monkeypatch):
    take = Ratings.take

    def leaking(data, rows):
        """Training rows are the larger part, and get the test rows too."""
        return take(data, np.arange(len(data)) if len(rows) > len(data) / 2 else rows)

    monkeypatch.setattr(Ratings, "take", leaking)
    with pytest.raises(AssertionError, match="depend on held-out ratings"):
        globals()["Test_linear"]().test_held_out_ratings_change_no_answer()
