"""The `bmf` learner: its parameters, and the way from a fold to a chain."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from ltlab.plugin import Floats, Fold, Grouping, Learner, Role, derive_seed, param
from ltlab_latent import attributes
from ltlab_latent.design import Design
from ltlab_latent.groups import blind_grouping, group_labels
from ltlab_latent.implicit import Implicit
from ltlab_latent.posterior import Averages, Posterior
from ltlab_latent.products import row_products
from ltlab_latent.sampler import BIASES, Chain
from ltlab_latent.sessions import WIDTHS, Sessions, session_keys, usable_times
from ltlab_latent.topics import topic_shares

WINDOWS = 5
BURN_IN_SHARE = 0.12
LOWEST_RANK = 8


class BayesianFactors(Learner):
    """Bayesian matrix factorisation with implicit feedback, and priors from groups and attributes.

    rating ≈ mean + user bias + item bias + user factors · item factors + session effects. The prior
    mean of every bias and factor is a regression on what else is known of that user or item.
    """

    name = "bmf"
    role = Role.CLOSING

    rank: int = param(
        32, "Most factors; sparse data gets one for each rating per user and item", ge=0, le=256
    )
    sweeps: int = param(150, "Gibbs sweeps, of which the first 12% are discarded", ge=1)
    counts: bool = param(True, "Whether priors depend on the number of ratings")
    implicit: int = param(
        64, "Singular vectors of who rated what on which priors depend", ge=0, le=1024
    )
    fold_in: bool = param(True, "Whether the pair asked about counts as implicit feedback")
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

    def fit(self, fold: Fold, grouping: Grouping) -> Posterior:
        groups = []
        if self.groups != "none":
            used = blind_grouping(fold, grouping) if self.groups == "blind" else grouping
            groups = [group_labels(fold, used)]
        key = self, *(part.tobytes() for one in groups for part in (one.indptr, one.indices))
        return fold.for_component(self).cached(key, lambda: self.sample(fold, groups))

    def cost(self, fold: Fold, grouping: Grouping | None = None) -> float:
        per_coordinate = 14 * len(fold) + 7 * _owners(fold) * (self.implicit + 10)
        return float(self.sweeps * (self._rank(fold) + 1) * per_coordinate)

    def memory(self, fold: Fold, grouping: Grouping) -> float:
        per_owner = 40 * WINDOWS * (self._rank(fold) + BIASES) + 32 * (self.implicit + self.topics)
        return float(100 * len(fold) + (fold.n_users + fold.n_items) * per_owner)

    def _rank(self, fold: Fold) -> int:
        return min(self.rank, max(len(fold) // _owners(fold), LOWEST_RANK))

    def _design(
        self,
        fold: Fold,
        rated: sparse.csr_array,
        table: pd.DataFrame | None,
        groups: list[sparse.csr_array],
    ) -> Design:
        implicit = Implicit.of(rated, self.implicit, fold.seed)
        numbers: list[Floats] = []
        labels, known = list(groups), implicit.counts > 0
        if table is not None:
            if self.attributes:
                numbers += attributes.numbers(table, known)
                labels += attributes.labels(table, known)
            if self.location:
                labels += attributes.places(table, known)
            if self.words:
                labels.append(attributes.words(table, known))
            if self.topics and (text := attributes.words_and_genres(table, known)).nnz:
                numbers.append(topic_shares(text, known, self.topics, fold.seed))
        return Design(implicit, self.counts, numbers, labels)

    def sample(self, fold: Fold, groups: list[sparse.csr_array]) -> Posterior:
        rated = fold.matrix(np.ones(len(fold)))
        designs = (
            self._design(fold, rated.T.tocsr(), fold.user_table, []),
            self._design(fold, rated, fold.item_table, groups),
        )
        times = usable_times(fold) if self.sessions else None
        by_user = np.lexsort((fold.users,) if times is None else (times, fold.users))
        periods = {
            width: np.unique(session_keys(fold.pairs, width), return_counts=True)
            for width in (() if times is None else WIDTHS)
        }
        spread = float(fold.ratings.std())
        targets = (fold.ratings - fold.mean) / (spread or 1.0)
        runs = [counts for _, counts in periods.values()]
        seed = derive_seed(fold.seed, self.name)
        chain = Chain(targets, by_user, designs, runs, self._rank(fold), self.own_variances, seed)
        users, items, effects = _average(chain, self.sweeps)

        places = np.cumsum(designs[1].rated)[fold.items] - 1
        fitted = row_products(users.fitted(), chain.raters, items.fitted(), places)
        return Posterior(
            fold.mean,
            spread,
            users.vectors(designs[0], self.fold_in),
            items.vectors(designs[1], self.fold_in),
            [
                Sessions(width, keys, means)
                for (width, (keys, _)), means in zip(periods.items(), effects, strict=True)
            ],
            (spread * (targets - fitted / len(users.lengths))).astype(np.float32),
        )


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
