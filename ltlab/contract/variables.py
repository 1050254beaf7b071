"""The eleven derived variables of Park and Tuzhilin (2008), from training ratings alone."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse

from ltlab.arrays import Floats, Ints, read_only, starts_of
from ltlab.contract.params import Choice, Parameters, param
from ltlab.contract.rows import TrainingRows
from ltlab.contract.state import State

USER_VARIABLES = (
    "c_aver_rating",
    "c_quantity",
    "c_seen_popularity",
    "c_seen_rating",
    "c_like_popularity",
    "c_like_rating",
    "c_dislike_popularity",
    "c_dislike_rating",
)
ITEM_VARIABLES = ("i_aver_rating", "i_popularity", "i_likability")
# The user variables of each set, numbered from 1 as in the paper. Every set has the item variables.
SETS = {1: (1, 2, 3, 4, 5, 6, 7, 8), 2: (1, 2, 5, 6), 3: (3, 4), 4: (1, 7, 8), 5: (3, 4, 5, 6)}
PSEUDO_RATINGS = 5
CROSSFIT_FOLDS = 10


class Features(Parameters):
    """The variables that learners see."""

    name = "features"

    set: int = param(1, "Which of the paper's five variable sets; 1 is all eleven", ge=1, le=5)
    recipe: Literal["paper", "shrunk", "crossfit"] = param(
        "shrunk",
        "Plain means, means shrunk to the global value, or shrunk and computed out of fold",
        search=Choice(("paper", "shrunk", "crossfit")),
    )
    side: bool = param(True, "Whether components may use side tables and rating times")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(USER_VARIABLES[number - 1] for number in SETS[self.set]) + ITEM_VARIABLES


@dataclass(frozen=True)
class Variables:
    """A row's variables are one row of `by_user` followed by one row of `by_item`.

    Both tables start with a row per code, which is what predictions use. Training row r uses
    `by_user[user_rows[r]]` and `by_item[item_rows[r]]`: the same rows, except under `crossfit`,
    where they point at further rows that were computed without r's inner fold.
    """

    by_user: Floats
    by_item: Floats
    user_rows: Ints
    item_rows: Ints
    codes: tuple[int, int] | None = None
    """The numbers of user and item codes, if the tables have further rows."""

    @property
    def width(self) -> int:
        return self.by_user.shape[1] + self.by_item.shape[1]

    def of(self, users: Ints, items: Ints) -> Floats:
        """The pairs × variables matrix to predict from."""
        return np.hstack((self.by_user.take(users, axis=0), self.by_item.take(items, axis=0)))

    def training(self, rows: Ints | slice = slice(None)) -> Floats:
        """The rows × variables matrix to learn from."""
        return self.of(self.user_rows[rows], self.item_rows[rows])

    def state(self) -> State:
        """The tables alone. Predictions do not need the training rows, which say who rated what."""
        none = read_only(np.empty(0, np.int32))
        users, items = self.codes or (None, None)
        tables = {"by_user": self.by_user[:users], "by_item": self.by_item[:items]}
        return tables | {"user_rows": none, "item_rows": none}

    def of_set(self, number: int) -> "Variables":
        return replace(self, by_user=read_only(self.by_user.take(np.array(SETS[number]) - 1, 1)))

    def standardised(self) -> "Variables":
        """Scale to mean 0 and variance 1 over the training rows. Constant variables become 0."""
        return replace(
            self,
            by_user=standardise(self.by_user, self.user_rows),
            by_item=standardise(self.by_item, self.item_rows),
        )


def standardise(table: Floats, rows: Ints) -> Floats:
    """Scale a table's columns to mean 0 and variance 1 over `rows`, which may repeat."""
    weights = np.bincount(rows, minlength=len(table)) / len(rows)
    centred = table - np.einsum("r,rc->c", weights, table)
    spread = np.sqrt(np.einsum("r,rc,rc->c", weights, centred, centred))
    constant = spread <= 1e-12 * np.abs(table).max(axis=0)
    return read_only(centred / np.where(constant, np.inf, spread))


