"""What must hold for each of the nine, and brute-force answers under every recipe."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ltlab
from ltlab.data import Ratings
from ltlab.data.demo import synthetic
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Fold, Grouping, Learner, Pairs, group_items
from ltlab_learners.rows import sort_entries

NINE = ["zeror", "slr", "stump", "knn", "lwl", "svm", "rbf", "bagging", "m5p"]
RECIPES = ["paper", "shrunk", "crossfit"]


def build(registry, name, **settings):
    return registry.find(Learner, name)(**settings)


@pytest.fixture(scope="module")
def task(registry):
    """Overlapping groups, and ratings with decimals so that no two splits tie."""
    stars = synthetic(ratings=700, users=70, items=40, seed=5)
    values = stars.values + np.random.default_rng(0).uniform(-0.5, 0.5, len(stars))
    data = Ratings.from_columns(stars.users, stars.items, values)
    tested = np.arange(len(data)) % 7 == 0
    fold = Fold.of(data, ~tested, registry)
    strategy = Candidate.resolve(registry, "ac", "zeror", {"ac.alpha": 90}).build(registry).strategy
    return fold, group_items(fold, strategy), Pairs(data.users, data.items)[tested]


def each_query(fold, grouping, pairs):
    for query, item in zip(fold.variables.of(pairs.users, pairs.items), pairs.items, strict=True):
        rows = grouping.rows_of(fold, grouping.serving[item])
        yield fold.variables.training(rows), fold.ratings[rows], query


def distances(inputs, query):
    span = np.ptp(np.vstack((inputs, query)), axis=0)
    return np.linalg.norm((inputs - query) / np.where(span > 0, span, 1), axis=1)


def naive_knn(inputs, ratings, query):
    far = distances(inputs, query)
    return ratings[far <= np.sort(far)[2] + 1e-12].mean()


def naive_slr(inputs, ratings, query):
    varying = np.flatnonzero(np.ptp(inputs, axis=0) > 1e-9)
    best = max(varying, key=lambda column: abs(np.corrcoef(inputs[:, column], ratings)[0, 1]))
    return np.polyval(np.polyfit(inputs[:, best], ratings, 1), query[best])


def naive_stump(inputs, ratings, query, weights=None):
    weights = np.ones(len(ratings)) if weights is None else weights
    errors, answers = [], []
    for values, asked in zip(inputs.T, query, strict=True):
        distinct = np.unique(values)
        cuts = (distinct[:-1] + distinct[1:]) / 2
        left = values <= distinct[:-1, None]
        low, high = (side @ (weights * ratings) / (side @ weights) for side in (left, ~left))
        errors.extend((np.where(left, low[:, None], high[:, None]) - ratings) ** 2 @ weights)
        answers.extend(np.where(asked <= cuts, low, high))
    return answers[np.argmax(errors <= min(errors) + 1e-9)]


def naive_lwl(inputs, ratings, query):
    far = distances(inputs, query)
    return naive_stump(inputs, ratings, query, 1.0001 - far / far.max())


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(
    ("name", "settings", "naive"),
    [
        ("slr", {}, naive_slr),
        ("stump", {}, naive_stump),
        ("knn", {"neighbours": 3}, naive_knn),
        ("lwl", {}, naive_lwl),
    ],
)
def test_brute_force_agrees(registry, task, recipe, name, settings, naive):
    fold, grouping, pairs = task
    fold, pairs = fold.with_features(recipe=recipe, set=2), pairs[::2]
    ours = build(registry, name, **settings).fit(fold, grouping).predict(pairs)
    assert_allclose(ours, [naive(*one) for one in each_query(fold, grouping, pairs)], atol=1e-8)


@pytest.mark.parametrize(("c", "epsilon"), [(1.0, 0.001), (0.01, 0.0), (100.0, 0.2)])
def test_svm_agrees_with_libsvm(registry, task, c, epsilon):
    from sklearn.svm import SVR

    fold, grouping, pairs = task
    fold, pairs = fold.with_features(recipe="crossfit"), pairs[::20]
    ours = build(registry, "svm", c=c, epsilon=epsilon).fit(fold, grouping).predict(pairs)
    for answer, (inputs, ratings, query) in zip(
        ours, each_query(fold, grouping, pairs), strict=True
    ):
        low, span, scale = inputs.min(axis=0), np.ptp(inputs, axis=0), np.ptp(ratings)
        peer = SVR(kernel="linear", C=c, epsilon=epsilon, tol=1e-7)
        peer.fit((inputs - low) / span, ratings / scale)
        assert answer == pytest.approx(scale * peer.predict([(query - low) / span])[0], abs=0.01)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("name", NINE)
def test_an_answer_depends_on_no_other_group_or_pair(registry, task, name, recipe):
    fold, grouping, pairs = task
    fold, learner = fold.with_features(recipe=recipe), build(registry, name)
    together = learner.fit(fold, grouping).predict(pairs)
    assert np.isfinite(together).all()
    some = np.arange(len(pairs))[::-11]
    fewer = grouping.only(np.unique(grouping.serving[pairs.items[some]])[::-1])
    restored = pickle.loads(pickle.dumps(learner.fit(fold, fewer)))
    assert_array_equal(restored.predict(pairs[some]), together[some])


@pytest.mark.parametrize("name", NINE)
def test_a_group_of_one_rating_predicts_it(registry, name):
    data = Ratings.from_columns(list("abac"), list("wxyz"), [1.5, 4, 2, 5])
    fold = Fold.of(data, slice(None), registry)
    model = build(registry, name).fit(fold, Grouping.from_labels(np.arange(4)))
    assert_allclose(model.predict(Pairs(data.users[::-1], data.items)), data.values)


@pytest.mark.parametrize("name", NINE)
def test_constant_variables_give_a_constant_in_the_middle(registry, name):
    """In a Latin square, every user has the same variables, and so has every item."""
    users, items = np.divmod(np.arange(81), 9)
    data = Ratings.from_columns(users, items, 1 + (users + items) % 9)
    fold = Fold.of(data, slice(None), registry).with_features(recipe="paper")
    model = build(registry, name).fit(fold, Grouping.from_labels(np.zeros(9, int)))
    answers = model.predict(fold.pairs)
    assert np.ptp(answers) == 0
    assert answers[0] == pytest.approx(5, abs={"bagging": 0.4, "svm": 0.01}.get(name, 1e-9))


@pytest.mark.parametrize("name", NINE)
def test_larger_groups_cost_more(registry, task, name):
    fold, overlapping, _ = task
    learner, alone = build(registry, name), Grouping.from_labels(np.arange(fold.n_items))
    assert 0 < learner.cost(fold, alone) < learner.cost(fold, overlapping)


@pytest.mark.parametrize(
    ("size", "keys"), [(1, 5), (40, 1), (40, 2**31), (3000, 50), (3000, 2**31)]
)
def test_entries_sort_stably(size, keys):
    entries = np.random.default_rng(size).integers(keys, size=size) << 32 | np.arange(size)
    expected = np.sort(entries)
    sort_entries(entries)
    assert_array_equal(entries, expected)


def test_svm_does_not_depend_on_where_its_arrays_lie(small):
    """Vectorised loops fall back to scalar ones when two small arrays are neighbours in memory."""
    rng, answers = np.random.default_rng(0), set()
    for _ in range(30):
        ballast = [np.empty(size) for size in rng.integers(1, 60, 300)][:: rng.integers(2, 5)]
        result = ltlab.evaluate(small, "ei", "svm", folds=2, jobs=1)
        answers.add(result.errors.tobytes())
        del ballast
    assert len(answers) == 1
