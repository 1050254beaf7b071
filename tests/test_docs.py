"""The manual's `sh` and `python` blocks run, in order, and its links lead somewhere."""

import re
import shlex
import sys
import tomllib
from pathlib import Path
from types import ModuleType

import pytest

from ltlab.search.planner import Planner
from ltlab.settings.study import configure
from ltlab.tasks.known import TASKS

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.M | re.S)


def planner_of(file, registry):
    config = configure(file, {})
    return Planner(config, registry, TASKS[config.task or "rating"](config))


@pytest.fixture
def readers_files(tmp_path, monkeypatch, small, small_frame, store):
    """The files that the examples suppose the reader has."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LTLAB_STORE", str(store))
    small_frame.to_csv("all-ratings.csv", index=False)
    small_frame.sample(frac=0.9, random_state=0).to_csv("ratings.csv", index=False)
    small_frame[["user", "item"]].head().to_csv("pairs.csv", index=False)
    small.item_catalogue.table.to_csv("items.csv", index_label="item")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.stem
)
def test_examples(page, readers_files, cli, registry, monkeypatch):
    monkeypatch.setitem(sys.modules, "example", script := ModuleType("example"))
    for language, source in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(source, str(page), "exec"), vars(script))
        elif language == "toml":
            assert tomllib.loads(source)
            Path("study.toml").write_text(source)
            planner_of("study.toml", registry)
        else:
            for line in source.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                result = cli(*arguments)
                assert (program, result.code) == ("ltlab", 0), f"{line}\n{result.err}"


@pytest.mark.parametrize(
    "file", sorted((ROOT / "studies").glob("*.toml")), ids=lambda file: file.stem
)
def test_study_files_are_valid(file, registry):
    assert planner_of(file, registry).learners


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w-]", "", one.lower().replace(" ", "-")) for one in headings
            ]
