"""Each kind of new plugin passes its own tests, and its README's command can be planned."""

import shlex
import sys

import pytest

import ltlab
from ltlab.plugin import Registry


@pytest.mark.parametrize("kind", ["strategy", "space", "learner", "ranker"])
def test_a_new_plugin(kind, cli, tmp_path, monkeypatch):
    name, folder = f"my-{kind}", tmp_path / "plugin"
    assert cli("plugins", "new", name, "--kind", kind, "--output", folder, "--json").code == 0
    (about := folder / "src" / "mine-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[ltlab]\nmine = ltlab_my_{kind}_plugin\n")
    monkeypatch.syspath_prepend(folder / "src")
    assert Registry().find(ltlab.plugin.Component, name).kind == kind

    exec((folder / "tests" / f"test_my_{kind}.py").read_text(), tests := {})
    checks = [one for key, one in tests.items() if key.startswith("test_")]
    contract = tests["TestContract"]()
    for check in checks + [getattr(contract, key) for key in dir(contract) if key[:5] == "test_"]:
        check()

    planned = []

    def stop(name, draft, *_):
        planned.append(draft.plan.planned[0])
        raise ltlab.LtlabError("Planned.")

    monkeypatch.setattr("ltlab.api.running.start_study", stop)
    command = shlex.split((folder / "README.md").read_text().splitlines()[-1])
    assert "Planned." in cli(*command[1:], "--store", tmp_path / "store").err
    assert name in (planned[0].strategy, planned[0].learner, *planned[0].params.values())
    del sys.modules[f"ltlab_my_{kind}_plugin"]


def test_an_unknown_kind_writes_nothing(tmp_path):
    with pytest.raises(ltlab.LtlabError, match="Unknown kind 'model'"):
        ltlab.new_plugin("mine", tmp_path / "plugin", kind="model")
    assert not (tmp_path / "plugin").exists()
