"""One answer, alike in the terminal, the report and the JSON document."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from ltlab.store.outcome import Comparison
from ltlab.study.answer import Answer
from ltlab.study.gains import Gain


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize("which", ["finished_study", "ranking_study"])
def test_every_view_gives_the_same_answer(which, request, cli):
    study = request.getfixturevalue(which)
    answer = study.summary()["answer"]
    html = (study.record.folder / "report" / "report.html").read_text(encoding="utf-8")
    page = squeezed(BeautifulSoup(html, "html.parser").text)
    shown = squeezed(cli("study", "show", study.name, "--store", study.store.root).out)
    figures = [f"{gain[side]:.4f}" for gain in answer["gains"] for side in ("ours", "theirs")]
    for text in (*map(answer.get, ("headline", "model", "basis", "grouping")), *figures):
        assert text in page and text in shown
    assert "bias model" not in page + shown


def test_a_finished_study_fits_one_screen_and_its_command_runs(cli, store, small_file, tmp_path):
    flags = ["--data", small_file, "--trials", 6, "--folds", 2, "--set", "bmf.sweeps=12"]
    done = cli("study", "create", "one screen", *flags, "--no-report", "--store", store)
    assert len(done.out.splitlines()) <= 22 and "Rule" not in done.out
    assert re.search(r"Scoring the holdout: 0 of \d models done", done.err)
    command = shlex.split(done.out.partition("Use it:")[2].replace("FILE", str(small_file)))
    assert cli(*command[1:]).out.startswith("user,item,prediction")


def test_a_percentage_and_its_test_are_of_one_quantity(finished_study):
    rows = {
        role: row for row in finished_study.summary()["holdout"]["rows"] for role in row["roles"]
    }
    gains = Answer.of(finished_study.record).gains_of("ei", "baseline")
    gains = gains or pytest.fail("The twin is the baseline, so nothing is compared.")
    for gain, measure in zip(gains, ("rmse", "tail.rmse"), strict=True):
        change = 100 * (rows["ei"][measure] / rows["baseline"][measure] - 1)
        assert float(gain.change.rstrip("%")) == pytest.approx(change, abs=0.051)
        assert gain.test.p == rows["ei"]["versus_baseline"][measure]["p"]


def test_a_gain_over_next_to_nothing_is_not_a_percentage():
    test = Comparison(0.02, 0.01, 0.03, 0.001, 50)
    assert Gain("tail.recall", 0.02, 0.0, test, True).interval == "+0.0100 to +0.0300"
    assert Gain("tail.recall", 0.06, 0.04, test, True).interval == "+25.0% to +75.0%"
    barely = Comparison(-0.012, -0.024, -0.0003, 0.045, 100)
    assert Gain("rmse", 0.988, 1.0, barely, False).interval == "-2.4% to -0.03%"


BETTER, WORSE, UNCLEAR = (-0.1, 0.001), (0.1, 0.001), (-0.1, 0.2)


@pytest.mark.parametrize(
    ("overall", "tail", "words", "uses_choice"),
    [
        (BETTER, BETTER, "beats the baseline, also in the tail", True),
        (BETTER, UNCLEAR, "overall, but not clearly in the tail", True),
        (BETTER, WORSE, "overall, but is worse in the tail", True),
        (
            UNCLEAR,
            BETTER,
            "not clearly better than the baseline overall, but better in the tail",
            True,
        ),
        (UNCLEAR, UNCLEAR, "is not clearly better than the baseline.", True),
        (WORSE, BETTER, "is worse than the baseline. Use the baseline.", False),
    ],
)
def test_the_headline_follows_the_holdouts_tests(finished_study, overall, tail, words, uses_choice):
    record = finished_study.record
    holdout = record.outcome.holdout
    tests = {
        name: Comparison(difference, None, None, p, 9)
        for name, (difference, p) in {"rmse": overall, "tail.rmse": tail}.items()
    }
    baseline = replace(holdout.finalist("baseline"), roles=["baseline"])
    chosen = replace(baseline, roles=["practical_best"], versus={"baseline": tests})
    outcome = replace(
        record.outcome, practical_best=3, holdout=replace(holdout, rows=[chosen, baseline])
    )
    answer = Answer(record, record.trials(), outcome)
    assert words in answer.headline
    assert answer.command().endswith("FILE" if uses_choice else "--trial 1")


def test_a_finalist_that_beat_the_baseline_where_the_choice_did_not_is_named(ranking_study):
    record = ranking_study.record
    holdout = record.outcome.holdout

    def rival(chosen_p):
        def with_test(row, p):
            return replace(row, versus={"baseline": {"ndcg": Comparison(0.1, None, None, p, 9)}})

        rows = [
            with_test(holdout.finalist("practical_best"), chosen_p),
            holdout.finalist("baseline"),
        ]
        frontier = [with_test(replace(holdout.frontier[0], trial=4), 0.001)]
        outcome = replace(record.outcome, holdout=replace(holdout, rows=rows, frontier=frontier))
        return Answer(record, record.trials(), outcome).rival

    assert "`--trial 4` uses it" in rival(0.3) and rival(0.01) is None


def test_without_a_holdout_the_answer_rests_on_the_folds_and_says_so(quick_study):
    study = quick_study(holdout=0, strategy="ei,tc", sampler="grid", search={"tc.clusters": [1]})
    answer, (alone, *_) = study.summary()["answer"], study.record.trials()
    assert "No holdout confirms this" in answer["basis"]
    assert "The baseline was not scored" in answer["headline"]
    change = study.practical_best.metrics["tail.item_rmse"] / alone.metrics["tail.item_rmse"] - 1
    assert f"tail per-item RMSE {change:+.1%}" in answer["grouping"]


def test_the_command_of_an_earlier_round_uses_that_rounds_model(copied):
    assert "--round" not in Answer.of(copied).command()
    shutil.copytree(copied.folder, copied.study_folder / "round-2")
    assert Answer.of(copied).command().endswith("--round 1")
    assert "--round" not in Answer.of(copied.home.record(copied.name)).command()


def test_a_lost_last_trial_is_named(copied, cli):
    (copied.folder / "trials" / "00023.json").unlink()
    shown = cli("study", "show", copied.name, "--store", copied.home.root)
    assert shown.code == 2 and "00023.json" in shown.err
    listed = cli("study", "list", "--store", copied.home.root, "--json").json
    assert listed["studies"][0]["status"] == "damaged"
