"""Ratings are told from codes for "not rated", from words and from other numbers."""

import numpy as np
import pandas as pd
import pytest

from data.exports import ITEM, PLAIN, USER, frame, is_plain, offers
from ltlab.data import DataOptions, load
from ltlab.errors import LtlabError


@pytest.mark.parametrize("codes", [[-1], [99], [9], [255], [-999], [9999], [98, 99], [-2, -1], [0]])
def test_codes_for_not_rated_stop(codes):
    unrated = frame(user=np.arange(6) + 5, item=101, rating=np.resize(codes, 6))
    dropped, *_, kept = offers(pd.concat([PLAIN, unrated]), "not rated")
    assert is_plain(dropped) and len(kept) == 18


@pytest.mark.parametrize(
    "scale",
    [[-1, 1], [-1, 0, 1], range(-3, 4), [0, 1], [0, 1, 2], range(6), [0, 50, 100], [1, 2, 5]],
)
def test_true_scales_load(scale):
    rating = np.random.default_rng(0).choice(list(scale), 300)
    assert len(load(frame(user=range(300), item=1, rating=rating))) == 300


def test_codes_beside_a_stated_scale_in_words_and_in_a_test_file():
    extra = frame(user=[1], item=[104], rating=[255])
    (data,) = offers(pd.concat([PLAIN, extra]), "outside the scale", scale="0,100")
    assert len(data) == 12 and data.origin["dropped"]["not_rated"] == 1
    worded = pd.concat([PLAIN, extra.assign(rating="Not rated")])
    assert is_plain(load(worded, DataOptions(not_rated=[-1, "not rated"])))
    with pytest.raises(LtlabError, match="--not-rated 255"):
        load(PLAIN, test=extra)


@pytest.mark.parametrize("code", [7, 8])
def test_a_code_just_above_the_scale_stops(many, code):
    dropped, kept = offers(many.assign(rating=many["rating"].mask(many.index < 9, code)), "apart")
    assert (len(dropped), len(kept)) == (591, 600)


@pytest.mark.parametrize(
    "counts", [[48, 22, 33, 32, 33, 32], [42, 6, 6, 12, 12, 36, 30, 66, 120, 96, 174]]
)
def test_true_zeros_load(counts):
    rating = np.repeat(range(len(counts)), counts)
    assert len(load(frame(user=range(len(rating)), item=1, rating=rating))) == len(rating)


@pytest.mark.parametrize("top, share", [(10, 0.07), (10, 0.02), (5, 0.03)])
def test_a_few_zeros_stop_unless_they_fall_on_poorly_rated_items(top, share):
    rng, rows = np.random.default_rng(0), np.arange(10_000)
    opinion = rng.normal(0.7, 0.1, 200)[rows % 200] + rng.normal(0, 0.17, len(rows))
    rated = frame(user=rows // 20, item=rows % 200, rating=(top * opinion).round().clip(1, top))

    def with_zeros(marked):
        return rated.assign(rating=rated["rating"].mask(marked, 0))

    dropped, _, kept = offers(with_zeros(unrated := rng.random(len(rows)) < share), "not rated")
    assert (len(dropped), len(kept)) == (len(rows) - unrated.sum(), len(rows))
    assert len(load(with_zeros(opinion < np.quantile(opinion, share)))) == len(rows)


@pytest.mark.parametrize("cells", [[True, False], ["Recommended", "Not Recommended"]])
def test_thumbs_are_ones_and_zeros(cells):
    rated, _ = offers(frame(user=USER, item=ITEM, answer=cells * 6), "answer could be one")
    assert list(rated.values[rated.positions.argsort()]) == [1, 0] * 6


@pytest.mark.parametrize("cells", [["good", "bad"], ["4/5", "4/10"]])
def test_other_words_must_be_written_as_numbers(cells):
    with pytest.raises(LtlabError, match="Write the ratings as numbers"):
        load(PLAIN.assign(rating=cells * 6))
