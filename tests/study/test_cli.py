import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

TRIAL_KEYS = {"number", "strategy", "learner", "params", "score", "run_id"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "missing.csv"], "missing.csv"),
        (["--strategy", "ctt"], "Did you mean 'ct'?"),
        (["--learner", "linaer"], "Did you mean 'linear'?"),
        (["--set", "ct.alhpa=3"], "Did you mean 'ct.alpha'?"),
        (["--set", "alpha=3"], "ct.alpha or ac.alpha"),
        (["--set", "ct.alpha=-3"], "greater than or equal to 0"),
        (["--set", "ct.alpha"], "KEY=VALUE"),
        (["--set", "ct.space=nowhere"], "Unknown space 'nowhere'"),
        (["--strategy", "ei", "--set", "ct.alpha=3"], "'ct' is not in use"),
        (["--set", "cf.counts=1,2"], "one more number"),
        (["--search", "ct.alpha=9..3"], "low ≤ high"),
        (["--folds", "1"], "folds = 1"),
        (["--holdout", "0.9"], "holdout = 0.9"),
        (["--jobs", "0"], "--jobs"),
        (["--config", "missing.toml"], "missing.toml"),
    ],
)
def test_a_mistake_gets_one_message_before_anything_is_stored(cli, tmp_path, arguments, message):
    result = cli("study", "create", "new", "--store", tmp_path / "store", *arguments)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert not (tmp_path / "store").exists()


def test_a_misspelt_key_in_a_study_file(cli, tmp_path):
    (tmp_path / "study.toml").write_text("trails = 5")
    result = cli("study", "create", "new", "--config", tmp_path / "study.toml", "--store", tmp_path)
    assert result.code == 2 and "Did you mean 'trials'?" in result.err


def test_study_names(cli, finished_study, store):
    assert "already exists" in cli("study", "create", "finished", "--store", store).err
    assert "Did you mean 'finished'?" in cli("study", "show", "finishd", "--store", store).err


def test_show_as_json_and_in_80_columns(cli, finished_study, store):
    shown = cli("study", "show", "finished", "--store", store, "--json").json
    assert shown["status"] == "finished" and len(shown["trials"]) == len(finished_study.trials)
    assert all(
        one.keys() >= TRIAL_KEYS
        for one in (shown["best"], shown["practical_best"], *shown["trials"])
    )
    roles = {role for row in shown["holdout"]["rows"] for role in row["roles"]}
    assert roles == {"best", "practical_best", "ei", "baseline"}
    assert cli("study", "resume", "finished", "--store", store, "--json").json == shown

    text = cli("study", "show", "finished", "--store", store).out
    assert max(len(line) for line in text.splitlines() if "--store" not in line) <= 80
    assert f"{shown['best']['score']:.4f}" in text and "Rule cheapest" in text and "ndcg" in text
    assert "finished" in cli("study", "list", "--store", store).out
    assert "p (Holm)" in cli("study", "compare", "finished", 0, 2, "--store", store).out
    assert "no test" in cli("study", "compare", "finished", "finished", "--store", store).out


def test_show_and_help_load_no_heavy_library(finished_study, store):
    script = (
        "import atexit, sys; from ltlab.cli import main;"
        "atexit.register(lambda: print({'numpy', 'mlflow', 'pandas'} & set(sys.modules))); main()"
    )
    for arguments in (["--help"], ["study", "show", "finished", "--store", store]):
        output = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
        assert output.endswith("set()\n")


def test_users_text_stays_text_in_the_terminal(cli, quick_study, store):
    name = quick_study(" [bold]x[/] :smile:", trials=1).name
    assert "[bold]x[/] :smile:" in cli("study", "show", name, "--store", store).out.replace(
        "\n", ""
    )
    assert "\x1b" not in cli("evaluate", "--data", "\x1b[2Jgone.csv").err


def test_evaluate_writes_predictions_in_the_order_of_the_input(cli, small_frame, tmp_path):
    shuffled = small_frame.sample(frac=1, random_state=0, ignore_index=True)
    shuffled.to_csv(tmp_path / "in.csv", index=False)
    output = tmp_path / "out.parquet"
    result = cli("evaluate", "--data", tmp_path / "in.csv", "--predictions", output, "--json").json
    written = pd.read_parquet(output)
    assert list(written) == ["user", "item", "rating", "fold", "prediction", "fallback"]
    assert written[["user", "item", "rating"]].equals(shuffled[["user", "item", "rating"]])
    assert result["mae"] == pytest.approx((written.prediction - written.rating).abs().mean())
    assert (
        cli("evaluate", "--data", tmp_path / "in.csv", "--predictions", tmp_path / "in.csv").code
        == 2
    )


def test_describe_and_plugins(cli, small_file):
    assert cli("data", "describe", small_file, "--json").json["ratings"] == 2_500
    assert "synthetic" in cli("data", "describe", "demo").err
    assert "ct.alpha" in cli("plugins", "list", "ct").out
    assert "lightgbm" in cli("plugins", "list").out


def test_a_new_plugin_installs_passes_its_tests_and_joins_a_study(cli, tmp_path, store, small_file):
    assert cli("plugins", "new", "by-fame", "--output", tmp_path / "plugin").code == 0
    (source,) = (tmp_path / "plugin" / "src").rglob("*.py")
    assert len(source.read_text().splitlines()) < 30

    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-m", *map(str, arguments)]
        return subprocess.check_output(command, cwd=tmp_path / "plugin", env=env, text=True)

    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    python("pip", "install", *offline, "--target", "../site", ".")
    assert "8 passed" in python("pytest", "-q", "-p", "no:cacheprovider")
    assert "ltlab-by-fame" in python("ltlab", "plugins", "list")
    summary = json.loads(
        python(
            *("ltlab", "study", "create", "with plugin", "--data", small_file, "--store", store),
            *("--strategy", "by-fame", "--learner", "linear", "--trials", 7, "--folds", 2),
            *("--jobs", 2, "--json"),
        )
    )
    own = [one for one in summary["trials"] if one["strategy"] == "by-fame" and one["score"]]
    assert len({one["params"]["by-fame.groups"] for one in own}) > 1
    # The report is written again here, where the plugin is not installed.
    page = cli("study", "report", "with plugin", "--store", store, "--json").json["report"]
    assert "by-fame" in Path(page).read_text()


def test_a_list_may_come_in_several_flags(cli, store, small_file):
    flags = ["--strategy", "ei", "--strategy", "tc,ac", "--learner", "zeror", "--closing", ""]
    more = ["--sampler", "grid", "--folds", 2, "--no-report", "--jobs", 1, "--store", store]
    study = cli("study", "create", "flags", "--data", small_file, *flags, *more, "--json").json
    assert [study["config"][key] for key in ("strategy", "closing")] == [["ei", "tc", "ac"], []]


def test_a_reader_that_leaves_the_pipe_gets_no_error_message(finished_study, store):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ltlab", "study", "show", "finished", "--store", str(store)]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert done.returncode == 1 and "Error" not in done.stderr
