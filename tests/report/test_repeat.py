"""The report's own instructions repeat its study, in another folder."""

import json
import shlex
import shutil

import pytest
from bs4 import BeautifulSoup

import ltlab
from ltlab.report import Report
from ltlab.report.paths import without_folders
from ltlab.settings.study import PATHS, StudyConfig, configure
from ltlab.store.record import as_json

UNUSUAL = {
    "task": "ranking",
    "objective": "recall",
    "split": "time",
    "folds": 4,
    "holdout": 0,
    "seed": 7,
    "tail": 3,
    "top_n": 4,
    "liked": 3.5,
    "seen": "keep",
    "search_users": 50,
    "columns": 'kunde,"x",note',
    "zeros": "drop",
    "repeats": "mean",
    "min_item_ratings": 0,
    "min_user_ratings": 2,
    "scale": (0.5, 5),
    "encoding": "cp1251",
    "dates": "day-first",
    "sheet": "Tab\\ 1 ☃",
    "not_rated": "-1,99",
    "attributes": "title",
    "anonymous": "0",
    "ids": "exact",
    "data": "/private/a b/ratings.csv",
    "test": "/private/later/ratings.csv",
    "users": "/private/users.csv",
    "items": "/private/items.csv",
    "strategy": ["ct"],
    "learner": ["ease"],
    "closing": [],
    "trials": 9,
    "sampler": "grid",
    "batch": 2,
    "rule": "tail",
    "set": {"ct.clusters": 1, "lists.times": False},
    "search": {"ct.alpha": {"low": 2, "high": 9}},
    "grid": [{"strategy": "ei"}, {"ct.alpha": [1, 2]}],
}


def listings(study):
    page = BeautifulSoup(Report(study.record).page(), "html.parser")
    return [listing.text for listing in page.select("section pre")], page


def test_every_setting_makes_the_round_trip(copied, tmp_path):
    assert UNUSUAL.keys() >= StudyConfig.model_fields.keys() - {"report", "benchmark"}
    setup = json.loads((path := copied.folder / "setup.json").read_text())
    path.write_text(json.dumps(setup | {"config": as_json(StudyConfig(**UNUSUAL))}))
    for trial in (copied.folder / "trials").iterdir():
        trial.unlink()
    copied.update_state(outcome=None)
    (settings, *_), page = listings(ltlab.open_study(setup["name"], copied.home.root))
    (tmp_path / "study.toml").write_text(settings, encoding="utf-8")
    again, given = as_json(configure(tmp_path / "study.toml", {})), as_json(StudyConfig(**UNUSUAL))
    assert len({again.pop(key) for key in PATHS}) == len(PATHS)
    assert again == {key: value for key, value in given.items() if key not in PATHS}
    assert "/private" not in page.text


def test_its_commands_give_the_same_trials(quick_study, small_file, cli, tmp_path, monkeypatch):
    flags = {"learner": None, "closing": "", "trials": 6, "min_item_ratings": 2}
    study = quick_study(data=str(small_file), **flags).resume(trials=7, jobs=1)
    study.update(str(small_file), trials=3, jobs=1)
    (settings, describe, commands), page = listings(study)
    assert str(small_file.parent) not in str(page)
    moved = [row.td.text for row in page.select("#table-moved tbody tr")]
    assert moved == [change["parameter"] for change in study.summary()["moved"]] != []

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LTLAB_STORE", str(study.store.root))
    shutil.copy(small_file, tmp_path)
    (tmp_path / "study.toml").write_text(settings)
    assert cli(*shlex.split(describe)[1:]).json["fingerprint"] in page.text
    for command in commands.splitlines():
        assert cli(*shlex.split(command)[1:], "--jobs", 1).code == 0
    for round in (1, 2):
        ours, again = (ltlab.open_study(study.name + end, round=round) for end in ("", "-again"))
        assert again.trials[["label", "score"]].equals(ours.trials[["label", "score"]])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("No such file: '/home/ann/x.npy'", "No such file: 'x.npy'"),
        (r"Read C:\Users\ann\r.csv, 1/2 of it", "Read r.csv, 1/2 of it"),
        ("ml/u.data and/or 31/01/2024", "ml/u.data and/or 31/01/2024"),
    ],
)
def test_folders_are_left_out_of_messages(finished_study, text, shown):
    assert without_folders(text, finished_study.record) == shown
