"""The report as a reader meets it."""

import re

import pytest

from ltlab.store.trial import ranked

A4_TEXT = 703
"""Pixels across an A4 page, less its margins."""
WIDTH = r'viewBox="0 0 ([\d.]+)'
# Each pair of texts that overlap, and each text that leaves the picture.
CLASHES = """() => {
  const frame = document.documentElement.getBoundingClientRect();
  const texts = [...document.querySelectorAll("text")].map((text) => {
    const { left, right, top, bottom } = text.getBoundingClientRect();
    return { words: text.textContent, left, right, top: top + 2, bottom: bottom - 2 };
  });
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const outside = (a) =>
    a.left < 0 || a.top < 0 || a.right > frame.right || a.bottom > frame.bottom;
  return texts.flatMap((a, place) => [
    ...texts.slice(place + 1).filter((b) => meet(a, b)).map((b) => `${a.words} over ${b.words}`),
    ...(outside(a) ? [a.words] : []),
  ]);
}"""


@pytest.fixture(params=["finished_study", "ranking_study"])
def folder(request):
    return request.getfixturevalue(request.param).record.folder / "report"


def test_the_page_is_whole_without_a_network(page, folder):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.context.set_offline(True)
    page.goto(address := (folder / "report.html").as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert errors == []
    widths = page.locator("img").evaluate_all("images => images.map(one => one.naturalWidth)")
    assert len(widths) == len(list(folder.glob("figures/*.svg"))) > 6
    assert all(widths)
    for width in (1600, 400):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_first_screen_has_the_answer_its_picture_and_its_command(page, folder):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto((folder / "report.html").as_uri())
    for part in (".headline", "#figure-choice-by-popularity", "#command"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 720


def test_on_a_phone_figures_can_be_read_and_wide_tables_say_so(page, folder):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto((folder / "report.html").as_uri())
    for figure in page.locator(".chart").all():
        svg = (folder / "figures" / f"{figure.get_attribute('id')[7:]}.svg").read_text("utf-8")
        scale = figure.locator("img").bounding_box()["width"] / float(re.search(WIDTH, svg)[1])
        assert scale * min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg))) >= 10
    page.locator("#table-leaderboard .cue").wait_for()
    for table in page.locator(".table").all():
        hides_columns = table.locator(".rows").evaluate("one => one.scrollWidth > one.clientWidth")
        assert table.locator(".cue").is_visible() == hides_columns


def test_on_paper_every_row_and_column_shows(page, folder):
    page.set_viewport_size({"width": A4_TEXT, "height": 1000})
    page.emulate_media(media="print")
    page.goto((folder / "report.html").as_uri())
    edges = page.locator("table").evaluate_all(
        "all => all.map(one => one.getBoundingClientRect().right)"
    )
    assert max(edges) <= A4_TEXT
    assert page.locator("tbody tr:visible").count() == page.locator("tbody tr").count()


def test_the_leaderboard_unfolds_and_sorts_by_value(page, finished_study):
    page.goto((finished_study.record.folder / "report" / "report.html").as_uri())
    table = page.locator("#table-leaderboard")
    assert table.locator("tbody tr:visible").count() == 15
    table.get_by_role("button", name="Show all").click()
    assert table.locator("tbody tr:visible").count() == len(finished_study.trials)
    trials = finished_study.record.trials()

    def order_by(heading):
        table.get_by_role("button", name=heading).first.click()
        return [trials[int(text)] for text in table.locator("td:nth-child(2)").all_inner_texts()]

    costs = sorted(trial.metrics["cost"] for trial in trials)
    assert [trial.metrics["cost"] for trial in order_by("cost")] == costs
    assert [trial.metrics["cost"] for trial in order_by("cost")] == costs[::-1]
    assert order_by("rank") == ranked(trials)
    # The best is not tested against itself, and its empty cell goes last both ways.
    assert order_by("difference")[-1] == order_by("difference")[-1] == finished_study.best


def test_figures_have_labelled_axes_and_no_overlapping_text(page, folder):
    clashes = {}
    for figure in folder.glob("figures/*.svg"):
        page.goto(figure.as_uri())
        for axis in (1, 2):
            label = page.locator(f'[id="matplotlib.axis_{axis}"] > [id^="text_"] text')
            assert label.count() == 1, figure.name
        clashes[figure.name] = page.evaluate(CLASHES)
    page.goto("about:blank")
    assert clashes
    assert {name: found for name, found in clashes.items() if found} == {}
