"""Every strategy gets a spread of settings, and a comparison says how many each had."""

from collections import Counter

import numpy as np

from ltlab.plugin import Choice, Grouping, Range, Several, Strategy, param
from ltlab.search.spread import spread


class Newcomer(Strategy):
    name = "newcomer"
    alpha: int = param(30, "Items with more ratings stand alone", search=Range(1, 256, log=True))

    def group(self, fold):
        head = fold.popularity > self.alpha
        return Grouping.from_labels(np.where(head, np.arange(fold.n_items), fold.n_items), head)


def test_a_newcomer_is_tried_across_its_range_before_any_sampling(quick_study, cli, store):
    study = quick_study(strategy="ei,tc,ct,ac,newcomer", trials=16, components=[Newcomer])
    trials = study.trials
    planned = trials[trials["origin"] == "planned"]
    assert planned["newcomer.alpha"].dropna().tolist() == [30, 64, 16]
    assert {Counter(planned["strategy"])[name] for name in ("tc", "ct", "ac")} == {3}

    tried = Counter(trials[trials["learner"] == "linear"]["strategy"])
    for row in study.compare().itertuples():
        trial = study.trial(row.trial)
        assert row.trials == (tried[trial.strategy] if trial.learner == "linear" else 1)
    assert "ltlab benchmark" in cli("study", "compare", study.name, "--store", store).out


def test_the_spread_keeps_own_tries_and_repeats_none():
    space = {"a": Range(0.0, 1.0), "b": Several(Range(0, 8), 2), "c": Choice(("x", "y"))}
    assert spread([{}], {"a": 0.1, "b": (1, 2), "c": "x"}, space) == [
        {},
        {"a": 0.75, "b": (2, 4)},
        {"a": 0.5, "b": (1, 2)},
    ]
    assert spread([{}], {"a": 0.75}, space) == [{}, {"a": 0.5}, {"a": 0.25}]
    assert spread([{}], {"c": "x"}, space) == [{}, {"c": "y"}]
    assert spread([{}], {"d": 1}, space) == [{}]
    own = [{"a": value} for value in (0.1, 0.2, 0.3, 0.4)]
    assert spread(own, {"a": 0.1}, space) == own
