import json
import os
from urllib.request import Request, urlopen

import mlflow
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ltlab.model import Recipe, recall
from ltlab.tracking.databases import sqlite_url
from study.serving import free_port, serving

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


def test_the_model_is_refitted_on_all_ratings(finished_study, small_frame):
    from sklearn.linear_model import Ridge

    model = finished_study.model(0)  # ei + linear
    fold = model.pipeline.fold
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


@pytest.mark.parametrize("tail", [False, True])
def test_recommendations_are_the_best_unseen_items(finished_study, small_frame, tail):
    model, counts = finished_study.model(), small_frame.item.value_counts()
    unseen = counts.index.difference(small_frame.item[small_frame.user == "u1"])
    if tail:
        unseen = unseen[counts[unseen] <= finished_study.summary()["tail_limit"]]
    scores = model.predict(pd.DataFrame({"user": "u1", "item": unseen})).prediction
    listed = model.recommend("u1", top=7, tail=tail)
    assert set(listed.item) <= set(unseen)
    assert_allclose(listed.prediction, scores.nlargest(7))
    assert list(listed.title) == ["Synthetic item " + item for item in listed.item]


def test_mlflow_loads_and_serves_the_same_predictions(finished_study, store, tmp_path):
    expected = finished_study.model().predict(PAIRS)
    mlflow.set_tracking_uri(sqlite_url(store / "mlflow.db"))
    try:
        logged = mlflow.pyfunc.load_model(finished_study.summary()["model_uri"])
    finally:
        mlflow.set_tracking_uri(None)
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    assert logged.predict(PAIRS).equals(expected)

    finished_study.export(tmp_path / "model")
    assert not [file for file in store.rglob("*") if file.suffix in (".pkl", ".pickle")]
    port = free_port()
    command = ["mlflow", "models", "serve", "--env-manager", "local", "-p", port]
    with serving(*command, "-m", tmp_path / "model", cwd=tmp_path, port=port):
        body = json.dumps({"dataframe_records": PAIRS.to_dict("records")}).encode()
        request = Request(
            f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"}
        )
        served = pd.DataFrame(json.load(urlopen(request, timeout=60))["predictions"])
    assert served.equals(expected)


def test_a_slow_fit_is_recalled_and_not_repeated(finished_study, registry, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(recall, "SLOW_SECONDS", 0)
    first, second = (Recipe.of(finished_study.record, finished_study.trial(n)) for n in (0, 2))
    expected = recall.fit_or_recall(first, registry).predict(PAIRS)
    assert not recall.fit_or_recall(second, registry).predict(PAIRS).equals(expected)
    monkeypatch.delattr(Recipe, "fit")
    assert recall.fit_or_recall(first, registry).predict(PAIRS).equals(expected)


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