def derive(fold: TrainingRows, recipe: str) -> Variables:
    """All eleven variables, by a recipe of `Features`."""
    by_user, by_item = _tables(fold, slice(None), 0 if recipe == "paper" else PSEUDO_RATINGS)
    if recipe != "crossfit" or len(fold) < 2:
        return Variables(read_only(by_user), read_only(by_item), fold.users, fold.items)

    inner = fold.inner_folds(CROSSFIT_FOLDS)
    tables = [by_user], [by_item]
    rows = np.empty_like(fold.users), np.empty_like(fold.items)
    for number in range(min(CROSSFIT_FOLDS, len(fold))):
        held = np.flatnonzero(inner == number)
        without = _tables(fold, np.flatnonzero(inner != number), PSEUDO_RATINGS)
        for side, codes in enumerate((fold.users, fold.items)):
            used, position = np.unique(codes[held], return_inverse=True)
            rows[side][held] = sum(map(len, tables[side])) + position
            tables[side].append(without[side][used])
    by_user, by_item = (read_only(np.vstack(parts)) for parts in tables)
    sizes = fold.n_users, fold.n_items
    return Variables(by_user, by_item, read_only(rows[0]), read_only(rows[1]), sizes)


def _tables(fold: TrainingRows, rows: Ints | slice, pseudo: int) -> tuple[Floats, Floats]:
    """The users × 8 and items × 3 tables of the given training rows."""
    users, items = fold.users[rows].astype(np.intp), fold.items[rows].astype(np.intp)
    ratings = fold.ratings[rows]
    overall = float(ratings.mean())

    def mean(sums: Floats, counts: Ints, prior: float, empty: float | Floats) -> Floats:
        shrunk = (sums + pseudo * prior) / np.maximum(counts + pseudo, 1)
        return np.where(counts > 0, shrunk, empty)

    quantity = np.bincount(users, minlength=fold.n_users)
    user_sums = np.bincount(users, ratings, fold.n_users)
    deviation = ratings - (user_sums / np.maximum(quantity, 1))[users]

    popularity = np.bincount(items, minlength=fold.n_items)
    item_mean = mean(np.bincount(items, ratings, fold.n_items), popularity, overall, overall)
    likability = mean(np.bincount(items, deviation, fold.n_items), popularity, 0.0, 0.0)

    # Each user has three cells: ratings at, above and below the user's mean. The margin keeps
    # rounding from deciding that a rating of 0.1 differs from a mean of 0.1.
    margin = 1e-12 * max(abs(overall), 1)
    cells = 3 * users + (deviation > margin) + 2 * (deviation < -margin)
    shape = 3 * fold.n_users, fold.n_items
    rated = sparse.csc_array((np.ones(len(cells)), cells, starts_of(popularity)), shape)
    totals = rated @ np.column_stack((np.ones(fold.n_items), popularity, item_mean))
    counts, popularities, means = totals.T.reshape(3, -1, 3)
    by_user = np.empty((fold.n_users, len(USER_VARIABLES)))
    by_user[:, 0] = mean(user_sums, quantity, overall, overall)
    by_user[:, 1] = quantity
    usual_popularity = float(popularity @ popularity / len(ratings))
    for column, sums, prior in ((2, popularities, usual_popularity), (3, means, overall)):
        seen = by_user[:, column] = mean(sums.sum(axis=1), quantity, prior, prior)
        by_user[:, column + 2] = mean(sums[:, 1], counts[:, 1], prior, seen)
        by_user[:, column + 4] = mean(sums[:, 2], counts[:, 2], prior, seen)
    if pseudo:
        # Models are fitted to rated users and items alone, so a newcomer stands for their average.
        # An item's popularity stays 0, since the group that serves it was chosen by that.
        for table, counts in (
            (by_user, quantity),
            (item_mean, popularity),
            (likability, popularity),
        ):
            table[counts == 0] = table[counts > 0].mean(axis=0)
    return by_user, np.column_stack((item_mean, popularity, likability))
