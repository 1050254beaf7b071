"""myFM's Bayesian factorisation machine, set up as "SVD++ flipped" (Rendle et al., 2019)."""

import io
import warnings
from contextlib import redirect_stderr
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from ltlab.plugin import Choice, Floats, Fold, Grouping, Learner, Pairs, Profile, Range, Role, param

BURN_IN = 5
"""The sweeps that myFM discards."""
MOST_LEVELS = 21
"""A scale with more levels than this is taken as continuous."""


@dataclass(frozen=True)
class _Fitted:
    machine: Any
    users: sparse.csr_matrix
    items: sparse.csr_matrix
    levels: Floats | None
    """The rating of each class, if the model is ordinal."""

    def blocks(self, pairs: Pairs) -> list[Any]:
        """The features of the pairs' users and items, each stored once."""
        from myfm import RelationBlock

        blocks = []
        for codes, features in ((pairs.users, self.users), (pairs.items, self.items)):
            present, places = np.unique(codes, return_inverse=True)
            blocks.append(RelationBlock(places, features[present]))
        return blocks

    def predict(self, pairs: Pairs) -> Floats:
        if self.levels is None:
            return self.machine.predict(None, X_rel=self.blocks(pairs))
        return self.machine.predict_proba(None, X_rel=self.blocks(pairs)) @ self.levels


class MyFm(Learner):
    """myFM: a factorisation machine on users, items and who rated what, by Gibbs sampling."""

    name = "myfm"
    role = Role.PEER
    libraries = ("myfm", "setuptools")
    ignores_grouping: ClassVar[bool] = True
    ignores_variables: ClassVar[bool] = True

    rank: int = param(10, "Factors", ge=1, search=Range(4, 64, log=True))
    sweeps: int = param(200, "Gibbs sweeps", gt=BURN_IN, search=Choice((200, 300, 512)))
    implicit: bool = param(True, "Whether a user's items and an item's users are features")
    ordinal: bool = param(
        False, "Whether ratings are ordered classes (ordered probit)", search=Choice((False, True))
    )

    @classmethod
    def first_tries(cls, profile: Profile) -> list[dict[str, Any]]:
        return [{}, {"rank": 20, "sweeps": 300, "ordinal": True}, {"rank": 32, "sweeps": 300}]

    def fit(self, fold: Fold, grouping: Grouping) -> _Fitted:
        with warnings.catch_warnings(action="ignore"):  # It imports pkg_resources.
            from myfm import MyFMOrderedProbit, MyFMRegressor

        rated = fold.matrix(np.ones(len(fold)))
        sides = [self._features(rated.T.tocsr()), self._features(rated)]
        levels, classes = np.unique(fold.ratings, return_inverse=True)
        ordinal = self.ordinal and 2 < len(levels) <= MOST_LEVELS
        kind = MyFMOrderedProbit if ordinal else MyFMRegressor
        model = _Fitted(
            kind(rank=self.rank, random_seed=fold.seed % 2**31),
            sparse.csr_matrix(sparse.hstack(sides[0])),
            sparse.csr_matrix(sparse.hstack(sides[1])),
            levels if ordinal else None,
        )
        with redirect_stderr(io.StringIO()):  # Its progress bar.
            model.machine.fit(
                None,
                classes if ordinal else fold.ratings,
                X_rel=model.blocks(fold.pairs),
                n_iter=self.sweeps,
                n_kept_samples=self.sweeps - BURN_IN,
                group_shapes=[group.shape[1] for side in sides for group in side],
            )
        return model

    def cost(self, fold: Fold, grouping: Grouping) -> float:
        return (100.0 if self.implicit else 50.0) * len(fold) * self.rank * self.sweeps

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        """myFM keeps every sample."""
        features = (fold.n_users + fold.n_items) * (1 + self.implicit)
        return 8.0 * features * (self.rank + 1) * self.sweeps

    def _features(self, rated: sparse.csr_array) -> list[sparse.csr_array]:
        """The features of users, or of items, in groups that each have their own prior.

        One group is the id. With `implicit`, another is a user's items or an item's users.
        """
        counts = np.diff(rated.indptr)
        # An id without ratings has no feature, as in myFM's own examples.
        own = sparse.eye_array(len(counts), format="csr")[:, counts > 0]
        if not self.implicit:
            return [own]
        partners = sparse.diags_array(np.maximum(counts, 1) ** -0.5) @ rated
        return [own, partners[:, np.unique(rated.indices)]]
