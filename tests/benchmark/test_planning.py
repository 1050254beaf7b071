"""Which studies a benchmark is made of, and what it refuses before it runs any."""

import sys

import pytest

import ltlab
from ltlab.benchmark.runs import plan_runs
from ltlab.benchmark.settings import configure_benchmark
from ltlab.plugin import Grouping, Registry, Strategy


@pytest.fixture
def plan(small, registry):
    def runs(file=None, registry=registry, **settings):
        usual = {} if file else {"data": small, "seeds": 1}
        return plan_runs("b", configure_benchmark(file, usual | settings), registry)

    return runs


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["ei", "tc", "ct", "ac"]),
        ({"learner": "linear,cf"}, ["linear", "cf"]),
        ({"strategy": "ct,ac", "learner": "cf,baseline"}, ["ct+cf", "ac+cf", "baseline"]),
        ({"method": ["cf + ct", "Mine: ac ac.alpha=5"]}, ["cf + ct", "Mine"]),
    ],
)
def test_methods(plan, settings, expected):
    assert [run.method for run in plan(**settings)] == expected


def test_a_shared_setting_goes_to_the_methods_that_have_it(plan):
    runs = plan(method=["ct", "ac", "ct ct.alpha=9"], set={"ct.alpha": "5"})
    assert [run.config.set for run in runs] == [{"ct.alpha": 5}, {}, {"ct.alpha": 9}]


def test_a_study_file_gives_each_data_set_its_own_settings(plan, small_frame, tmp_path):
    for seed, folder in enumerate("ab"):
        (tmp_path / folder).mkdir()
        small_frame.sample(900, random_state=seed).to_csv(tmp_path / folder / "r.csv", index=False)
    (file := tmp_path / "b.toml").write_text(
        'seeds = 2\nseed = 7\nstrategy = "ct"\n'
        '[[data]]\ndata = "a/r.csv"\n[[data]]\ndata = "b/r.csv"\nsplit = "kfold"\n'
    )
    assert [(run.data, run.seed, run.config.split) for run in plan(file)] == [
        ("a/r.csv", 7, None),
        ("a/r.csv", 8, None),
        ("b/r.csv", 7, "kfold"),
        ("b/r.csv", 8, "kfold"),
    ]


def test_other_data_or_settings_make_another_study_and_another_budget_does_not(plan, small_frame):
    def study(**settings):
        return plan(strategy="ct", **settings)[0].study

    assert study() == study(trials=7)
    others = [{}, {"folds": 3}, {"set": {"ct.alpha": 5}}, {"data": small_frame[1:]}]
    assert len({study(**settings) for settings in others}) == len(others)


def test_edited_code_makes_another_study(plan, tmp_path, monkeypatch):
    class Mine(Strategy):
        name = "mine"

        def group(self, fold):
            return Grouping.from_labels(fold.popularity // 2)

    def study(*components):
        return plan(strategy="mine", registry=Registry(components))[0].study

    before = study(Mine)
    assert study(Mine) == before
    Mine.group = lambda self, fold: Grouping.from_labels(fold.popularity // 3)
    assert study(Mine) != before

    (source,) = ltlab.new_plugin("mine", tmp_path / "mine").glob("src/*/*.py")
    (about := source.parents[1] / "mine-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[ltlab]\nmine = {source.parent.name}\n")
    monkeypatch.syspath_prepend(source.parents[1])
    before = study()
    assert study() == before
    source.write_text(source.read_text().replace("lower", "higher"))
    assert study() != before
    del sys.modules[source.parent.name]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategy": "ct,nope"}, "Unknown strategy 'nope'"),
        ({"method": ["ct+ac"]}, "more than one strategy"),
        ({"method": ["ct", "ct"]}, "Two methods are called 'ct'"),
        ({"method": ["ct ac.alpha=5"]}, "would have no effect"),
        ({"strategy": "ei,ct", "set": {"ac.alpha": 5}}, "no method uses 'ac'"),
        ({"data": ["demo", "demo"]}, "given twice"),
        ({"data": {"one": "demo", "two": "demo"}}, "the same data set"),
        ({"data": ["demo", "other.csv"], "test": "test.csv"}, "belongs to one data set"),
        ({"holdout": 0}, "cannot be 0"),
        ({"seeds": 0}, "seeds = 0"),
        ({"closing": "bmf"}, "does not take `closing`"),
    ],
)
def test_mistakes_store_nothing(settings, message, small, tmp_path):
    with pytest.raises(ltlab.LtlabError, match=message):
        ltlab.run_benchmark("b", store=tmp_path, **{"data": small} | settings)
    assert ltlab.list_studies(tmp_path).empty
