"""Every installed component keeps its contract."""

import numpy as np
import pytest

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
    def leaking(data, rows):
        """Training rows are the larger part, and get the test rows too."""
        return data.take(np.flatnonzero(rows | (rows.mean() > 0.5)))

    monkeypatch.setattr("ltlab.splits.splits.take", leaking)
    with pytest.raises(AssertionError, match="depend on held-out ratings"):
        globals()["Test_linear"]().test_held_out_ratings_change_no_answer()
