"""A fitted ranker with its borrowing and weights: all that lists need, without the fold."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from ltlab.arrays import Bools, Floats, Ints
from ltlab.contract.fold import Components
from ltlab.contract.products import dense_product
from ltlab.contract.ranker import Ranker, Scorer
from ltlab.contract.state import State, Stateful
from ltlab.engine.lists.borrowing import Lenders
from ltlab.engine.lists.histories import Histories
from ltlab.engine.lists.selection import NO_ITEM, TILE, Tiles, TopLists, as_tiles, select
from ltlab.errors import LtlabError
from ltlab.machine import one_thread

BLOCK_CELLS = 2**23
"""About how many scores a ranker is asked for at once."""
SIMILARITY_SHRINKAGE = 10

Memo = Callable[[Hashable, Callable[[], Any]], Any]
"""Given a key and a way to compute its value, the value."""


def _afresh(key: Hashable, compute: Callable[[], Any]) -> Any:
    return compute()


@dataclass(frozen=True)
class Reasons:
    """Why an item has its score. Items are codes, and each array is sorted by its amounts."""

    score: float
    history: Ints
    """The user's items that raise the score."""
    raised_by: Floats
    """What each would add, were it the only one."""
    without_history: float
    """The part of the score that every user gets."""
    lenders: Ints
    """The items of its group that it gains from."""
    lent: Floats
    borrowed: float
    """The part of the score that comes from its group."""


