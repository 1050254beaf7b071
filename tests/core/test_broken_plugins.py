"""Each check of each contract fails a plugin with the fault it is for, and passes a sound one."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pytest

import ltlab
from ltlab.plugin import (
    NO_GROUP,
    Grouping,
    ItemSpace,
    Learner,
    LtlabError,
    Range,
    Ranker,
    Stateful,
    Strategy,
    interactions,
    param,
)
from ltlab.testing import LearnerContract, RankerContract, SpaceContract, StrategyContract

CALLS = count()
REMEMBERED = {}


def item_means(fold):
    return (np.bincount(fold.items, fold.ratings, fold.n_items) + fold.mean) / (fold.popularity + 1)


def unseeded(fold):
    return np.random.default_rng(next(CALLS)).random(fold.n_items)


def remembering(fold):
    """Each item's highest rating in this fit or the one before."""
    highest = np.zeros(fold.n_items)
    np.maximum.at(highest, fold.items, fold.ratings)
    earlier, REMEMBERED[fold.n_items] = REMEMBERED.get(fold.n_items, 0), highest
    return np.maximum(highest, earlier)


def standardised(fold):
    with np.errstate(all="ignore"):
        return (item_means(fold) - fold.mean + 0.1) / fold.ratings.std()


@dataclass
class ByItem(Stateful):
    values: np.ndarray

    def predict(self, pairs):
        return self.values[pairs.items]

    def scores(self, histories):
        return np.tile(self.values, (histories.shape[0], 1))


class CentredOnTheBatch(ByItem):
    def predict(self, pairs):
        return super().predict(pairs) - super().predict(pairs).mean() + 3.5


class Forgetful(ByItem):
    def __reduce__(self):
        return ByItem, (self.values.round(),)


class ByUserCode(ByItem):
    def scores(self, histories):
        return self.values[: histories.shape[0]]


class DividesByLength(ByItem):
    def scores(self, histories):
        with np.errstate(all="ignore"):
            return super().scores(histories) / histories.sum(axis=1)[:, None]


def rounded(self, state, registry):
    return ByItem(state["values"].round())


def made(kind, **members):
    return type(kind)("Made", (kind,), {"__module__": __name__, "name": "made", **members})


def strategy(labels, head=lambda fold: None, **members):
    def group(self, fold):
        return Grouping.from_labels(np.round(labels(fold)).astype(int), head(fold))

    return StrategyContract, made(Strategy, group=group, **members)


def space(values):
    return SpaceContract, made(ItemSpace, vectors=lambda self, fold: values(fold)[:, None])


def learner(values, model=ByItem, **members):
    def fit(self, fold, grouping):
        return model(values(fold))

    return LearnerContract, made(Learner, **{"fit": fit} | members)


def ranker(values, model=ByItem, **members):
    return RankerContract, made(Ranker, fit=lambda self, fold: model(values(fold)), **members)


def group_means(self, fold, grouping):
    return ByItem(np.append(grouping.means(fold), np.nan)[grouping.serving])


def shrunk_to_the_other_groups(self, fold, grouping):
    return ByItem((group_means(self, fold, grouping).values + grouping.means(fold).mean()) / 2)


def by_recipe(fold):
    return item_means(fold) + 0.1 * (fold.features.recipe == "paper")


def fifth_rated_item(fold):
    return np.arange(fold.n_items) == np.flatnonzero(fold.popularity)[5]


def stale(contract, sound):
    """The same plugin with a parameter that its cache key leaves out."""
    (method,) = vars(sound).keys() & METHODS.keys()

    class Stale(sound):
        shift: int = param(0, "Moves the items along", search=Range(0, 8))

    def answer(self, fold, *grouping):
        values = fold.cached("values", lambda: np.roll(item_means(fold), self.shift))
        return METHODS[method](values)

    setattr(Stale, method, answer)
    return contract, Stale


