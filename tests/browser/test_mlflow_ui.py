"""The real MLflow server and its pages."""

import re
from urllib.parse import urljoin

import numpy as np
import pytest

import ltlab
from ltlab.store.trial import ranked


@pytest.fixture(scope="module")
def link(browser, finished_study):
    with ltlab.ui(finished_study.name, finished_study.store.root) as link:
        yield link


@pytest.fixture
def runs(page, link):
    """The page that the link opens."""
    server = urljoin(link, "/")
    # MLflow's assistant would have the server look for language models on this machine.
    page.context.route(
        lambda url: "/mlflow/assistant/" in url or not url.startswith((server, "blob:", "data:")),
        lambda route: route.abort(),
    )
    page.goto(link)
    page.locator('.ag-cell[col-id="metrics.`score`"]').first.wait_for()
    return page


def row(page, place):
    return page.locator(f'.ag-row[row-index="{place}"]')


def test_runs_open_best_first_and_compare(runs, finished_study, tmp_path):
    trials = ranked(finished_study.record.trials())
    assert row(runs, 0).get_by_role("link").first.inner_text() == "summary"
    for place, trial in enumerate(trials[:8], 1):
        assert (
            row(runs, place).get_by_role("link").first.inner_text().startswith(f"{trial.number}:")
        )
        score = row(runs, place).locator('[col-id="metrics.`score`"]').inner_text()
        assert float(score) == pytest.approx(trial.score)
    runs.screenshot(path=tmp_path / "runs.png")

    other = next(place for place, one in enumerate(trials) if one.strategy != trials[0].strategy)
    for place in (1, other + 1):
        row(runs, place).get_by_role("checkbox").first.check()
    runs.get_by_role("button", name="Compare", exact=True).click()
    runs.locator(".parcoords .axis-title").first.wait_for()
    strategies = runs.locator("tr").filter(has=runs.get_by_text("strategy", exact=True))
    assert strategies.locator("td").all_inner_texts() == [
        trials[0].strategy,
        trials[other].strategy,
    ]
    runs.screenshot(path=tmp_path / "compare.png")

    runs.get_by_role("tab", name="Scatter Plot").click()
    runs.locator(".js-plotly-plot .xtitle").first.wait_for()


def test_the_charts_compare_strategies_and_plot_alpha(runs, finished_study):
    runs.locator('label:has(input[value="CHART"])').click()
    charts = runs.locator(".js-plotly-plot")
    by_strategy = charts.filter(has=runs.locator(".xtitle", has_text="strategy")).first
    by_strategy.locator(".point").nth(23).wait_for(state="attached")
    assert set(by_strategy.locator(".xtick").all_text_contents()) == {
        "ei",
        "tc",
        "ct",
        "ac",
        "none",
    }
    by_alpha = charts.filter(has=runs.locator(".xtitle", has_text="alpha"))
    by_alpha.scroll_into_view_if_needed()
    by_alpha.locator(".point").first.wait_for(state="attached")
    ticks = [
        float(text.replace("−", "-")) for text in by_alpha.locator(".xtick").all_text_contents()
    ]
    assert len(ticks) > 1 and len(set(np.diff(ticks))) == 1


def test_the_notes_link_brings_the_columns_back_and_overriding_keeps_them(runs):
    with runs.context.expect_page() as opened:
        runs.get_by_role("link", name="columns and charts").click()
    runs = opened.value
    column = runs.locator('.ag-cell[col-id="metrics.`score`"]').first
    column.wait_for()
    runs.get_by_role("button", name="Override saved view").click()
    runs.reload()
    column.wait_for()
    assert not runs.get_by_role("button", name="Override saved view").count()


def test_the_report_and_a_trials_summary_preview(runs, finished_study, tmp_path):
    to_report = runs.get_by_role("link", name="Open the report").get_attribute("href")
    row(runs, 1).get_by_role("link").first.click()
    runs.get_by_role("tab", name="Artifacts").click()
    runs.get_by_text("summary.csv").first.click()
    overall = runs.get_by_role("row").filter(has_text=re.compile("^all"))
    assert str(round(finished_study.best.metrics["rmse"], 5)) in overall.inner_text()
    runs.screenshot(path=tmp_path / "summary.png")
    runs.get_by_text("item_errors_sample.csv").first.click()
    data = finished_study.record.data()
    runs.get_by_text(
        data.item_catalogue.attributes.title.iloc[data.item_counts.argmax()]
    ).first.wait_for()

    runs.goto(urljoin(runs.url, to_report))
    report = runs.frame_locator("iframe")
    assert (
        report.locator(".headline").inner_text() == finished_study.summary()["answer"]["headline"]
    )
    report.get_by_role("link", name="Leaderboard").click()
    heading = report.get_by_role("heading", name="Leaderboard")
    assert abs(heading.evaluate("one => one.getBoundingClientRect().top")) < 5
    assert report.locator("img").first.evaluate("image => image.decode().then(() => image.width)")
