"""From a fold to predictions: group, fit, predict, fill the gaps and clip."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ltlab.arrays import Bools, Floats, Ints, read_only
from ltlab.contract.biases import BiasModel
from ltlab.contract.fold import Components, Fold
from ltlab.contract.grouping import NO_GROUP, Grouping, Strategy
from ltlab.contract.learner import Learner, Model
from ltlab.contract.rows import Pairs
from ltlab.contract.state import State, Stateful, state_of
from ltlab.contract.variables import Features
from ltlab.engine.memory import require_memory
from ltlab.errors import LtlabError


@dataclass(frozen=True)
class Predictions:
    values: Floats
    fallback: Bools
    """Where the bias model stood in, or the user or the item has no training rating."""


@dataclass(frozen=True)
class FoldSummary(Stateful):
    """What a saved model keeps of its `Fold`, by the same names: counts and biases, no rating."""

    scale: tuple[float, float]
    features: Features
    activity: Ints
    popularity: Ints
    biases: BiasModel

    @classmethod
    def of(cls, fold: Fold) -> "FoldSummary":
        return cls(fold.scale, fold.features, fold.activity, fold.popularity, fold.biases)


@dataclass(frozen=True)
class Pipeline(Stateful):
    """A learner fitted to all the groups of a strategy."""

    fold: Fold
    """A `FoldSummary` once restored."""
    grouping: Grouping
    learner: Learner
    model: Model

    @classmethod
    def fit(cls, fold: Fold, strategy: Strategy, learner: Learner) -> "Pipeline":
        return cls.fit_groups(fold, grouping_for(fold, strategy, learner), learner)

    @classmethod
    def fit_groups(cls, fold: Fold, grouping: Grouping, learner: Learner) -> "Pipeline":
        if learner.ignores_variables:
            fold = fold.plain()
        own = fold.for_component(learner)
        require_memory(learner.memory(own, grouping), f"Learner {learner.name!r}")
        return cls(fold, grouping, learner, learner.fit(own, grouping))

    @classmethod
    def restore(cls, state: State, learner: Learner, registry: Components) -> "Pipeline":
        """The pipeline whose `state()` this was, with a summary in place of its fold."""
        model = learner.restore(state["model"], registry)
        fold = FoldSummary.from_state(state["fold"])
        return cls.from_state(state, fold=fold, learner=learner, model=model)

    def state(self) -> State:
        fold, model = FoldSummary.of(self.fold), state_of(self.model)
        return {"fold": fold, "grouping": self.grouping, "model": model}

    def predict(self, pairs: Pairs) -> Predictions:
        return _filled_and_clipped(self.fold, pairs, self.answers(pairs))

    def answers(self, pairs: Pairs) -> Floats:
        """The model's own values: unclipped, and NaN where it has none."""
        if not self.fold.features.side:
            pairs = replace(pairs, times=None)
        asked = np.arange(len(pairs))
        if self.learner.independent:
            asked = asked[self.grouping.serving[pairs.items] != NO_GROUP]
        answers = np.full(len(pairs), np.nan)
        if len(asked):
            given = np.asarray(self.model.predict(pairs[asked]))
            if given.shape != asked.shape:
                raise LtlabError(
                    f"Learner {self.learner.name!r} returned an array of shape {given.shape} "
                    f"for {len(asked)} pairs."
                )
            answers[asked] = given
        return answers


