"""Which column is the user, the item, the rating or the amount, and the time.

Names propose columns and the data confirms one. Where two are plausible, the user must choose.
"""

from collections.abc import Callable

from ltlab.data.columns.checks import Proposal
from ltlab.data.columns.flag import ROLES, USUAL_ORDER, stated_positions
from ltlab.data.columns.header import IDS, Wanted
from ltlab.data.columns.names import VAGUE, named_as, rating_rank, simplified, words
from ltlab.data.columns.sample import TIME_WORDS, Sample
from ltlab.data.table import Table
from ltlab.wording import some

FEWEST_DATED_ITEMS = 20
AMOUNT_WORDS = words("quantity qty units plays played playtime listened watched")
COLUMNS_HINT = (
    "If it has that shape, name or number the columns: --columns USER,ITEM[,RATING[,TIME]]."
)


def assign_roles(table: Table, wanted: Wanted) -> dict[str, int]:
    """The position of each role's column. Without a rating, the table is a log."""
    header = [table.label(at) for at in range(table.width)]
    trained = wanted.training_columns
    if wanted.columns is not None:
        positions = stated_positions(table, wanted.columns)
    elif table.header is None:
        positions = _by_position(table)
    elif trained and all(header.count(name) == 1 for name in trained.values()):
        positions = {role: header.index(name) for role, name in trained.items()}
    else:
        positions = _ByName(table, wanted.pairs).assign(wanted.time_column)
    return {role: positions[role] for role in ROLES if role in positions}


def _by_position(table: Table) -> dict[str, int]:
    used = table.used_positions()
    if not len(IDS) <= len(used) <= len(USUAL_ORDER):
        count = some(len(used), "column")
        raise table.shape_error(
            f"found {count} and no header.", 0, COLUMNS_HINT if used[1:] else ""
        )
    if table.row(0)[used[0]].startswith(("(", "[", "<", "INSERT ")):
        raise table.shape_error("this looks like code or markup, not a table.", 0)
    if len(used) == 3 and Sample(table.sample(10, 10)).holds_times(used[2]):
        return dict(zip((*IDS, "time"), used, strict=True))
    return dict(zip(USUAL_ORDER, used, strict=False))


class _ByName(Proposal):
    """Fills `found` with the column that each role's names propose."""

    def assign(self, time_name: str | None) -> dict[str, int]:
        for role in IDS:
            self.found[role] = self.id_column(role)
        ratings = self.rating_columns()
        if ratings:
            self.found["rating"] = ratings[0]
        elif not self.pairs and (amounts := self.amount_columns()):
            self.found["amount"] = amounts[0]
        if (time := self.time_column(time_name)) is not None:
            self.found["time"] = time
        if not self.pairs:
            self.confirm(ratings)
        return self.found

    def filled(self, ranks: list[list[int]]) -> list[list[int]]:
        return _narrowed(ranks, self.sample.filled)

    def varying(self, ranks: list[list[int]]) -> list[list[int]]:
        ranks = _narrowed(ranks, lambda at: not self.sample.depends_on(at, self.found["item"]))
        return _narrowed(ranks, lambda at: not self.sample.depends_on(at, self.found["user"]))

    def id_column(self, role: str) -> int:
        if not (ranks := self.filled(named_as(role, self.header))):
            names = ", ".join(name[:30] for name in self.header[:12])
            raise self.table.shape_error(
                f"no {role} column in its header ({names}).", None, COLUMNS_HINT
            )
        if len(ranks[0]) > 1:
            raise self.ambiguity(role, ranks[0])
        return ranks[0][0]

    def rating_columns(self) -> list[int]:
        """The columns best named as a rating, preferring numbers that vary by item and by user."""
        ranks = _narrowed(named_as("rating", self.header), self.sample.holds_numbers)
        vague = ranks and rating_rank(self.header[ranks[0][0]]) == VAGUE
        if vague and not self.sample.holds_numbers(ranks[0][0]):
            return []
        ranks = self.varying(_narrowed(ranks, lambda at: self.sample.distinct(at) > 1))
        return ranks[0] if ranks else []

    def amount_columns(self) -> list[int]:
        """The columns named as an amount. One like `ms_played` needs positive numbers that vary."""
        if ranks := self.filled(named_as("amount", self.header)):
            return ranks[0]
        sample, item = self.sample, self.found["item"]
        return [
            at
            for at in self.unassigned()
            if words(self.header[at]) & AMOUNT_WORDS
            and sample.distinct(at) > 2
            and (sample.numbers(at) > 0).sum() > 0.8 * sample.filled(at)
            and not sample.holds_times(at)
            and not sample.depends_on(at, item)
            and "id" not in words(self.header[at])
        ]

    def time_column(self, name: str | None) -> int | None:
        """The column with the row's time, as opposed to an item's release or a user's sign-up."""
        trained = simplified(name or "")
        for at in self.unassigned():
            if trained and simplified(self.header[at]) == trained:
                return at
        sample, ranks = self.sample, self.filled(named_as("time", self.header))
        if not ranks and not self.pairs:
            dated = [at for at in self.unassigned() if words(self.header[at]) & TIME_WORDS]
            dated = [at for at in dated if sample.holds_times(at)]
            for role in IDS if "rating" in self.found else ():
                dated = [at for at in dated if not sample.depends_on(at, self.found[role])]
            ranks = [dated] if len(dated) == 1 else []
        if not (ranks := self.varying(ranks)):
            return None
        at = ranks[0][0]
        if self.pairs or simplified(self.header[at]) in ("timestamp", "time"):
            return at
        return None if sample.depends_on(at, self.found["item"], FEWEST_DATED_ITEMS) else at


def _narrowed(ranks: list[list[int]], suits: Callable[[int], object]) -> list[list[int]]:
    """Keep the columns that suit, in their ranks. If none does, or there is only one, keep all."""
    if sum(map(len, ranks)) < 2:
        return ranks
    return [kept for rank in ranks if (kept := list(filter(suits, rank)))] or ranks
