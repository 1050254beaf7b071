"""An exported folder is all that another machine needs, apart from the package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pandas as pd
import pytest

import ltlab
from study.serving import free_port, serving

CHECKOUT = Path(__file__).parents[2]
STUDY = """
import sys, ltlab
quick = {"learner": "linear", "trials": 2, "folds": 2, "jobs": 1, "report": False}
study = ltlab.create_study("shop", sys.argv[1], strategy="shelves", **quick)
study.export("model", next(n for n, s in enumerate(study.trials.strategy) if s == "shelves"))
print(ltlab.__file__)
"""

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It names an environment's bin folder")


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def new_environment(folder, *installing, cwd, libraries=()):
    uv, python = (sys.executable, "-m", "uv"), folder / "bin" / "python"
    run(*uv, "venv", "--python", sys.executable, folder, cwd=cwd)
    (next(folder.glob("lib/*/site-packages")) / "shared.pth").write_text("\n".join(libraries))
    run(*uv, "pip", "install", "--python", python, *installing, cwd=cwd)
    return python


def export_from_a_checkout(home, ratings):
    """As a developer would: ltlab and a plugin are both editable. Libraries are borrowed."""
    for name in ("ltlab", "plugins"):
        shutil.copytree(CHECKOUT / name, home / "checkout" / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, home / "checkout")
    ltlab.new_plugin("shelves", home / "plugin")
    installing = "--no-deps", "--no-build-isolation", "-e", "checkout", "-e", "plugin"
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    python = new_environment(home / "env", *installing, cwd=home, libraries=libraries)
    assert run(python, "-c", STUDY, ratings, cwd=home).startswith(str(home / "checkout"))
    return home / "model"


def test_an_export_installs_and_serves_without_its_checkout(small_file, tmp_path):
    shipped = tmp_path / "other machine" / "model"
    shutil.copytree(export_from_a_checkout(tmp_path / "home", small_file), shipped)
    shutil.rmtree(tmp_path / "home")
    python = new_environment(tmp_path / "env", "-r", "requirements.txt", cwd=shipped)
    assert list(python.parents[1].glob("lib/*/site-packages/ltlab_shelves_plugin/__init__.py"))

    def post(records, **params):
        body = json.dumps({"dataframe_records": records, "params": params}).encode()
        address = f"http://127.0.0.1:{port}/invocations"
        with urlopen(Request(address, body, {"Content-Type": "application/json"})) as answer:
            return pd.DataFrame(json.load(answer)["predictions"])

    model, port = ltlab.load_model(shipped), free_port()
    command = "mlflow", "models", "serve", "-m", ".", "--env-manager", "local", "-p", port
    with serving(*command, "-h", "127.0.0.1", cwd=shipped, port=port, python=python):
        pairs = [{"user": "u1", "item": "i5"}, {"user": "007", "item": "NA"}]
        assert post(pairs).equals(model.predict(pd.DataFrame(pairs)))
        for asked in ({"user": "u1"}, {"history": ["i5", "i9"]}):
            found, expected = (
                post([asked], top=4, reasons=True),
                model.recommend(top=4, reasons=True, **asked),
            )
            pd.testing.assert_frame_equal(found[list(expected)], expected, check_dtype=False)
        with pytest.raises(HTTPError) as refusal:
            post([{"user": "u1"}], top=0)
        assert (refusal.value.code, b"--top" in refusal.value.read()) == (400, True)
