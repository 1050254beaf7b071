"""A synthetic log of interactions, for the tests of ranking."""

from dataclasses import replace

from ltlab.data import Ratings
from ltlab.data.demo import synthetic


def synthetic_log(
    ratings: int = 30_000, users: int = 800, items: int = 1_200, seed: int = 0
) -> Ratings:
    """The pairs that `synthetic` rates 4 or 5, as a log in which a 5 counts twice."""
    rated = synthetic(ratings, users, items, seed)
    liked = rated.values >= 4
    log = Ratings.from_columns(
        rated.user_catalogue.ids[rated.users[liked]],
        rated.item_catalogue.ids[rated.items[liked]],
        rated.values[liked] - 3,
        None if rated.times is None else rated.times[liked],
    )
    return replace(log.with_tables_of(rated), explicit=False, origin={"source": "a synthetic log"})