METHODS = {
    "group": lambda values: Grouping.from_labels(np.round(values).astype(int)),
    "vectors": lambda values: values[:, None],
    "fit": ByItem,
}
SOUND = [kind(item_means) for kind in (strategy, space, learner, ranker)]
CACHE = "other_settings_are_not_answered_from_the_cache"
SEED, HELD_OUT = "the_same_seed_gives_the_same_answers", "held_out_ratings_change_no_answer"
TINY, DECLARED = "tiny_data_and_constant_ratings", "its_declarations_hold"
BROKEN = [
    *((CACHE, "fold.cached", stale(*plugin)) for plugin in SOUND),
    *((SEED, "Two fits", kind(unseeded)) for kind in (strategy, space, learner, ranker)),
    *((HELD_OUT, "held-out", kind(remembering)) for kind in (strategy, space, learner, ranker)),
    (
        "the_groups_serve_rated_items",
        "No rated item",
        strategy(lambda fold: np.full(fold.n_items, NO_GROUP)),
    ),
    ("the_groups_serve_rated_items", "invalid", strategy(lambda fold: item_means(fold)[1:])),
    ("the_head_stands_alone", "share a model", strategy(item_means, lambda f: f.popularity > 8)),
    (
        "each_member_has_a_weight",
        "from 0 up",
        strategy(item_means, member_weights=lambda _, fold, groups: -np.ones(groups.members.nnz)),
    ),
    (
        "each_member_has_a_weight",
        "each member",
        strategy(item_means, member_weights=lambda _, fold, groups: np.ones(len(groups))),
    ),
    (TINY, "out of bounds", strategy(lambda fold: 1.0 * fifth_rated_item(fold))),
    ("the_vectors_tell_items_apart", "same vector", space(lambda fold: np.ones(fold.n_items))),
    (TINY, "finite", space(standardised)),
    ("answers_are_ratings", "Known pairs", learner(lambda fold: item_means(fold) - fold.mean)),
    ("answers_are_ratings", "No pair", learner(lambda fold: item_means(fold) * np.nan)),
    ("answers_are_ratings", "infinite", learner(lambda fold: item_means(fold) * np.inf)),
    ("answers_are_ratings", "New items", learner(lambda f: item_means(f) * (f.popularity > 0))),
    (TINY, "Every rating is 4", learner(lambda fold: fold.mean + standardised(fold))),
    (TINY, "infinite", learner(lambda f: item_means(f) * (np.inf if f.ratings.std() else 1))),
    (
        "an_answer_does_not_depend_on_the_other_pairs",
        "other pairs",
        learner(item_means, CentredOnTheBatch),
    ),
    ("a_saved_model_answers_as_fitted", "pickled", learner(item_means, Forgetful)),
    ("a_saved_model_answers_as_fitted", "restored", learner(item_means, restore=rounded)),
    (DECLARED, "independent", learner(None, fit=shrunk_to_the_other_groups, independent=True)),
    (DECLARED, "ignores_grouping", learner(None, fit=group_means, ignores_grouping=True)),
    (DECLARED, "ignores_variables", learner(by_recipe, ignores_variables=True)),
    ("scores_tell_items_apart", "same score", ranker(lambda fold: np.ones(fold.n_items))),
    ("scores_tell_items_apart", "above 0", ranker(lambda fold: -item_means(fold))),
    ("any_history_gets_scores", "not finite", ranker(item_means, DividesByLength)),
    ("any_history_gets_scores", "each item", ranker(lambda fold: item_means(fold)[1:])),
    (
        "scores_do_not_depend_on_the_other_histories",
        "place among",
        ranker(lambda fold: interactions(fold).toarray(), ByUserCode),
    ),
    ("a_saved_model_scores_as_fitted", "pickled", ranker(item_means, Forgetful)),
    ("a_saved_model_scores_as_fitted", "restored", ranker(item_means, restore=rounded)),
    ("tiny_data_and_logs_without_times", "not finite", ranker(standardised)),
]


def checks_of(contract):
    return {name.removeprefix("test_") for name in dir(contract) if name.startswith("test_")}


def run(check, contract, component):
    REMEMBERED.clear()
    getattr(type("Contract", (contract,), {"component": component})(), f"test_{check}")()


@pytest.mark.parametrize(("check", "message", "plugin"), BROKEN)
def test_a_broken_plugin_fails(check, message, plugin):
    with pytest.raises((AssertionError, LtlabError, IndexError), match=message):
        run(check, *plugin)


@pytest.mark.parametrize(("contract", "component"), SOUND)
def test_a_sound_plugin_passes_and_every_check_has_a_broken_one(contract, component):
    for check in checks_of(contract):
        run(check, contract, component)
    assert checks_of(contract) == {check for check, _, (own, _) in BROKEN if own is contract}


def test_a_learner_declares_what_it_ignores_by_attribute_or_by_property(small):
    class Plain(Learner):
        name = "plain"
        ignores_grouping = True
        ignores_variables = True

        def fit(self, fold, grouping):
            return ByItem(item_means(fold))

    class Computed(Plain):
        name = "computed"
        grouped: bool = False

        @property
        def ignores_grouping(self):
            return not self.grouped

    def label(name, **settings):
        settings |= {"features.recipe": "shrunk"}
        components = [Plain, Computed]
        return ltlab.evaluate(small, "ei", name, settings, folds=2, components=components).label

    assert not Plain.model_fields
    assert (label("plain"), label("computed")) == ("plain", "computed")
    assert label("computed", **{"computed.grouped": True}) == "ei + computed grouped"