@dataclass(frozen=True, eq=False)
class Recommender(Stateful):
    """An item's score is `weights` · (the ranker's + `borrow` · what its group lends)."""

    ranker: Ranker
    scorer: Scorer
    lenders: Lenders
    borrow: float
    weights: Floats
    history_days: float
    popularity: Ints
    candidates: Ints
    """The items that may be listed, in the order of their seeded hashes."""
    keeps_seen: bool = False
    newcomers: Floats | None = None
    """The final scores for an empty history, unless the ranker's own serve."""

    @classmethod
    def restore(cls, state: State, ranker: Ranker, registry: Components) -> "Recommender":
        scorer = ranker.restore(state["scorer"], registry)
        return cls.from_state(state, ranker=ranker, scorer=scorer)

    @property
    def n_items(self) -> int:
        return len(self.weights)

    def lists(
        self,
        histories: Histories,
        count: int,
        eligible: Bools | None = None,
        memos: tuple[Memo, Memo] = (_afresh, _afresh),
    ) -> TopLists:
        """The `count` best items for each history, among the `eligible` if that mask is given.

        `memos` may remember the ranker's scores for these histories, and the groups' sums of them.
        """
        matrix = histories.matrix(self.n_items, self.history_days)
        left_out = sparse.csr_array(matrix.shape) if self.keeps_seen else matrix
        found = self._best(
            lambda rows: memos[0](rows.start, lambda: as_tiles(self._ranked(matrix[rows]))),
            left_out,
            self.weights,
            count,
            eligible,
            memos[1],
        )
        if self.newcomers is not None and (empty := np.diff(histories.starts) == 0).any():
            items = (
                self._by_newcomers
                if eligible is None
                else self._by_newcomers[eligible[self._by_newcomers]]
            )
            items = items[:count]
            found.items[empty, : len(items)] = items
            found.scores[empty, : len(items)] = self.newcomers[items]
        return found

    def scores(self, histories: Histories) -> Floats:
        """The final scores, users × items, for a few users. Seen items keep theirs."""
        own = self._ranked(histories.matrix(self.n_items, self.history_days))
        own_weights, lent_weights = self._split(self.weights)
        lent = np.vstack((dense_product(self.lenders.members, own.T), np.zeros(len(own))))
        final = own * own_weights + lent[self.lenders.serving].T * lent_weights
        if self.newcomers is not None:
            final[np.diff(histories.starts) == 0] = self.newcomers
        return final

    def similar(self, items: Ints, count: int, eligible: Bools | None = None) -> TopLists:
        """For each of `items`, those whose scores it raises most, for their popularity.

        An item without interactions is stood in for by its group. Trends play no part.
        """
        items = np.asarray(items, np.int32)
        own = Histories(np.arange(len(items) + 1), items, None).matrix(self.n_items)

        def raised(rows: slice) -> Tiles:
            new = sparse.diags_array((self.popularity[items[rows]] == 0).astype(np.float32))
            probes = own[rows] + new @ self.lenders.of_items(items[rows])
            return as_tiles(self._scores(probes) - self._for_anyone)

        weights = (self.popularity + SIMILARITY_SHRINKAGE).astype(np.float32) ** np.float32(-0.5)
        found = self._best(raised, own, weights, count, eligible)
        unrelated = found.scores <= 0
        found.items[unrelated], found.scores[unrelated] = NO_ITEM, -np.inf
        return found

    def reasons(self, history: Histories, items: Ints) -> list[Reasons]:
        """Why each of `items` has its score, for the one user of `history`."""
        items = np.asarray(items, np.int32)
        if self.newcomers is not None and not len(history.items):
            none = items[:0], np.zeros(0)
            return [Reasons(one, *none, one, *none, 0.0) for one in self.newcomers[items].tolist()]
        matrix = history.matrix(self.n_items, self.history_days)
        weights = self.weights[items]
        lenders = sparse.diags_array(self.borrow * weights) @ self.lenders.of_items(items)
        mixture = lenders + sparse.csr_array((weights, (range(len(items)), items)), lenders.shape)
        scores = self._ranked(matrix)[0]
        singles = sparse.csr_array(
            (matrix.data, matrix.indices, np.arange(matrix.nnz + 1, dtype=np.int32)),
            (matrix.nnz, self.n_items),
        )
        raised = np.zeros((len(items), matrix.nnz))
        for rows in self._blocks(matrix.nnz):
            raised[:, rows] = mixture @ (self._scores(singles[rows]) - self._for_anyone).T
        totals = mixture @ scores
        for_anyone = mixture @ self._for_anyone[0] if raised.any() else totals
        found = []
        for row in range(len(items)):
            group = lenders[[row]]
            lent = group.data * scores[group.indices]
            found.append(
                Reasons(
                    float(totals[row]),
                    *_largest_first(matrix.indices, raised[row]),
                    float(for_anyone[row]),
                    *_largest_first(group.indices, lent),
                    float(lent.sum()),
                )
            )
        return found

    def _best(
        self,
        tiles_of: Callable[[slice], Tiles],
        left_out: sparse.csr_array,
        weights: Floats,
        count: int,
        eligible: Bools | None,
        memo: Memo = _afresh,
    ) -> TopLists:
        lenders, candidates = self.lenders, self.candidates
        if eligible is not None:
            candidates = candidates[eligible[candidates]]
        own_weights, lent_weights = self._split(weights)
        starts, seen = left_out.indptr.astype(np.int64), left_out.indices.astype(np.int32)
        found = TopLists.empty(left_out.shape[0], min(count, self.n_items))
        for rows in self._blocks(left_out.shape[0] if count else 0):
            for first, tile in zip(range(rows.start, rows.stop, TILE), tiles_of(rows), strict=True):
                last = first + tile.shape[1]
                select(
                    tile,
                    memo((lenders, first), partial(dense_product, lenders.members, tile)),
                    lenders.serving,
                    own_weights,
                    lent_weights,
                    candidates,
                    starts[first : last + 1],
                    seen,
                    found.items[first:last],
                    found.scores[first:last],
                )
        return found

    def _split(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weights of an item's own score, and of its whole group's, which includes its own."""
        gain = np.float32(self.borrow) * self.lenders.share
        return weights * (1 - gain * self.lenders.own), weights * gain

    def _blocks(self, rows: int) -> list[slice]:
        size = max(BLOCK_CELLS // self.n_items // TILE, 1) * TILE
        return [slice(first, min(first + size, rows)) for first in range(0, rows, size)]

    def _ranked(self, histories: sparse.csr_array) -> Floats:
        """The ranker's scores, or the items' popularity for a user of whom it can say nothing."""
        scores = self._scores(histories)
        unsure = np.flatnonzero(scores[:, self._most_popular] == 0)
        if len(silent := unsure[~scores[unsure].any(axis=1)]):
            scores = scores.copy()
            scores[silent] = self.popularity / self.popularity.sum()
        return scores

    def _scores(self, histories: sparse.csr_array) -> Floats:
        with one_thread():
            given = self.scorer.scores(histories)
        scores = np.asarray(given.toarray() if sparse.issparse(given) else given, np.float32)  # type: ignore[attr-defined]
        if scores.shape != histories.shape:
            raise LtlabError(
                f"Ranker {self.ranker.name!r} returned scores of shape {scores.shape} "
                f"for {histories.shape[0]} users and {self.n_items} items."
            )
        return scores

    @cached_property
    def _for_anyone(self) -> Floats:
        return self._scores(sparse.csr_array((1, self.n_items), dtype=np.float32))

    @cached_property
    def _by_newcomers(self) -> Ints:
        assert self.newcomers is not None
        return self.candidates[np.argsort(-self.newcomers[self.candidates], kind="stable")]

    @cached_property
    def _most_popular(self) -> int:
        return int(self.popularity.argmax())


def _largest_first(items: Ints, amounts: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(-amounts, kind="stable")[: np.count_nonzero(amounts > 0)]
    return items[order], amounts[order]
