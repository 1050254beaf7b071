"""The real MLflow server and its pages."""

import re
from urllib.parse import urljoin

import pytest

import ltlab
from ltlab.store.trial import ranked

SHOWN_RUNS = 10
"""MLflow charts this many of the leading runs at first."""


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
    for place, trial in enumerate(trials[:8]):
        assert (
            row(runs, place).get_by_role("link").first.inner_text().startswith(f"{trial.number}:")
        )
        score = row(runs, place).locator('[col-id="metrics.`score`"]').inner_text()
        assert float(score) == pytest.approx(trial.score)
    runs.screenshot(path=tmp_path / "runs.png")

    other = next(place for place, one in enumerate(trials) if one.strategy != trials[0].strategy)
    for place in (0, other):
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


def test_the_leading_runs_curves_overlay_in_one_chart(runs):
    runs.locator('label:has(input[value="CHART"])').click()
    chart = runs.locator(".js-plotly-plot").filter(has_text="Step")
    curves = chart.locator(".scatterlayer .trace:has(.point) path.js-line")
    curves.nth(SHOWN_RUNS - 1).wait_for(state="attached")
    assert curves.count() == SHOWN_RUNS
    assert "Long tail" in runs.locator("body").inner_text()


def test_the_report_and_a_trials_summary_preview(runs, finished_study, tmp_path):
    to_report = runs.get_by_role("link", name="Open the report").get_attribute("href")
    row(runs, 0).get_by_role("link").first.click()
    runs.get_by_role("tab", name="Artifacts").click()
    runs.get_by_text("summary.csv").first.click()
    overall = runs.get_by_role("row").filter(has_text=re.compile("^all"))
    assert str(round(finished_study.best.metrics["rmse"], 5)) in overall.inner_text()
    runs.screenshot(path=tmp_path / "summary.png")

    runs.goto(urljoin(runs.url, to_report))
    report = runs.frame_locator("iframe")
    assert finished_study.practical_best.label in report.locator("dl").inner_text()
    assert report.locator("img").first.evaluate("image => image.decode().then(() => image.width)")
