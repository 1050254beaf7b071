"""The latent item spaces, and the strategies `mf`, `lda` and `bands`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ltlab.plugin import Fold, ItemSpace, LtlabError, Strategy, group_items

SIZE = 80
KINDS = np.arange(SIZE) % 2


def grouped(fold, strategy, settings):
    return group_items(fold, fold.registry.create(Strategy, strategy, settings))


def splits_by_kind(grouping):
    return (grouping.serving == KINDS).all() or (grouping.serving == 1 - KINDS).all()


@pytest.fixture
def pairs():
    return np.nonzero(np.random.default_rng(0).random((SIZE, SIZE)) < 0.5)


def test_mf_groups_items_that_the_same_users_like(fold_of, pairs):
    users, items = pairs
    noise = np.random.default_rng(1).normal(0, 0.5, len(users))
    fold = fold_of(users, items, 2 + 2 * (KINDS[users] == KINDS[items]) + noise)
    assert splits_by_kind(grouped(fold, "mf", {"mf.clusters": 2}))
    assert not splits_by_kind(grouped(fold, "ct", {"ct.clusters": 2}))


def test_lda_groups_items_by_their_raters_and_places_unrated_ones_by_words(fold_of, pairs):
    users, items = pairs
    table = pd.DataFrame({"title": np.array(["grim night", "sunny day"])[KINDS]})
    keep = (KINDS[users] == KINDS[items]) & (items > 3)
    fold = fold_of(users, items, users % 5, item_table=table, keep=keep)
    assert splits_by_kind(grouped(fold, "lda", {"lda.clusters": 2, "topics.count": 2}))


def test_adaptive_groups_keep_to_items_with_the_same_attributes(fold_of, pairs):
    users, items = pairs
    table = pd.DataFrame({"genres": np.array(["War|Drama", "Comedy"])[KINDS], "price": np.nan})
    fold = fold_of(users, items, users % 5, item_table=table, keep=items > 3)
    grouping = grouped(fold, "ac", {"ac.space": "attributes", "ac.alpha": 300})
    for item, group in enumerate(grouping.serving):
        members = grouping.items_of(group)
        assert len(members) > 1
        assert (KINDS[members] == KINDS[item]).all()


def test_without_shared_attributes_all_items_are_alike(fold_of, registry):
    fold = fold_of([0, 1], [0, 1], [2, 4], item_table=pd.DataFrame({"title": ["one", None]}))
    space = registry.create(ItemSpace, "attributes")
    assert not fold.vectors(space).any()
    with pytest.raises(LtlabError, match="--items"):
        fold.with_features(side=False).vectors(space)


def test_each_band_is_grouped_by_its_strategy(fold_of):
    popularity = [0, 1, 2, 3, 4, 5, 6, 9]
    items = np.repeat(np.arange(8), np.maximum(popularity, 1))
    users = np.concatenate([np.arange(max(count, 1)) for count in popularity])
    fold = fold_of(users, items, (users + items) % 5, keep=items > 0)
    grouping = grouped(fold, "bands", {"bands.cuts": "2,5", "tc.clusters": 1, "ac.alpha": 100})
    members = [grouping.items_of(group).tolist() for group in grouping.serving]
    assert members == [[1, 2]] * 3 + [[3, 4, 5]] * 3 + [[6], [7]]
    assert np.flatnonzero(grouping.head).tolist() == [6, 7]


def test_two_bands_are_the_clustered_tail_and_empty_bands_are_skipped(small, registry):
    fold = Fold.of(small, small.items > 5, registry)
    tail = grouped(fold, "ct", {"ct.alpha": 10, "ct.clusters": 1})
    settings = {"bands.cuts": "0,10,10", "bands.strategies": "ei,tc,ac,ei", "tc.clusters": 1}
    bands = grouped(fold, "bands", settings)
    assert_array_equal(bands.members[bands.serving].toarray(), tail.members[tail.serving].toarray())
    assert_array_equal(bands.head, tail.head)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bands.cuts": "5"}, "one more entry"),
        ({"bands.cuts": "9,5"}, "rising order"),
        ({"bands.strategies": "tc,bands,ei"}, "built from itself"),
    ],
)
def test_bands_refuses_settings_that_do_not_fit(registry, settings, message):
    with pytest.raises(LtlabError, match=message):
        registry.create(Strategy, "bands", settings)
