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
from ltlab.engine.lists.selection import NO_ITEM, TILE, Loans, Selection, Tiles, TopLists, as_tiles
from ltlab.errors import LtlabError
from ltlab.machine import one_thread

BLOCK_CELLS = 2**23
"""About how many scores a ranker is asked for at once."""
SIMILARITY_SHRINKAGE = 10

Memo = Callable[[Hashable, Callable[[], Any]], Any]
"""Given a key and a way to compute its value, the value."""


def _afresh(key: Hashable, compute: Callable[[], Any]) -> Any:
    return compute()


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

    @cached_property
    def median_weight(self) -> float:
        """The median of the items' weights, with each item counted once for each interaction."""
        median = np.quantile(self.weights, 0.5, weights=self.popularity, method="inverted_cdf")
        return float(median) or 1.0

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
        found = self._select(
            lambda rows: memos[0](rows.start, lambda: as_tiles(self.ranker_scores(matrix[rows]))),
            left_out,
            self.weights,
            count,
            eligible,
            memos[1],
        )
        if self.newcomers is not None and (empty := np.diff(histories.starts) == 0).any():
            order = self._by_newcomers
            items = (order if eligible is None else order[eligible[order]])[:count]
            found.items[empty, : len(items)] = items
            found.scores[empty, : len(items)] = self.newcomers[items]
        return found

    def scores(self, histories: Histories) -> Floats:
        """The final scores, users × items, for a few users. Seen items keep theirs."""
        own = self.ranker_scores(histories.matrix(self.n_items, self.history_days))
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
            return as_tiles(self.added_scores(probes))

        weights = (self.popularity + SIMILARITY_SHRINKAGE).astype(np.float32) ** np.float32(-0.5)
        found = self._select(raised, own, weights, count, eligible)
        unrelated = found.scores <= 0
        found.items[unrelated], found.scores[unrelated] = NO_ITEM, -np.inf
        return found

    def _select(
        self,
        tiles_of: Callable[[slice], Tiles],
        left_out: sparse.csr_array,
        weights: Floats,
        count: int,
        eligible: Bools | None,
        memo: Memo = _afresh,
    ) -> TopLists:
        """A list for each row of `left_out`, from the ranker's scores that `tiles_of` gives."""
        lenders, candidates = self.lenders, self.candidates
        if eligible is not None:
            candidates = candidates[eligible[candidates]]
        own_weights, lent_weights = self._split(weights)
        selection = Selection(left_out, candidates, min(count, self.n_items))

        # A function, so that one block's scores are freed before the next block's are made.
        def add(rows: slice) -> None:
            for first, tile in zip(range(rows.start, rows.stop, TILE), tiles_of(rows), strict=True):
                lent = memo((lenders, first), partial(dense_product, lenders.members, tile))
                selection.add(first, tile, own_weights, Loans(lent, lenders.serving, lent_weights))

        for rows in self.blocks(left_out.shape[0] if count else 0):
            add(rows)
        return selection.lists()

    def _split(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weights of an item's own score, and of its group's, so that it lends itself none."""
        gain = np.float32(self.borrow) * self.lenders.share
        return weights * (1 - gain * self.lenders.own), weights * gain

    def blocks(self, rows: int) -> list[slice]:
        """The runs of `rows` histories that the ranker is asked about at once."""
        size = max(BLOCK_CELLS // self.n_items // TILE, 1) * TILE
        return [slice(first, min(first + size, rows)) for first in range(0, rows, size)]

    def ranker_scores(self, histories: sparse.csr_array) -> Floats:
        """The ranker's scores, or the items' popularity for a user of whom it can say nothing."""
        scores = self._scores(histories)
        # A look at a few popular items usually settles it.
        if scores[:, self._most_popular].any(axis=1).all():
            return scores
        if (silent := ~scores.any(axis=1)).any():
            scores = scores.copy(order="K")
            scores[silent] = self.popularity / self.popularity.sum()
        return scores

    def added_scores(self, histories: sparse.csr_array) -> Floats:
        """What the histories add to the scores that the ranker gives everyone."""
        scores = self._scores(histories)
        return scores - self._for_anyone if self._for_anyone.any() else scores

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
        """The ranker's scores for an empty history."""
        return self._scores(sparse.csr_array((1, self.n_items), dtype=np.float32))

    @cached_property
    def _by_newcomers(self) -> Ints:
        assert self.newcomers is not None
        return self.candidates[np.argsort(-self.newcomers[self.candidates], kind="stable")]

    @cached_property
    def _most_popular(self) -> Ints:
        return np.argpartition(-self.popularity, min(TILE, self.n_items - 1))[:TILE]
