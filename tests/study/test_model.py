import os
import shutil
from dataclasses import replace

import mlflow
import numpy as np
import pandas as pd
import platformdirs
import pytest
from numpy.testing import assert_allclose

import ltlab
from ltlab.model import Predictor, parts
from ltlab.splits import Splits
from ltlab.tracking.databases import sqlite_url

PAIRS = pd.DataFrame({"user": ["u1", "u2", "007", "u1"], "item": ["i5", "i9", "i5", "NA"]})


def trial_of(study, strategy, learner):
    trials = study.record.trials()
    return next(one for one in trials if (one.strategy, one.learner) == (strategy, learner))


def test_predict_keeps_ids_and_order_and_counts_the_unknown(finished_study, store, tmp_path, cli):
    PAIRS.to_csv(tmp_path / "pairs.csv", index=False)
    files = ["--pairs", tmp_path / "pairs.csv", "--output", tmp_path / "out.csv"]
    result = cli("predict", "finished", *files, "--store", store, "--json")
    written = pd.read_csv(tmp_path / "out.csv", dtype={"user": str}, keep_default_na=False)
    assert list(written) == ["user", "item", "prediction", "fallback"]
    assert written[["user", "item"]].equals(PAIRS)
    assert list(written.fallback[2:]) == [True, True]
    assert result.json["fallbacks"] == written.fallback.sum()
    assert written.prediction.between(1, 5).all()
    assert "1 unknown user, such as '007'" in result.err
    one = cli("predict", "finished", "--user", "u1", "--item", "I5", "--store", store).err
    assert "1 unknown item, such as 'I5'" in one and "unknown user" not in one


def test_pairs_may_name_their_time_as_the_training_data_did(quick_study, small_frame):
    renamed = small_frame.rename(columns={"time": "Watched on"})
    settings = {"strategy": "ei", "learner": "bmf", "set": {"bmf.sweeps": 12}}
    model = quick_study(data=renamed, trials=1, **settings).model(0)
    timed = model.predict(small_frame)
    assert model.predict(renamed).equals(timed)
    assert model.predict(small_frame.rename(columns={"time": "watched_on"})).equals(timed)
    assert not model.predict(small_frame.drop(columns="time")).equals(timed)


def test_the_model_is_refitted_on_all_ratings(finished_study, small_frame):
    from sklearn.linear_model import Ridge

    model = finished_study.model(0)  # ei + linear
    fold = model.parts.pipeline.fold
    assert len(fold) == len(small_frame)
    code = int(np.argmax(fold.popularity))
    rows = np.flatnonzero(fold.items == code)
    inputs = fold.variables.standardised().training(rows)
    expected = Ridge().fit(inputs, fold.ratings[rows]).predict(inputs).clip(1, 5)
    pairs = pd.DataFrame({"user": model.users.ids[fold.users[rows]], "item": model.items.ids[code]})
    assert_allclose(model.predict(pairs).prediction, expected, atol=1e-8)


def test_one_prediction_is_explained_by_its_neighbours(finished_study, small_frame, store, cli):
    user, item, rating = small_frame.iloc[0][["user", "item", "rating"]]
    trial = trial_of(finished_study, "ei", "cf").number
    arguments = [
        "predict",
        "finished",
        "--user",
        user,
        "--item",
        item,
        "--trial",
        trial,
        "--store",
        store,
    ]
    found = cli(*arguments, "--json").json
    neighbours = pd.DataFrame(found["evidence"])
    assert (found["rating"], [one["item"] for one in found["group"]]) == (rating, [item])
    assert found["prediction"] == pytest.approx(
        np.average(neighbours.rating, weights=neighbours.similarity)
    )
    own = small_frame[small_frame.user == user].set_index("item").rating
    assert list(neighbours.rating) == list(own[neighbours.item])
    assert "Synthetic item" in cli(*arguments).out


