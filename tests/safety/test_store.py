"""A store that was damaged, littered, left by a killed process, or made read-only."""

import shutil
import subprocess
import sys

import pytest

import ltlab
from ltlab.store import Store
from study.checks import assert_logs_agree, client_of

HARMS = {
    "cut": lambda file: file.write_bytes(file.read_bytes()[:40]),
    "lost": lambda file: file.unlink(),
    "binary": lambda file: file.write_bytes(b"\xff\x00" * 99),
    "list": lambda file: file.write_text("[]"),
    "no format": lambda file: file.write_text("{}"),
    "no fields": lambda file: file.write_text('{"format": 2}'),
}


@pytest.mark.parametrize("harm", HARMS)
def test_any_damaged_file_is_named_and_hides_no_other_study(own_store, cli, harm):
    folder = Store(own_store).folder_of("Other one") / "round-1"
    for name in ("setup.json", "state.json", "plan.json", "trials/00000.json"):
        whole = (file := folder / name).read_bytes()
        HARMS[harm](file)
        listed = cli("study", "list", "--store", own_store, "--json").json["studies"]
        assert (
            len(listed) == 2 and listed[-1 if name == "setup.json" else 0]["status"] == "finished"
        )
        assert cli("study", "list", "--store", own_store).code == 0
        for command in ("show", "resume"):
            result = cli("study", command, "Other one", "--store", own_store)
            if command == "resume" or result.code:
                assert result.code == 2 and "is damaged" in result.err, (name, command)
        file.write_bytes(whole)


@pytest.mark.filterwarnings("ignore::ltlab.LtlabWarning")
def test_a_study_that_lost_even_its_name_can_be_deleted(own_store, cli):
    folder = Store(own_store).folder_of("Other one")
    for file in folder.rglob("*.json"):
        file.write_text("")
    damaged = ltlab.list_studies(own_store).iloc[0]
    assert damaged["status"] == "damaged"
    assert cli("study", "delete", damaged["name"], "--store", own_store, "--yes").code == 0
    assert not folder.exists() and not (own_store / "artifacts" / folder.name).exists()
    assert client_of(own_store).get_experiment_by_name("Other one") is None
    assert b"Other one" not in (own_store / "optuna.db").read_bytes()
    assert_logs_agree(ltlab.open_study("shop", own_store))


def test_stray_files_and_a_lost_marker_change_nothing(own_store):
    study = ltlab.open_study("shop", own_store)
    before, folder = study.summary(), study.record.study_folder
    shutil.copytree(folder, folder.with_name(f"{folder.name} copy"))
    shutil.copytree(folder / "round-1", folder / "round-1.bak")
    strays = ["round-notes.txt", ".DS_Store", "round-2/trials/00000 (1).json", "../Thumbs.db"]
    for name in strays:
        (folder / name).touch()
    (own_store / "ltlab.json").write_text("{")
    assert ltlab.open_study("shop", own_store).summary() == before
    assert list(ltlab.list_studies(own_store)["name"]).count("shop") == 1
    assert all((folder / name).exists() for name in strays)


def test_leftovers_are_cleared_unless_their_study_is_running(own_store):
    store = Store(own_store)
    shop, new = store.folder_of("shop"), store.folder_of("new")
    leftovers = [
        new / ".draft-round-1",
        shop / ".deleted-round-3",
        shop / "round-2" / ".draft-model",
        new.with_name(f".deleted-{new.name}"),
        own_store / ".ltlab-draft-x" / "work",
    ]
    for folder in leftovers:
        folder.mkdir(parents=True)
        (folder / "ratings.parquet").touch()
    with store.claim("new"):
        Store(own_store)
        assert [folder.exists() for folder in leftovers] == [True, False, False, True, False]
    Store(own_store)
    assert not any(folder.exists() for folder in leftovers)


READER = """
import os, sys
import ltlab
store, out = sys.argv[1:]
assert not os.access(store, os.W_OK)
assert list(ltlab.list_studies(store)["status"]) == ["finished"] * 2
study = ltlab.open_study("shop", store)
assert study.summary()["best"] and study.report(f"{out}/shop.html").exists()
assert study.model().explain("u1", "i1").prediction
assert os.listdir(study.export(f"{out}/model"))
try:
    study.resume(trials=9)
except ltlab.LtlabError as error:
    print(error)
"""


def test_a_read_only_store_can_be_listed_shown_reported_and_used(own_store, tmp_path, bound):
    for path in [own_store, *own_store.rglob("*")]:
        path.chmod(0o555)
    done = subprocess.run(
        [*bound, sys.executable, "-c", READER, own_store, tmp_path], capture_output=True, text=True
    )
    assert "is read-only" in done.stdout, done.stderr
