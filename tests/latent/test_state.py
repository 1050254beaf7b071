"""Saved `bmf` and `hybrid` models, with times and newcomers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ltlab.model.state_files import read_state, write_state
from ltlab.plugin import Fold, Pairs, Pipeline, state_of


@pytest.mark.parametrize("learner", ["bmf", "hybrid"])
def test_a_restored_model_answers_timed_pairs_and_newcomers_as_fitted(
    small, registry, fit, learner, tmp_path
):
    fitted = fit(Fold.of(small, (small.users > 2) & (small.items > 2), registry), learner)
    write_state(state_of(fitted), tmp_path)
    restored = Pipeline.restore(read_state(tmp_path), fitted.learner, registry)

    times = np.where(np.arange(len(small)) % 3, small.times, np.nan)
    pairs = Pairs(small.users, small.items[::-1], times)
    expected = fitted.predict(pairs).values
    assert_array_equal(restored.predict(pairs).values, expected)
    assert (restored.predict(Pairs(pairs.users, pairs.items)).values != expected).any()
    alone = [restored.predict(pairs[row : row + 1]).values.item() for row in range(0, 600, 31)]
    assert_array_equal(alone, expected[:600:31])
