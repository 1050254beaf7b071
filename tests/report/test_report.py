"""The page and its exports, for ordinary studies and awkward ones."""

import csv
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from ltlab.report.answers import answers

import ltlab
from ltlab.report import write_report
from ltlab.report.blocks import Chart, Table
from ltlab.report.drawing import render
from ltlab.report.evidence import Evidence
from ltlab.report.formats import to_csv, to_latex
from ltlab.settings.study import configure
from ltlab.store import Origin, Status

HOSTILE = ["<script>alert(1)</script>", "=1+1", "50%_&", r"$\frac{ #~^", "@SUM(A1)", "[x] -2"]


def read(folder):
    return BeautifulSoup((folder / "report.html").read_text(encoding="utf-8"), "html.parser")


def answered(page):
    return [answer.text for answer in page.select("dd")]


def keep_trials(record, count):
    for trial in record.trials()[count:]:
        (record.folder / "trials" / f"{trial.number:05}.json").unlink()
    record.update_state(outcome=None, finished=False)


def fail(record, *numbers):
    for number in numbers:
        record.save_trial(
            replace(
                record.trial(number),
                status=Status.FAILED,
                score=None,
                metrics={},
                error="<b>no</b>",
            )
        )


def test_the_answers_give_the_studys_own_numbers(finished_study):
    page = read(finished_study.record.folder / "report")
    _, remedy, gain, certainty, cost = answered(page)
    chosen, holdout = finished_study.practical_best, finished_study.summary()["holdout"]
    held = next(row for row in holdout["rows"] if "practical_best" in row["roles"])
    assert f"trial {chosen.number} ({chosen.label})" in remedy
    assert f"{held['rmse']:.4f} and, in the tail, {held['tail.rmse']:.4f}" in gain
    assert f"{held['versus_baseline']['rmse']['low']:+.4f}" in certainty
    assert finished_study.summary()["rules"]["cheapest"]["reason"] in cost
    tables = {figure["id"].removeprefix("table-") for figure in page.select("figure:has(table)")}
    assert tables >= {"holdout", "top-n", "tiers", "groups", "items-helped", "table-3", "methods"}


@pytest.mark.parametrize(
    ("factor", "verdict"), [(2.0, "Yes."), (1.0001, "Not clearly"), (0.5, "No.")]
)
def test_the_first_answer_follows_the_tails_error(copied, factor, verdict):
    alone = Evidence(copied).each_item
    errors = copied.results(alone)
    tail = errors["ratings"] <= copied.setup.tail_limit
    for chosen, rmse in ((tail, factor), (~tail, 1.0)):
        part = errors[chosen]
        mse = (part["tested"] * part["rmse"] ** 2).sum() / part["tested"].sum()
        errors.loc[chosen, "rmse"] *= rmse / mse**0.5
    copied.save_trial(alone, {"items": errors})
    problem = next(iter(answers(Evidence(copied)).values()))
    assert problem.startswith(verdict)
    assert f"{factor:.4f} in the tail and 1.0000 in the head" in problem


def test_a_closing_learner_leaves_the_grouping_in_view(copied):
    winner = copied.trial(copied.outcome.best)
    copied.save_trial(replace(winner, origin=Origin.CLOSING, learner_role="closing"))
    copied.update_state(outcome=None)
    study = Evidence(copied)
    searched = study.outcome.grouped.practical_best
    _, remedy, gain, _, _ = answers(study).values()
    assert searched != winner.number
    assert f"search itself chose trial {searched} " in remedy
    assert f"trial {searched} has" in gain


def test_only_the_same_model_measures_what_grouping_adds(copied):
    keep_trials(copied, 4)
    alone, _, *grouped = copied.trials()
    copied.save_trial(replace(grouped[0], score=0.1))
    assert "the same model without grouping" in answers(Evidence(copied))["By how much?"]
    copied.save_trial(replace(alone, key="untuned"))
    assert "without grouping" not in answers(Evidence(copied))["By how much?"]


def test_an_unfinished_study_with_failures_and_a_lost_plugin(copied):
    keep_trials(copied, 4)
    fail(copied, 1)
    for trial in copied.trials()[2:]:
        copied.save_trial(replace(trial, strategy="gone", strategy_role=None))
    page = read(write_report(copied))
    assert "has not ended" in page.select_one(".notice").text
    assert len(page.select("#table-leaderboard tbody tr")) == 3
    assert "<b>no</b>" in page.select_one("#table-failures").text
    assert "strategy gone cannot be rebuilt" in page.text
    assert not (copied.folder / "report" / "tables" / "holdout.csv").exists()


@pytest.mark.parametrize("count", [0, 2])
def test_a_study_without_a_finished_trial(copied, count):
    keep_trials(copied, count)
    fail(copied, *range(count))
    page = read(write_report(copied))
    assert "No trial has finished" in page.text
    assert len(page.select("#table-failures tbody tr")) == count


