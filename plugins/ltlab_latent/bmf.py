"""The `bmf` learner: its parameters, and the way from a fold to a chain."""

from math import ceil
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

from ltlab.plugin import (
    Components,
    Floats,
    Fold,
    Grouping,
    Learner,
    Role,
    State,
    derive_seed,
    group_items,
    param,
)
from ltlab_latent.attributes import Attributes
from ltlab_latent.averages import Averages
from ltlab_latent.design import Design
from ltlab_latent.gibbs import BIASES
from ltlab_latent.groups import blind_grouping, group_labels
from ltlab_latent.implicit import Implicit
from ltlab_latent.newcomers import Shrinkage, moments_of, newcomer_weights
from ltlab_latent.posterior import FactorModel, Posterior
from ltlab_latent.products import row_products
from ltlab_latent.sampler import Chain
from ltlab_latent.sessions import WIDTHS, Sessions, session_runs, times_of, usable_times
from ltlab_latent.topics import topic_shares

WINDOWS = 5
BURN_IN_SHARE = 0.12
LOWEST_RANK = 16
TEST_SWEEP_SHARE = 0.12
SHORT_IMPLICIT = 24
BYTES_PER_CHARACTER = 7


class Sample(NamedTuple):
    posterior: Posterior
    residuals: Floats
    """Each training rating less its fitted value without session effects."""


