"""Outputs are whole, and replace only their own kind."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest

from ltlab import LtlabError
from ltlab.outputs import MODEL, PREDICTIONS, REPORT, REPORT_FILES, SIMILAR_ITEMS, Output

SCORED = pd.DataFrame({"user": ["007"], "item": ["é"], "prediction": [3.5]})


def contents(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    }


def write(path, kind, files):
    with Output(path, kind).writing() as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.parquet", "a.csv.gz", "a"])
def test_a_table_replaces_its_own_kind_and_no_other(tmp_path, name):
    path = tmp_path / name
    Output(path, PREDICTIONS).write_table(SCORED)
    first = path.read_bytes()
    path.chmod(0o600)
    Output(path, PREDICTIONS).write_table(SCORED.assign(prediction=1.0))
    assert path.read_bytes() != first and path.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [path]
    for kind in (REPORT, SIMILAR_ITEMS, MODEL, REPORT_FILES):
        with pytest.raises(LtlabError, match=name):
            Output(path, kind)


@pytest.mark.parametrize("kind", [PREDICTIONS, REPORT])
@pytest.mark.parametrize("text", [b"user,item,rating\n1,2,3\n", b"<html>mine", b"\xff\x00\xfe"])
def test_a_users_file_is_kept_even_if_it_appears_during_the_work(tmp_path, kind, text):
    output = Output(path := tmp_path / "mine", kind)
    path.write_bytes(text)
    with pytest.raises(LtlabError, match="already exists"):
        output.write_table(SCORED)
    assert contents(tmp_path) == {"mine": text}


def test_an_input_is_kept_under_any_name_even_if_it_is_of_the_same_kind(tmp_path):
    (shop := tmp_path / "shop").mkdir()
    SCORED.to_csv(source := shop / "ratings.csv", index=False)
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("soft.csv", "hard.csv", "shop/../shop/ratings.csv"):
        for given in (source, shop):
            with pytest.raises(LtlabError, match="input"):
                Output(tmp_path / name, PREDICTIONS, [None, SCORED, "demo", given])
    Output(shop / "scored.csv", PREDICTIONS, [shop])
    source.rename(shop / "sales.csv")  # Now a second table would make the folder unreadable.
    with pytest.raises(LtlabError, match="input"):
        Output(shop / "scored.csv", PREDICTIONS, [shop])


def test_a_failed_write_leaves_the_earlier_output(tmp_path):
    Output(path := tmp_path / "a.csv", PREDICTIONS).write_table(SCORED)
    before = contents(tmp_path)
    with pytest.raises(LtlabError, match="No space"), Output(path, PREDICTIONS).writing() as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert contents(tmp_path) == before


def test_what_a_killed_writer_left_is_cleared_and_a_live_writers_is_not(tmp_path):
    killed = (
        "import os, sys; from ltlab.outputs import *\n"
        "with Output(sys.argv[1], MODEL).writing() as draft:\n"
        "    (draft / 'ratings.parquet').touch(); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", killed, tmp_path / "model"])
    assert list(tmp_path.rglob("ratings.parquet"))
    with Output(tmp_path / "live.html", REPORT).writing() as draft:
        draft.write_text("page")
        Output(tmp_path / "a.csv", PREDICTIONS).write_table(SCORED)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.csv", "live.html"]


def test_a_shared_folder_keeps_the_users_files_and_edits(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, REPORT_FILES, {"study.toml": "1", "tables/old.csv": "1"})
    write(tmp_path, REPORT_FILES, {"study.toml": "2", "tables/new.csv": "2"})
    assert {name for name in contents(tmp_path) if name[0] != "."} == {
        *("notes.txt", "study.toml", "tables/new.csv")
    }
    (tmp_path / "study.toml").write_text("edited")
    before = contents(tmp_path)
    with pytest.raises(LtlabError, match=r"study\.toml"):
        write(tmp_path, REPORT_FILES, {"study.toml": "3", "tables/new.csv": "3"})
    assert contents(tmp_path) == before


def test_a_model_replaces_only_a_model(tmp_path):
    write(folder := tmp_path / "new" / "model", MODEL, {"MLmodel": "1", "old": "1"})
    write(folder, MODEL, {"MLmodel": "2"})
    assert (folder / "MLmodel").read_text() == "2" and not (folder / "old").exists()
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(LtlabError, match=r"notes\.txt"):
        Output(folder, MODEL)


def test_commands_keep_their_inputs_and_work_twice(cli, quick_study, small_file, tmp_path):
    (shop := tmp_path / "shop").mkdir()
    source = shutil.copy(small_file, shop)
    study = quick_study(data=str(shop), trials=2, strategy="ei")
    report = ["study", "report", study.name, "--store", study.store.root]
    evaluate = ["evaluate", "--data", shop, "--folds", 2, "--jobs", 1, "--predictions"]
    for command in ([*report, "--output"], evaluate):
        assert cli(*command, source).code == 2
        assert [cli(*command, tmp_path / command[0]).code for _ in range(2)] == [0, 0]
    assert contents(shop) == {"ratings.csv": small_file.read_bytes()}


def test_an_output_that_the_user_has_added_to_is_theirs(finished_study, tmp_path):
    table = tmp_path / "joined.csv"
    table.write_text("user,item,prediction,fallback,comment\na,b,3,False,mine\n")
    with pytest.raises(LtlabError, match="already exists"):
        Output(table, PREDICTIONS)
    page = finished_study.report(tmp_path / "report.html")
    ours = page.read_text("utf-8")
    assert finished_study.report(page) == page
    for edited in (ours + "<p>mine</p>", ours.replace("<h1>", "<p>mine</p><h1>")):
        page.write_text(edited, "utf-8")
        with pytest.raises(LtlabError, match="already exists"):
            finished_study.report(page)
        assert page.read_text("utf-8") == edited
