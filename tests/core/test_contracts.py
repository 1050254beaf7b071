"""Every installed component keeps the contract, and the contract catches what it should."""

from itertools import count

import numpy as np
import pytest

from ltlab.plugin import Grouping, ItemSpace, Learner, Registry, Strategy
from ltlab.splits.subsets import take
from ltlab.testing import LearnerContract, SpaceContract, StrategyContract

CONTRACTS = {Strategy: StrategyContract, Learner: LearnerContract, ItemSpace: SpaceContract}

for kind, contract in CONTRACTS.items():
    for component in Registry().all(kind):
        title = f"Test_{component.name}"
        globals()[title] = type(title, (contract,), {"component": component})


def contract_of(component):
    return type("Contract", (StrategyContract,), {"component": component})()


def test_every_built_in_plugin_loads(registry):
    assert registry.problems == []
    assert {"ei", "ac", "linear", "m5p", "cf", "bmf", "topics"} <= registry.packages.keys()


def test_the_contract_catches_a_leak(registry, monkeypatch):
    def leaking(data, rows):
        """Training rows are the larger part, and get the test rows too."""
        return take(data, rows | (rows.mean() > 0.5))

    monkeypatch.setattr("ltlab.splits.splits.take", leaking)
    with pytest.raises(AssertionError, match="depend on the ratings that they predict"):
        contract_of(registry.find(Strategy, "ei")).test_held_out_ratings_change_no_prediction()


def test_the_contract_catches_unseeded_randomness():
    calls = count()

    class Restless(Strategy):
        name = "restless"

        def group(self, fold):
            return Grouping.from_labels(
                np.random.default_rng(next(calls)).integers(3, size=fold.n_items)
            )

    with pytest.raises(AssertionError):
        contract_of(Restless).test_the_same_seed_gives_the_same_predictions()
