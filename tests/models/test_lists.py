"""Lists and similar items, in Python and on the command line."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ltlab import LtlabError
from ltlab.data import Ratings
from ltlab.engine.candidate import Candidate
from ltlab.model import Predictor, Recipe, scoring

RANKED = {"lists": Candidate("ct", "ease", {"ct.alpha": 8, "ct.clusters": 3})}


@pytest.fixture(scope="module")
def model(finished_study):
    return finished_study.model()


@pytest.fixture(scope="module")
def ranking(small, registry):
    return Predictor.of(small, Recipe(RANKED, 0, 1.0, 8), registry)


def items_of(frame, user):
    return frame.item[frame.user == user]


@pytest.mark.parametrize("tail", [False, True])
def test_a_list_has_the_unseen_items_with_the_best_scores(ranking, small_frame, tail, monkeypatch):
    monkeypatch.setattr(scoring, "PAIRS_AT_ONCE", 70)
    counts, users = small_frame.item.value_counts(), ["u9", "u1", "u30"]
    pairs = pd.MultiIndex.from_product([counts.index, users], names=["item", "user"])
    scores = ranking.predict(pairs.to_frame(index=False))
    listed = ranking.recommend(users, top=7, tail=tail)
    assert list(listed.user) == list(np.repeat(users, 7))
    assert list(listed["rank"]) == list(range(1, 8)) * 3
    for user in users:
        own = scores[(scores.user == user) & ~scores.item.isin(items_of(small_frame, user))]
        own = own[own.item.map(counts) <= 8] if tail else own
        assert set(items_of(listed, user)) <= set(own.item)
        assert_allclose(listed.score[listed.user == user], own.prediction.nlargest(7), rtol=1e-4)


def test_a_rating_study_lists_by_its_ranker_with_ratings_beside(model, small_frame):
    listed = model.recommend("u1", 7)
    assert listed.score.is_monotonic_decreasing
    assert not listed.prediction.is_monotonic_decreasing
    assert not set(listed.item) & set(items_of(small_frame, "u1"))
    assert model.parts.listed is not None
    for rows in (model.recommend(all=True, top=25), model.recommend(["u1", "new"], tail=True)):
        expected = model.predict(rows[["user", "item"]])
        pd.testing.assert_frame_equal(rows[list(expected)], expected)
    assert list(listed.title) == ["Synthetic item " + item for item in listed.item]
    assert list(listed.ratings) == list(small_frame.item.value_counts()[listed.item])


@pytest.mark.parametrize("tail", [False, True])
def test_by_rating_orders_by_the_prediction(finished_study, model, small_frame, tail, monkeypatch):
    monkeypatch.setattr(scoring, "PAIRS_AT_ONCE", 1)
    counts = small_frame.item.value_counts()
    listed = model.recommend(["u2", "u1"], top=7, tail=tail, by="rating")[7:]
    unseen = counts.index.difference(items_of(small_frame, "u1"))
    if tail:
        unseen = unseen[counts[unseen] <= finished_study.summary()["tail_limit"]]
    scores = model.predict(pd.DataFrame({"user": "u1", "item": unseen})).prediction
    assert set(listed.item) <= set(unseen)
    assert_allclose(listed.prediction, scores.nlargest(7))


def test_a_history_gets_the_list_of_a_user_who_has_it(ranking, small_frame):
    expected, own = ranking.recommend(["u1", "u2"]), list(items_of(small_frame, "u1"))
    for history in ([*own, own[0], "gone"], ", ".join([*own, "gone"])):
        listed = ranking.recommend(history=history)
        assert list(listed.item) == list(items_of(expected, "u1"))
        assert listed.attrs["unknown_items"] == ["gone"]
    rows = pd.concat([small_frame[small_frame.user == user] for user in ("u1", "u2")])
    for many in (rows, rows.groupby("user").item.agg(list).to_dict()):
        pd.testing.assert_frame_equal(ranking.recommend(history=many), expected)


def test_a_basket_joins_its_users_own_items(ranking, small_frame):
    first = ranking.recommend("u1").item[0]
    joined = ranking.recommend(history=[*items_of(small_frame, "u1"), first])
    assert list(ranking.recommend("u1", history=[first]).item) == list(joined.item)


def test_a_user_with_a_basket_keeps_their_times_and_predictions(small, registry, model):
    recent = {"lists": Candidate("ei", "itemknn", {"lists.history_days": 30})}
    timed = Predictor.of(small, Recipe(recent, 0, 1.0, 8), registry)
    for one in (timed, model):
        pd.testing.assert_frame_equal(one.recommend("u1", history=["gone"]), one.recommend("u1"))


def test_excluded_items_make_room_for_the_next(ranking):
    for ask, column in (
        (partial(ranking.recommend, "u1"), "item"),
        (partial(ranking.similar, "i5"), "similar"),
    ):
        first, second, *rest = ask(5)[column]
        assert list(ask(3, exclude=f"{first},{second},unknown")[column]) == rest


def test_newcomers_are_marked(model):
    listed = model.recommend(["nobody", "u1"], top=2)
    assert list(listed.new_user) == [True, True, False, False]
    for history in ([], ["gone"]):
        assert list(model.recommend(history=history, top=2).item) == list(listed.item[:2])
    assert list(model.recommend([])) == list(listed)


def test_ids_may_be_numbers_or_hold_commas(registry):
    data = Ratings.from_columns([1, 1, 2, 2, 3], ["a,b", "7", "a,b", "c", "7"], [1, 2, 3, 4, 5])
    recipe = Recipe({"lists": Candidate("ei", "itemknn", {})}, 0, 1.0, 1)
    model = Predictor.of(data, recipe, registry)
    for user in (1, 1.0, " 1", np.array([1]), pd.Series([1])):
        assert list(model.recommend(user, top=10**9).item) == ["c"]
    assert list(model.recommend(history='"a,b",7').item) == ["c"]
    assert set(model.recommend(history="a,b").item) == {"7", "c"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Ask for a user"),
        ({"user": ["u1", "u2"], "history": ["i1"]}, "Ask for a user"),
        ({"user": [["u1"]]}, "text or a number"),
        ({"user": [None]}, "text or a number"),
        ({"user": "u1", "top": 0}, "--top"),
        ({"user": "u1", "by": "fame"}, "--by"),
        ({"user": "u1", "by": "rating"}, "rating study"),
    ],
)
def test_mistakes_are_named(ranking, options, message):
    with pytest.raises(LtlabError, match=message):
        ranking.recommend(**options)


def test_reasons_name_the_items_that_raised_a_score_and_the_lenders(ranking, small_frame):
    own = list(items_of(small_frame, "u1"))
    listed = ranking.recommend("u1", top=5, tail=True, reasons=True)
    assert (listed.borrowed != 0).all()
    for row in listed.itertuples():
        alone = ranking.recommend(history={item: [item] for item in own}, top=10**6)
        assert row.because[0] == alone[alone.item == row.item].nlargest(1, "score").user.item()
        assert row.item not in row.borrowed_from
        assert set(row.borrowed_from) <= set(ranking.explain("u1", row.item).group.item)


def test_a_reasons_weight_is_what_the_list_settings_multiply_by(quick_study, small_frame):
    fixed = {"lists.exponent": 0.5, "lists.trend": 0, "lists.approval": 0}
    study = quick_study(task="ranking", learner="itemknn", strategy="ei", trials=1, set=fixed)
    listed = study.model().recommend("u1", reasons=True)
    usual = small_frame["item"].map(small_frame["item"].value_counts()).median()
    assert list(listed.weight) == pytest.approx(list((usual / listed.ratings) ** 0.5), rel=0.02)


def test_similar_items_are_those_taken_together(registry):
    baskets = {"tea": "pot cup", "bike": "bell pump", "both": "pot bell"}
    rows = [
        (f"{name}{copy}", item)
        for name, items in baskets.items()
        for copy in range(1 if name == "both" else 6)
        for item in items.split()
    ]
    data = Ratings.from_columns(*zip(*rows, strict=True), [1] * len(rows))
    model = Predictor.of(data, Recipe({"lists": Candidate("ei", "itemknn", {})}, 0, 1, 1), registry)
    best = model.similar(all=True, top=1).set_index("item").similar.to_dict()
    assert best == {"pot": "cup", "cup": "pot", "bell": "pump", "pump": "bell"}
    some = model.similar(["gone", "pot"])
    assert (list(some.similar), some.attrs["unknown_items"]) == (["cup", "bell"], ["gone"])


def test_the_commands_write_what_python_gives(model, small_frame, store, cli, tmp_path):
    def run(command, *arguments):
        return cli(command, "finished", "--store", store, *arguments)

    written = run("recommend", "--all", "--top", 3, "--output", tmp_path / "all.parquet", "--json")
    lists = pd.read_parquet(tmp_path / "all.parquet")
    assert written.json["rows"] == 3 * small_frame.user.nunique()
    pd.testing.assert_frame_equal(lists, model.recommend(all=True, top=3))
    one = run("recommend", "--user", "u1", "--top", 3, "--json").json["recommendations"]
    assert [row["item"] for row in one] == list(items_of(lists, "u1"))

    printed = pd.read_csv(io.StringIO(run("similar", "--all", "--top", 2).out))
    assert list(printed.similar) == list(model.similar(all=True, top=2).similar)
    assert "no item 'gone'" in run("similar", "--item", "gone").err
    assert len(run("recommend", "--user", "u1").err.splitlines()) == 2
    assert "newcomer" in run("recommend", "--user", "nobody").err
    explained = run("recommend", "--history", "i5,gone", "--reasons")
    assert "1 unknown item: gone" in explained.err
    assert "Because of Synthetic item i5" in explained.out
    assert (
        run("recommend", "--history", "i5", "--reasons", "--output", tmp_path / "a.csv").code == 0
    )
    assert pd.read_csv(tmp_path / "a.csv").because[0] == "i5"
