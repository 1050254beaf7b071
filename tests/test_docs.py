"""The manual's `sh` and `python` blocks run, in order, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from types import ModuleType

import pytest

from ltlab.benchmark.methods import methods_of
from ltlab.benchmark.settings import configure_benchmark
from ltlab.search.planner import Planner
from ltlab.settings.study import configure
from ltlab.tasks.lookup import TASKS

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.M | re.S)


def planners_of(file, registry):
    """A study's planner, or one for each method of a benchmark."""
    if tomllib.loads(Path(file).read_text()).keys() & {"method", "seeds"}:
        settings = configure_benchmark(file, {})
        methods = methods_of(settings, registry, TASKS[settings.shared.task or "rating"])
        configs = [settings.shared.model_copy(update=method.settings) for method in methods]
    else:
        configs = [configure(file, {})]
    return [Planner(one, registry, TASKS[one.task or "rating"](one)) for one in configs]


def install(folder, monkeypatch):
    """For this test alone."""
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]
    command = [sys.executable, "-m", "pip", "install", *offline, "--target", "site", f"./{folder}"]
    subprocess.run(command, check=True)
    monkeypatch.syspath_prepend(Path("site").resolve())


@pytest.fixture
def readers_files(tmp_path, monkeypatch, small, small_frame, store):
    """The files that the examples suppose the reader has."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LTLAB_STORE", str(store))
    small_frame.to_csv("all-ratings.csv", index=False)
    small_frame.sample(frac=0.9, random_state=0).to_csv("ratings.csv", index=False)
    small_frame[["user", "item"]].head().to_csv("pairs.csv", index=False)
    for seed, name in enumerate(("films", "books")):
        small_frame.sample(1_200, random_state=seed).to_csv(f"{name}.csv", index=False)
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
            planners_of("study.toml", registry)
        else:
            for line in source.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                if [program, *arguments[:2]] == ["pip", "install", "-e"]:
                    install(arguments[2], monkeypatch)
                    continue
                result = cli(*arguments)
                assert (program, result.code) == ("ltlab", 0), f"{line}\n{result.err}"


@pytest.mark.parametrize(
    "file", sorted((ROOT / "studies").glob("*.toml")), ids=lambda file: file.stem
)
def test_study_files_are_valid(file, registry):
    if "myfm" in file.read_text() and "myfm" not in registry.packages:
        pytest.skip("ltlab[peers] is not installed")
    assert all(planner.learners for planner in planners_of(file, registry))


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