class BayesianFactors(Learner):
    """Bayesian matrix factorisation with implicit feedback, and priors from groups and attributes.

    rating ≈ mean + user bias + item bias + user factors · item factors + session effects. The prior
    mean of every bias and factor is a regression on what else is known of that user or item.
    """

    name = "bmf"
    role = Role.CLOSING

    rank: int = param(
        32,
        "Most factors; sparse data gets one for every two ratings per user and item",
        ge=0,
        le=256,
    )
    sweeps: int = param(150, "Gibbs sweeps, of which the first 12% are discarded", ge=1)
    counts: bool = param(True, "Whether priors depend on the number of ratings")
    implicit: int = param(
        64, "Singular vectors of who rated what on which priors depend", ge=0, le=1024
    )
    fold_in: bool = param(True, "Whether a pair to predict is added to the implicit feedback")
    own_variances: bool = param(True, "Whether each user and item has its own noise and spread")
    groups: Literal["blind", "given", "none"] = param(
        "blind", "An item's group as a prior: regrouped without rating values, as given, or not"
    )
    attributes: bool = param(True, "Whether priors depend on numbers, categories and genres")
    location: bool = param(True, "Whether priors depend on location")
    words: bool = param(True, "Whether priors depend on the words of text columns")
    topics: int = param(8, "LDA topics of words and genres on which priors depend", ge=0, le=256)
    sessions: bool = param(
        True, "Whether a user's ratings of one minute, visit or day share an effect"
    )

    @property
    def ignores_grouping(self) -> bool:
        return self.groups == "none"

    @property
    def ignores_variables(self) -> bool:
        return True

    def fit(self, fold: Fold, grouping: Grouping) -> FactorModel:
        return FactorModel(
            self.sample_with(fold, grouping).posterior, self.shrinkage(fold, grouping)
        )

    def restore(self, state: State, registry: Components) -> FactorModel:
        return FactorModel.from_state(state)

    def sample_with(self, fold: Fold, grouping: Grouping) -> Sample:
        """The chain's result for a grouping. `hybrid` shares it through the fold's cache."""
        groups = []
        if self.groups != "none":
            used = blind_grouping(fold, grouping) if self.groups == "blind" else grouping
            groups = [group_labels(fold, used)]
        key = self, *(part.tobytes() for one in groups for part in (one.indptr, one.indices))
        return fold.for_component(self).cached(key, lambda: self.sample(fold, groups))

    def shrinkage(self, fold: Fold, grouping: Grouping) -> Shrinkage:
        """Measure how far to trust the model about newcomers, with a short chain on early rows."""
        short = self.shortened(TEST_SWEEP_SHARE)
        strategy = None if self.groups == "none" else grouping.strategy

        def fit_earlier(earlier: Fold) -> Posterior:
            if strategy is None:
                return short.sample(earlier, []).posterior
            return short.sample_with(earlier, group_items(earlier, strategy)).posterior

        key = "shrinkage", self, strategy
        return fold.for_component(self).cached(key, lambda: Shrinkage.fit(fold, fit_earlier))

    def shortened(self, share: float) -> Self:
        """A quicker model with a share of the sweeps, which errs in much the same way."""
        sweeps, implicit = ceil(share * self.sweeps), min(self.implicit, SHORT_IMPLICIT)
        return self.model_copy(update={"sweeps": sweeps, "implicit": implicit, "topics": 0})

    def cost(self, fold: Fold, grouping: Grouping | None = None) -> float:
        per_coordinate = 14 * len(fold) + 4 * _owners(fold) * (self.implicit + 10)
        return float(self.sweeps * (self._rank(fold) + 1) * per_coordinate)

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        per_owner = 40 * WINDOWS * (self._rank(fold) + BIASES) + 32 * (self.implicit + self.topics)
        text = BYTES_PER_CHARACTER * self._text_length(fold)
        return float(100 * len(fold) + (fold.n_users + fold.n_items) * per_owner + text)

    def _text_length(self, fold: Fold) -> int:
        tables = fold.from_tables(Attributes) if self.words or self.topics else ()
        return sum(table.text_length for table in tables if table)

    def _rank(self, fold: Fold) -> int:
        return min(self.rank, max(len(fold) // (2 * _owners(fold)), LOWEST_RANK))

    def _design(
        self,
        fold: Fold,
        rated: sparse.csr_array,
        table: Attributes | None,
        groups: list[sparse.csr_array],
    ) -> Design:
        implicit = Implicit.of(rated, self.implicit, fold.seed)
        numbers: list[Floats] = []
        labels, known = list(groups), implicit.counts > 0
        if table is not None:
            if self.attributes:
                numbers += table.numbers(known)
                labels += table.labels(known)
            if self.location:
                labels += table.places(known)
            if self.words:
                labels.append(table.words(known))
            if self.topics and (text := table.words_and_genres(known)).nnz:
                numbers.append(topic_shares(text, known, self.topics, fold.seed))
        return Design(implicit, self.counts, numbers, labels)

    def sample(self, fold: Fold, groups: list[sparse.csr_array]) -> Sample:
        rated = fold.matrix(np.ones(len(fold)))
        user_table, item_table = fold.from_tables(Attributes)
        designs = (
            self._design(fold, rated.T.tocsr(), user_table, []),
            self._design(fold, rated, item_table, groups),
        )
        raters, places = designs[0].places(fold.users), designs[1].places(fold.items)
        times = usable_times(fold)
        widths = WIDTHS if self.sessions and times is not None else ()
        by_user = np.lexsort((times_of(fold.pairs), raters) if widths else (raters,))
        runs = [session_runs(fold.pairs[by_user], width) for width in widths]
        spread = float(fold.ratings.std())
        targets = (fold.ratings - fold.mean) / (spread or 1.0)
        lengths, seed = [lengths for _, lengths in runs], derive_seed(fold.seed, self.name)
        options = self._rank(fold), self.own_variances, seed
        chain = Chain(targets, raters, places, by_user, designs, lengths, *options)
        user_draws, item_draws, effects = _average(chain, self.sweeps)

        moments = None if times is None else moments_of(times)
        new_users, new_items = (
            fold.matrix(newcomer_weights(codes, moments)) for codes in (fold.users, fold.items)
        )
        users = user_draws.estimate(designs[0], new_users.T, self.fold_in)
        items = item_draws.estimate(designs[1], new_items, self.fold_in)
        fitted = row_products(users.fitted, fold.users, items.fitted, fold.items)
        residuals = targets - fitted / len(user_draws.lengths)
        sessions = [
            Sessions.of(width, keys, means)
            for width, (keys, _), means in zip(widths, runs, effects, strict=True)
        ]
        vectors = users.vectors(items, residuals), items.vectors(users, residuals)
        posterior = Posterior(fold.mean, spread, *vectors, sessions)
        return Sample(posterior, (spread * residuals).astype(np.float32))


def _owners(fold: Fold) -> int:
    return int(np.count_nonzero(fold.activity) + np.count_nonzero(fold.popularity))


def _average(chain: Chain, sweeps: int) -> tuple[Averages, Averages, list[Floats]]:
    """Run the chain, and average the users', the items' and the sessions' draws."""
    burn_in = int(BURN_IN_SHARE * sweeps)
    kept = sweeps - burn_in
    windows = np.arange(kept) * min(WINDOWS, kept) // kept
    users, items = (Averages(side, np.bincount(windows)) for side in (chain.users, chain.items))
    effects = [np.zeros(len(session.counts)) for session in chain.sessions]
    for number in chain.sweeps(sweeps):
        if number >= burn_in:
            users.add(windows[number - burn_in])
            items.add(windows[number - burn_in])
            for mean, session in zip(effects, chain.sessions, strict=True):
                mean += session.values[0] / kept
    return users, items, effects
