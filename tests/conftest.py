import os
from pathlib import Path

import pytest

from ltlab.data.demo import synthetic
from ltlab.plugin import Registry


@pytest.fixture(scope="session")
def registry():
    return Registry()


@pytest.fixture(scope="session")
def small():
    """Few enough ratings for naive loops, with items that some folds never train on."""
    return synthetic(ratings=2_500, users=120, items=260, seed=1)


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds ml-100k and the other published data sets."""
    if not (folder := os.environ.get("LTLAB_TEST_DATA")):
        pytest.skip("LTLAB_TEST_DATA is not set")
    return Path(folder)
