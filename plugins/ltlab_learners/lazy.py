"""What the learners that keep their rows, and do their work at each query, have in common."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ltlab.plugin import (
    Components,
    Floats,
    Fold,
    Grouping,
    Ints,
    Learner,
    Model,
    Pairs,
    State,
    Stateful,
    Variables,
    kernel,
    starts_of,
)
from ltlab_learners.rows import Groups, Rows

QUERY_SHARE = 0.1
"""Fitting is free, so `cost` counts one query for every ten training ratings."""


class LazyLearner(Learner):
    """Distances are Euclidean, with each variable scaled by its range over the group and query."""

    independent = True

    def fit(self, fold: Fold, grouping: Grouping) -> Model:
        return _Stored(self, fold.variables, grouping.serving, Groups.of(grouping), self.keep(fold))

    def restore(self, state: State, registry: Components) -> Model:
        return _Stored.from_state(state, learner=self)

    def keep(self, fold: Fold) -> tuple[Rows, ...]:
        return (Rows.of(fold, fold.variables),)

    @abstractmethod
    def answer(self, kept: list[Rows], groups: Groups, starts: Ints, queries: Floats) -> Floats:
        """A rating for each of the queries × variables. Group g's begin at `starts[g]`."""


def query_rows(fold: Fold, grouping: Grouping) -> float:
    """How many (query, training row) pairs there are to compare."""
    return QUERY_SHARE * float(fold.popularity @ grouping.served_sizes(fold))


@dataclass(frozen=True)
class _Stored(Stateful):
    holds = "ratings"

    learner: LazyLearner
    variables: Variables
    serving: Ints
    groups: Groups
    kept: tuple[Rows, ...]

    def predict(self, pairs: Pairs) -> Floats:
        serving = self.serving[pairs.items]
        order = np.argsort(serving, kind="stable")
        queries = self.variables.of(pairs.users[order], pairs.items[order])
        kept, starts = [rows.locked() for rows in self.kept], starts_of(np.bincount(serving))
        answers = np.empty(len(pairs))
        answers[order] = self.learner.answer(kept, self.groups, starts, queries)
        return answers


@kernel
def range_factor(low: float, high: float, value: float) -> float:
    """What scales a variable's differences, for a query with this value."""
    span = max(high, value) - min(low, value)
    return 1 / span if span > 0 else 0.0


@kernel
def admit(heap: Floats, distance: float) -> None:
    """Replace the largest distance of a max-heap, `heap[0]`, with a smaller one."""
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap) and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= distance:
            break
        heap[place], place = heap[child], child
    heap[place] = distance
