import sys

import numpy as np
import pytest

import ltlab
from ltlab import LtlabError
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Grouping, Registry, Strategy

RIVAL = """
from ltlab.plugin import Strategy, hookimpl

class Rival(Strategy):
    name = "ac"

@hookimpl
def register_strategies():
    return [Rival]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a package with an ltlab entry point on the path."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(package, source):
        (tmp_path / f"{package}.py").write_text(source)
        (info := tmp_path / f"{package}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[ltlab]\n{package} = {package}\n")
        monkeypatch.delitem(sys.modules, package, raising=False)

    return write


def test_a_broken_plugin_is_named_and_breaks_no_other(install, small):
    install("broken", "import no_such_library")
    (problem,) = Registry().problems
    assert "'broken'" in problem and "no_such_library" in problem
    assert ltlab.evaluate(small, "ei", "linear", folds=2).metrics["rmse"] < 2


def test_a_name_clash_names_both_packages(install):
    install("rival", RIVAL)
    with pytest.raises(LtlabError, match="'ltlab' and 'rival' both define 'ac'"):
        Registry().create(Strategy, "ac")


def test_an_invalid_grouping_names_its_strategy(small):
    class Short(Strategy):
        name = "short"

        def group(self, fold):
            return Grouping.from_labels(np.zeros(3, int))

    with pytest.raises(LtlabError, match="'short' returned an invalid grouping"):
        ltlab.evaluate(small, "short", components=[Short])


def test_candidates_that_differ_in_what_is_ignored_are_one(registry):
    def key(strategy, learner, **settings):
        params = {name.replace("_", "."): value for name, value in settings.items()}
        return Candidate.resolve(registry, strategy, learner, params).key(registry)

    assert key("ei", "baseline") == key("ac", "baseline", features_recipe="paper")
    assert key("ei", "cf", cf_scope="catalogue") == key("ct", "cf", cf_scope="catalogue")
    assert key("ct", "cf", ct_clusters=1) == key("ct", "cf", ct_clusters=1, ct_method="kmeans")
    assert key("ei", "cf") != key("ct", "cf")
    assert key("ei", "linear") != key("ei", "linear", features_set=2)


def test_counts_of_ratings_grow_for_a_refit(registry):
    candidate = Candidate.resolve(registry, "ct", "cf", {"ct.alpha": 100, "cf.tiers": True})
    strategy, learner, _ = candidate.build(registry, growth=1.25)
    assert (strategy.alpha, strategy.clusters) == (125, 10)
    assert (learner.bounds, learner.counts) == ((250, 500, 750), (100, 75, 50, 25))


def test_a_candidate_too_large_for_memory_is_refused_with_an_estimate(small, monkeypatch):
    monkeypatch.setenv("LTLAB_MEMORY_GB", "0.001")
    with pytest.raises(LtlabError, match=r"'ac' needs about 0\.002\d* GB"):
        ltlab.evaluate(small, "ac", "linear", {"ac.alpha": 2_000})
