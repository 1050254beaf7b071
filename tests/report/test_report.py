"""The page and its exports, for ordinary studies and awkward ones."""

import csv
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import ltlab
from ltlab.report import Report, write_report
from ltlab.report.blocks import Chart, Table
from ltlab.report.drawing import render
from ltlab.report.formats import to_csv, to_latex
from ltlab.report.results import StudyResults
from ltlab.report.sections.questions import cost, problem
from ltlab.store import Origin, Status
from ltlab.store.trial import ranked

HOSTILE = ["<script>alert(1)</script>", "=1+1", "50%_&", r"$\frac{ #~^", "@SUM(A1)", "[x] -2"]
ROWS = "#table-leaderboard tbody tr"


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


def test_the_page_has_its_sections(finished_study):
    page = read(finished_study.record.folder / "report")
    tables = {figure["id"].removeprefix("table-") for figure in page.select("figure:has(table)")}
    assert tables >= {"holdout", "top-n", "tiers", "groups", "names", "table-3", "methods"}
    (marked,) = page.select("#table-leaderboard tr.marked")
    assert finished_study.practical_best.label in marked.text
    more = page.select_one("#table-leaderboard .more").text
    assert f"The first 15 of {len(finished_study.trials)} rows" in more


@pytest.mark.parametrize(
    ("factor", "verdict"), [(2.0, "Yes."), (1.0001, "Not clearly"), (0.5, "No.")]
)
def test_the_long_tail_problem_is_that_of_the_chosen_model(copied, factor, verdict):
    chosen = copied.outcome.holdout.finalist("practical_best")
    errors = copied.results(chosen)
    for items, rmse in ((errors.in_tail, factor), (~errors.in_tail, 1.0)):
        part = errors[items]
        mse = (part["tested"] * part["rmse"] ** 2).sum() / part["tested"].sum()
        errors.loc[items, "rmse"] *= rmse / mse**0.5
    copied.save_finalist(chosen, {"items": errors})
    text = problem(StudyResults(copied))
    assert text.startswith(verdict)
    assert f"{factor:.4f} in the tail and 1.0000 in the head" in text


def test_the_time_of_a_fit_is_that_of_one_split(quick_study):
    study = quick_study(split="last", folds=3, trials=1, holdout=0)
    trial = study.practical_best
    study.record.save_trial(replace(trial, metrics=trial.metrics | {"seconds": 12.0}))
    assert "about 4 s on one core" in cost(StudyResults(study.record))


def test_a_closing_learner_leaves_the_papers_question_in_view(copied):
    winner = copied.trial(copied.outcome.best)
    copied.save_trial(replace(winner, origin=Origin.CLOSING, learner_role="closing"))
    copied.update_state(outcome=None)
    grouped = next(one for one in ranked(copied.trials())[1:] if one.groups_items)
    assert f"trial {grouped.number} is best" in StudyResults(copied).answer.papers


def test_a_grid_lists_a_learner_that_ignores_grouping_once(quick_study):
    study = quick_study(strategy="ei,tc,ac", learner="baseline,zeror", sampler="grid", trials=None)
    labels = [row.select("td")[2].text for row in read(study.report().parent).select(ROWS)]
    assert labels.count("baseline") == 1 and len(labels) == len(study.trials) - 2


def test_a_ranking_report_shows_users_on_its_own_page_alone(ranking_study):
    folder, held = ranking_study.record.folder / "report", ranking_study.record.outcome.holdout
    page, chosen = read(folder), held.finalist("practical_best")
    assert page.select("#figure-frontier") and page.select("#figure-holdout-frontier")
    assert page.select("#table-groups tbody tr") and "cannot be rebuilt" not in page.text
    exposure = pd.read_csv(folder / "tables" / "exposure.csv")
    assert exposure.iloc[:, 2:].sum().tolist() == pytest.approx([1, 1, 1])
    totals = pd.read_csv(folder / "tables" / "helped-and-hurt.csv").set_index("outcome")
    hits = [
        ranking_study.record.results(one).hits.sum() for one in (chosen, held.finalist("baseline"))
    ]
    assert totals["hits gained"]["all"] == pytest.approx(hits[0] - hits[1])
    assert totals["items"].drop("all").sum() == totals["items"]["all"]

    user = page.select_one("#table-list-1 figcaption").text.split()[1].rstrip(",")
    own = ranking_study.record.results(chosen, unit="lists").query("user == @user")
    titles = ranking_study.record.data().item_catalogue.table.title[own.item].tolist()
    assert [row.select("td")[1].text for row in page.select("#table-list-1 tbody tr")][
        : len(own)
    ] == titles
    named = [
        file.name for file in folder.rglob("*.*") if f"User {user}," in file.read_text("utf-8")
    ]
    assert named == ["report.html"] and (folder / "report-without-users.html").exists()
    assert not list(folder.glob("tables/list-*"))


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
    assert "The baseline was not scored" in page.select_one(".headline").text
    assert len(page.select("#table-leaderboard tbody tr")) == 1


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_tiny_data_with_equal_ratings_and_no_head(quick_study):
    data = pd.DataFrame({"user": list("abcabc"), "item": list("xxxyyz"), "rating": 3})
    study = quick_study(data=data, folds=2, holdout=0, trials=6, objective="mae", report=True)
    page = read(study.record.folder / "report")
    assert "cannot tell: every tested item" in answered(page)[2]
    assert not {"nan", "inf"} & set(page.text.split())


def test_users_text_stays_text_in_every_export(small_frame, store, tmp_path):
    ids = {
        id: f"{HOSTILE[n % len(HOSTILE)]}{n}" for n, id in enumerate(small_frame["item"].unique())
    }
    data = small_frame.assign(item=small_frame["item"].map(ids))
    titles = pd.DataFrame({"item": ids.values(), "title": [f"{id} title" for id in ids.values()]})
    titles.to_csv(tmp_path / "items.csv", index=False)
    settings = {"learner": "linear", "sampler": "grid", "folds": 2, "jobs": 1, "report": False}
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
        Report(copied).export(tmp_path / "taken")
    assert (tmp_path / "taken").read_text() == "mine"
