"""The test pairs that lists are judged by, and the users who get a list."""

from dataclasses import dataclass

import numpy as np

from ltlab.arrays import Bools, Ints
from ltlab.contract.fold import Fold
from ltlab.hashing import mix
from ltlab.splits import Split
from ltlab.tasks.tested import segments_of

NEW_USER = 2
"""The place of `new_user` in `SEGMENTS`."""


@dataclass(frozen=True)
class Targets:
    """A split's test pairs that count. The first four arrays have an entry for each pair."""

    rows: Ints
    """Its row in the split's test rows."""
    items: Ints
    """Its item, by the fold's codes."""
    segments: Ints
    lists: Ints
    """Its user's place in `users`. All new users share one more list, after those."""
    users: Ints
    """The users with a history and a pair, by the fold's codes."""
    liked: float | None
    """The lowest rating that counts; None in an interaction log."""

    @classmethod
    def of(
        cls, split: Split, fold: Fold, liked: float | None, keeps_seen: bool, most_users: int | None
    ) -> "Targets":
        """The liked and unseen test pairs.

        With `most_users`, of a seeded sample of that many, and of the same share of new users.
        """
        pairs, test = split.pairs, split.test
        counts = np.ones(len(test), bool)
        if fold.explicit:
            liked = float(np.median(fold.ratings)) if liked is None else liked
            counts = test.values >= liked
        if not keeps_seen:
            counts &= ~_is_seen(fold, pairs.users, pairs.items)
        segments = segments_of(fold, pairs)
        if most_users:
            hashes = mix(test.user_catalogue.hashes, split.seed)[test.users]
            returning = np.unique(hashes[counts & (segments != NEW_USER)])
            if len(returning) > most_users:
                counts &= hashes < returning[most_users]
        rows = np.flatnonzero(counts)
        is_new = segments[rows] == NEW_USER
        users = np.unique(pairs.users[rows[~is_new]])
        lists = np.where(is_new, len(users), np.searchsorted(users, pairs.users[rows]))
        liked = liked if fold.explicit else None
        return cls(rows, pairs.items[rows], segments[rows], lists, users, liked)

    def ranks(self, listed: Ints) -> Ints:
        """Each pair's place in its list, from 1; 0 if it is not there."""
        keys = ((np.arange(len(listed), dtype=np.int64)[:, None] << 32) + listed).ravel()
        order = np.argsort(keys)
        wanted = (self.lists.astype(np.int64) << 32) + self.items
        places = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
        return np.where(keys[places] == wanted, places % listed.shape[1] + 1, 0).astype(np.int16)


def _is_seen(fold: Fold, users: Ints, items: Ints) -> Bools:
    trained = fold.items.astype(np.int64) << 32 | fold.users
    asked = items.astype(np.int64) << 32 | users
    return trained[np.searchsorted(trained, asked).clip(max=len(trained) - 1)] == asked
