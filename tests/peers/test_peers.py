"""The plugins answer as the libraries do, and cost nothing where the libraries are absent."""

import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import ltlab
from ltlab.plugin import Fold, Ranker, Registry, fit_ranker, interactions

LIBRARIES = ("surprise", "myfm", "irspack")


@pytest.fixture(scope="module")
def fold(small, registry):
    """Some of its items have no interaction."""
    return Fold.of(small, small.items % 7 > 0, registry)


def needs(registry, name):
    if name not in registry.packages:
        pytest.skip("ltlab[peers] is not installed")


def test_without_the_libraries_their_models_are_not_listed(monkeypatch):
    for library in LIBRARIES:
        monkeypatch.setitem(sys.modules, library, None)
    registry = Registry()
    assert registry.problems == []
    assert not [name for name in registry.packages if name.startswith(LIBRARIES)]
    assert "implicit_als" in registry.packages


def test_listing_the_models_imports_no_library():
    script = "import sys; from ltlab.plugin import Registry; Registry(); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "ltlab_peers" in imported
    assert not {"implicit", *LIBRARIES} & set(imported)


def test_ease_is_the_closed_form(fold, registry):
    needs(registry, "irspack_ease")
    matrix = interactions(fold)
    inverse = np.linalg.inv((matrix.T @ matrix).toarray() + 20 * np.eye(fold.n_items))
    weights = np.eye(fold.n_items) - inverse / np.diag(inverse)
    scorer = fit_ranker(fold, registry.create(Ranker, "irspack_ease", {"irspack_ease.reg": 20}))
    assert_allclose(scorer.scores(matrix), matrix @ weights, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Method expects CSR")
def test_knn_scores_as_implicit_recommends(fold, registry):
    from implicit.nearest_neighbours import BM25Recommender

    taken = np.flatnonzero(fold.popularity)
    matrix = sparse.csr_matrix(interactions(fold)[fold.activity > 0][:, taken], dtype=float)
    model = BM25Recommender(num_threads=1)
    model.fit(matrix, show_progress=False)
    items, expected = model.recommend(0, matrix[0], filter_already_liked_items=False)
    scorer = fit_ranker(fold, registry.create(Ranker, "implicit_knn"))
    scores = scorer.scores(interactions(fold)[fold.activity > 0])
    assert_allclose(scores[0, taken[items]], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        ("surprise_svd", {"surprise_svd.n_factors": 5}),
        ("surprise_svdpp", {"surprise_svdpp.n_factors": 5}),
        ("surprise_knn", {"surprise_knn.min_k": 10}),
        ("myfm", {"myfm.sweeps": 40}),
        ("myfm", {"myfm.sweeps": 40, "myfm.ordinal": True}),
    ],
)
def test_a_learner_beats_the_mean(learner, settings, small, registry):
    needs(registry, learner)
    result = ltlab.evaluate(small, "ei", learner, settings, folds=3, jobs=1)
    assert result.metrics["rmse"] < 0.95 * small.values.std()


def test_a_study_and_its_exported_model_name_the_library(quick_study, registry, tmp_path):
    needs(registry, "surprise_svd")
    study = quick_study(strategy="ei", learner="surprise_svd", sampler="grid", trials=1, folds=2)
    installed = version("scikit-surprise")
    assert study.record.setup.versions["scikit-surprise"] == installed
    study.export(tmp_path / "model")
    assert f"scikit-surprise=={installed}" in (tmp_path / "model" / "requirements.txt").read_text()