def test_one_trial(copied):
    keep_trials(copied, 1)
    page = read(write_report(copied))
    assert "Only one candidate finished" in answered(page)[1]
    assert len(page.select("#table-leaderboard tbody tr")) == 1


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_tiny_data_with_equal_ratings_and_no_head(quick_study):
    data = pd.DataFrame({"user": list("abcabc"), "item": list("xxxyyz"), "rating": 3})
    study = quick_study(data=data, folds=2, holdout=0, trials=6, objective="mae", report=True)
    page = read(study.record.folder / "report")
    assert "cannot tell: every tested item" in answered(page)[0]
    assert not {"nan", "inf"} & set(page.text.split())


def test_an_updated_study_says_what_moved_and_how_to_repeat_it(quick_study, small_file, tmp_path):
    study = quick_study(data=str(small_file), set={"ct.clusters": 1}, search={"ct.alpha": "2..9"})
    study.update(str(small_file), trials=3, jobs=1)
    page = read(study.report(tmp_path / "report.html").parent)
    moved = [row.td.text for row in page.select("#table-moved tbody tr")]
    assert moved == [change["parameter"] for change in study.summary()["moved"]] != []

    settings, commands = (listing.text for listing in page.select("pre"))
    (tmp_path / "study.toml").write_text(settings)
    again = configure(tmp_path / "study.toml", {"report": False})
    assert again.storable() == study.record.earlier_rounds()[0].config
    create, update = map(shlex.split, commands.splitlines())
    assert create[2:] == ["create", f"{study.name}-again", "--config", "study.toml"]
    assert update[4:] == ["--data", str(small_file), "--trials", "3"]


def test_users_text_stays_text_in_every_export(small_frame, store, tmp_path):
    ids = {
        id: f"{HOSTILE[n % len(HOSTILE)]}{n}" for n, id in enumerate(small_frame["item"].unique())
    }
    data = small_frame.assign(item=small_frame["item"].map(ids))
    titles = pd.DataFrame({"item": ids.values(), "title": [f"{id} title" for id in ids.values()]})
    titles.to_csv(tmp_path / "items.csv", index=False)
    settings = {"learner": "linear", "trials": 4, "folds": 2, "jobs": 1, "report": False}
    name = " ".join(HOSTILE)
    study = ltlab.create_study(
        name, data, store=store, items=str(tmp_path / "items.csv"), **settings
    )
    study.report(tmp_path / "report.html", export := tmp_path / "paper")

    page = read(tmp_path)
    assert page.h1.text == name
    assert len(page.select("script")) == 1
    for row in (rows := page.select("#table-items-helped tbody tr")):
        id, title = (cell.text for cell in row.select("td")[:2])
        assert id in ids.values() and title == f"{id} title"
    assert rows

    for table in export.glob("tables/*.csv"):
        cells = [cell for row in csv.reader(table.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "@"))]
        latex = table.with_suffix(".tex").read_text()
        assert "<script>" not in latex and "%" not in latex.replace(r"\%", "").replace("{%\n", "")
    assert "'=1+1" in "".join(table.read_text() for table in export.glob("tables/*.csv"))
    figures = list(export.glob("figures/*.svg"))
    assert figures and all(one.with_suffix(".pdf").read_bytes()[:4] == b"%PDF" for one in figures)


def test_csv_guards_text_and_keeps_numbers():
    rows = [{"=name": text, "difference": -0.123456789} for text in ("=1+1", " -2", "a,b", None)]
    assert to_csv(Table.of("t", "", rows)).splitlines() == [
        "'=name,difference",
        "'=1+1,-0.123456789",
        "' -2,-0.123456789",
        '"a,b",-0.123456789',
        ",-0.123456789",
    ]


def test_latex_escapes_text_and_breaks_long_tables():
    row = {"item_id": "[50%_&] \\input{x} $#~^", "p": 0.0001}
    lines = to_latex(Table.of("t", "α at 95%", [row])).splitlines()
    assert r"\caption{$\alpha$ at 95\%}\label{tab:t}" in lines
    assert r"\begin{tabular}{lr}" in lines
    assert (
        r"{[}50\%\_\&{]} \textbackslash{}input\{x\} \$\#\textasciitilde{}\textasciicircum{} "
        r"& \textless{}0.001 \\"
    ) in lines
    assert to_latex(Table.of("t", "", [row] * 100)).count(r"\begin{tabular}") == 4


def test_figures_keep_text_literal_and_are_reproducible():
    chart = Chart("c", "", lambda axes: axes.plot([1, 2], label=r"$\frac{<b>$"))
    files = render(chart, ["svg", "pdf"])
    assert r"$\frac{<b>$" in ElementTree.fromstring(files["svg"]).itertext()
    assert render(chart, ["svg", "pdf"]) == files


def test_exporting_onto_a_file_is_a_users_error(copied, tmp_path):
    keep_trials(copied, 0)
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(ltlab.LtlabError, match="Cannot write"):
        export_report(copied, tmp_path / "taken")
    assert (tmp_path / "taken").read_text() == "mine"
