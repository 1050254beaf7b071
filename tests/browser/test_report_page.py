"""The report as a reader meets it."""

import pytest

from ltlab.store.trial import ranked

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


@pytest.fixture
def folder(finished_study):
    return finished_study.record.folder / "report"


def test_the_page_is_whole_without_a_network(page, folder):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.context.set_offline(True)
    page.goto(address := (folder / "report.html").as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert errors == []
    assert page.locator("dt").count() == 5
    widths = page.locator("img").evaluate_all("images => images.map(one => one.naturalWidth)")
    assert len(widths) == len(list(folder.glob("figures/*.svg"))) > 10
    assert all(widths)
    for width in (1600, 400):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_leaderboard_sorts_by_value(page, folder, finished_study):
    page.goto((folder / "report.html").as_uri())
    table = page.locator("#table-leaderboard")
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
