"""Some of a data set's rows, as a data set."""

from dataclasses import replace

import numpy as np

from ltlab.arrays import Bools, Ints
from ltlab.data import Catalogue, Ratings
from ltlab.data.cleaning.merging import renumbered


def take(data: Ratings, marked: Bools) -> Ratings:
    """The marked rows. Codes stay the same."""
    rows = np.flatnonzero(marked)
    return replace(
        data,
        users=data.users[rows],
        items=data.items[rows],
        values=data.values[rows],
        times=None if data.times is None else data.times[rows],
        positions=data.positions[rows],
        given_test=None,
        events=None,
    )


def compact(data: Ratings) -> Ratings:
    """Without the ids that have no row, as if these rows were a file of their own."""

    def in_use(codes: Ints, catalogue: Catalogue) -> tuple[Ints, Catalogue]:
        codes, occurs = renumbered(codes, len(catalogue))
        return codes, Catalogue(catalogue.ids[occurs], catalogue.table)

    users, user_catalogue = in_use(data.users, data.user_catalogue)
    items, item_catalogue = in_use(data.items, data.item_catalogue)
    return replace(
        data, users=users, items=items, user_catalogue=user_catalogue, item_catalogue=item_catalogue
    )
