import numpy as np
import pytest

from data.exports import frame


@pytest.fixture
def saved(tmp_path):
    def save(content, name="ratings.csv"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def many():
    """600 ratings from 1 to 5, by 150 users with four each."""
    rng = np.random.default_rng(0)
    stars = rng.choice([1, 2, 3, 4, 5], 600, p=[0.07, 0.08, 0.18, 0.3, 0.37])
    users = [f"u{row // 4}" for row in range(600)]
    return frame(user=users, item=1001 + np.arange(600) % 97, rating=stars)