def test_mlflow_loads_the_logged_model(finished_study, store):
    expected = finished_study.model().predict(PAIRS)
    mlflow.set_tracking_uri(sqlite_url(store / "mlflow.db"))
    try:
        logged = mlflow.pyfunc.load_model(finished_study.summary()["model_uri"])
    finally:
        mlflow.set_tracking_uri(None)
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    assert logged.predict(PAIRS).equals(expected)
    assert not [file for file in store.rglob("*") if file.suffix in (".pkl", ".pickle")]


def test_predictions_keep_a_dataframes_index(finished_study, small_frame):
    model, shuffled = finished_study.model(), small_frame.sample(50, random_state=0)
    predictions = model.predict(shuffled)["prediction"]
    assert predictions.sort_index().equals(model.predict(shuffled.sort_index())["prediction"])
    assert predictions.index.equals(shuffled.index)
    assert list(model.predict(shuffled[:0])) == ["user", "item", "prediction", "fallback"]


def test_pairs_may_have_the_studys_own_column_names(quick_study, small_frame, cli, store, tmp_path):
    renamed = small_frame.rename(columns={"user": "kunde", "item": "ware", "rating": "note"})
    renamed.to_csv(path := tmp_path / "de.csv", index=False)
    study = quick_study(data=path, columns="kunde,ware,note", trials=1)
    result = cli("predict", study.name, "--store", store, "--pairs", path, "--json")
    assert result.json["fallbacks"] == 0
    assert "kunde, ware as user, item." in " ".join(result.err.split())


def denied(*_):
    raise PermissionError


def refuse_to_fit(monkeypatch):
    monkeypatch.delattr(parts.Parts, "training")


def test_the_study_fits_once(finished_study, store, cli, monkeypatch, tmp_path):
    refuse_to_fit(monkeypatch)
    for command in (
        ["predict", "finished", "--user", "u1", "--item", "i5"],
        ["recommend", "finished", "--user", "u1"],
        ["similar", "finished", "--item", "i5"],
        ["study", "export", "finished", "--output", tmp_path / "model"],
    ):
        assert cli(*command, "--store", store).code == 0


def test_a_damaged_or_missing_model_is_fitted_again(quick_study, monkeypatch):
    study = quick_study(trials=1)
    expected = study.model().recommend("u1")
    (study.record.folder / "model" / "lists" / "arrays.npz").write_bytes(b"PK")
    assert study.model().recommend("u1").equals(expected)
    with pytest.raises(ltlab.LtlabError, match="damaged"):
        ltlab.load_model(study.record.folder / "model")

    shutil.rmtree(study.record.folder / "model")
    with monkeypatch.context() as read_only:
        read_only.setattr(type(study.record.home), "_lock", denied)
        assert study.model().recommend("u1").equals(expected)
    assert not (study.record.folder / "model").exists()
    study.model()
    refuse_to_fit(monkeypatch)
    assert study.model().recommend("u1").equals(expected)


def test_deleting_a_study_clears_the_pickles_of_release_0_1(quick_study, monkeypatch, tmp_path):
    study = quick_study(trials=1)
    model = study.model()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (left := platformdirs.user_cache_path("ltlab") / "models").mkdir(parents=True, exist_ok=True)
    (left / "0a.pickle").write_bytes(b"ratings")
    study.delete()
    assert not left.exists()
    assert len(model.recommend("u1")) == 10


def test_the_holdout_scores_the_model_that_its_training_rows_would_give(finished_study, registry):
    record, shipped = finished_study.record, finished_study.model().parts.recipe
    holdout = Splits(record.data(), record.setup.protocol).holdout
    train, test = holdout.train.without_unused_ids(), holdout.test
    recipe = replace(shipped, growth=len(train) / record.setup.fold_ratings)
    users, items = test.user_catalogue.ids[test.users], test.item_catalogue.ids[test.items]
    found = Predictor.of(train, recipe, registry).predict(
        pd.DataFrame({"user": users, "item": items})
    )
    reported = record.outcome.holdout.finalist("practical_best").metrics["rmse"]
    assert np.sqrt(np.mean((found.prediction - test.values) ** 2)) == pytest.approx(reported, 1e-9)