def fit_predict(fold: Fold, grouping: Grouping, learner: Learner, pairs: Pairs) -> Predictions:
    """Predict as a `Pipeline` would, fitting only the groups that these pairs need."""
    if not learner.independent:
        return Pipeline.fit_groups(fold, grouping, learner).predict(pairs)

    # An item that stands alone has the same model under every strategy.
    asked = hash((pairs.users.tobytes(), pairs.items.tobytes(), _bytes_or_none(pairs.times)))
    known, earlier_answers = fold.for_component(fit_predict).cached(
        (learner, asked), lambda: (np.zeros(len(pairs), bool), np.empty(len(pairs)))
    )
    alone = grouping.alone[pairs.items]
    reused = alone & known
    answers = np.where(reused, earlier_answers, np.nan)
    groups = grouping.serving[pairs.items]
    wanted = ~reused & (groups != NO_GROUP)
    if wanted.any():
        needed = grouping.only(np.unique(groups[wanted]))
        answers[wanted] = Pipeline.fit_groups(fold, needed, learner).answers(pairs[wanted])
    earlier_answers[alone] = answers[alone]
    known[alone] = True
    return _filled_and_clipped(fold, pairs, answers)


def group_items(fold: Fold, strategy: Strategy) -> Grouping:
    """A strategy's grouping, checked, tidied and computed once.

    Strategies see the plain variables, so one grouping serves every variable set and recipe.
    """
    plain = fold.plain().for_component(strategy)

    def compute() -> Grouping:
        require_memory(strategy.memory(plain), f"Strategy {strategy.name!r}")
        grouping = strategy.group(plain)
        if fault := _why_invalid(grouping, fold.n_items):
            raise LtlabError(f"Strategy {strategy.name!r} returned an invalid grouping: {fault}.")
        return replace(_tidied(grouping, fold), strategy=strategy)

    return plain.for_component(group_items).cached(strategy, compute)


def grouping_for(fold: Fold, strategy: Strategy, learner: Learner) -> Grouping:
    """The strategy's grouping, or every item alone if the learner would ignore it anyway."""
    if not learner.ignores_grouping:
        return group_items(fold, strategy)
    rated = fold.popularity > 0
    labels = np.where(rated, np.arange(fold.n_items), NO_GROUP)
    return replace(Grouping.from_labels(labels, rated), strategy=strategy)


def _bytes_or_none(array: Floats | None) -> bytes | None:
    return None if array is None else array.tobytes()


def _why_invalid(grouping: Grouping, n_items: int) -> str | None:
    if not isinstance(grouping, Grouping):
        return f"it is a {type(grouping).__name__}, not a Grouping"
    if not sparse.issparse(grouping.members) or grouping.members.shape[1] != n_items:
        return f"`members` must be a sparse matrix with a column for each of the {n_items} items"
    serving = np.asarray(grouping.serving)
    if serving.shape != (n_items,) or serving.dtype.kind not in "iu":
        return f"`serving` must hold a whole number for each of the {n_items} items"
    if serving.min() < NO_GROUP or serving.max() >= len(grouping):
        return f"`serving` names a group that is not among its {len(grouping)}"
    listed = sparse.csr_array(grouping.members).indices
    if len(listed) and (listed.min() < 0 or listed.max() >= n_items):
        return "`members` lists an item that does not exist"
    if grouping.head is not None and np.shape(grouping.head) != (n_items,):
        return f"`head` must hold a flag for each of the {n_items} items"
    return None


def _tidied(grouping: Grouping, fold: Fold) -> Grouping:
    """Drop unrated members and then empty groups, and put each group's members in order."""
    members = sparse.csr_array(grouping.members, dtype=bool, copy=True)
    members.data &= (fold.popularity > 0)[members.indices]
    members.eliminate_zeros()
    members.sum_duplicates()
    head = np.zeros(fold.n_items, bool) if grouping.head is None else np.array(grouping.head, bool)
    counts = np.diff(members.indptr)
    tidy = Grouping.from_lists(counts, members.indices, np.asarray(grouping.serving), head)
    tidy = tidy.only(np.flatnonzero(counts))
    read_only(tidy.serving)
    return tidy


def _filled_and_clipped(fold: Fold, pairs: Pairs, answers: Floats) -> Predictions:
    missing = ~np.isfinite(answers)
    if missing.any():
        answers[missing] = fold.biases.predict(pairs[missing])
    cold = (fold.activity[pairs.users] == 0) | (fold.popularity[pairs.items] == 0)
    return Predictions(answers.clip(*fold.scale), missing | cold)
