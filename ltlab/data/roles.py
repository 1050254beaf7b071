"""Which column is the user, the item, the rating or the amount, and the time.

Names propose columns and the data confirms one. Where two are plausible, the user must choose.
"""

from collections.abc import Callable, Sequence

from ltlab.data.columns import IDS, Wanted
from ltlab.data.evidence import Sample
from ltlab.data.names import ITEM_WORDS, is_name, named_as, simplified, words
from ltlab.data.stated import ROLES, USUAL_ORDER, as_stated, columns_flag
from ltlab.data.table import Table
from ltlab.errors import LtlabError

FEWEST_ROWS = 10
"""With fewer rows, it means nothing that no id recurs."""
FEWEST_DATED_ITEMS = 20
TIME_WORDS = words("date dat day time timestamp datetime ts at when")
NAME_THEM = "If it has that shape, name or number the columns: --columns USER,ITEM[,RATING[,TIME]]."


def assign_roles(table: Table, wanted: Wanted) -> dict[str, int]:
    """The position of each role's column. Without a rating, the table is a log."""
    header = [table.label(at) for at in range(table.width)]
    if wanted.columns is not None:
        positions = as_stated(table, wanted)
    elif table.header is None:
        positions = _by_position(table)
    elif wanted.like and all(header.count(name) == 1 for name in wanted.like.values()):
        positions = {role: header.index(name) for role, name in wanted.like.items()}
    else:
        positions = _ByName(table, header, wanted.pairs).assign()
    return {role: positions[role] for role in ROLES if role in positions}


def _by_position(table: Table) -> dict[str, int]:
    used = table.used_positions()
    if not len(IDS) <= len(used) <= len(USUAL_ORDER):
        count = f"{len(used)} column{'' if len(used) == 1 else 's'}"
        raise table.misshapen(f"found {count} and no header.", 0, NAME_THEM if used[1:] else "")
    if table.row(0)[used[0]].startswith(("(", "[", "<", "INSERT ")):
        raise table.misshapen("this looks like code or markup, not a table.", 0)
    if len(used) == 3 and Sample(table.sample(10, 10)).holds_times(used[2]):
        return dict(zip((*IDS, "time"), used, strict=True))
    return dict(zip(USUAL_ORDER, used, strict=False))


class _ByName:
    def __init__(self, table: Table, header: Sequence[str], pairs: bool) -> None:
        self.table, self.header, self.pairs = table, header, pairs
        self.sample = Sample(table)
        self.found: dict[str, int] = {}

    def assign(self) -> dict[str, int]:
        for role in IDS:
            self.found[role] = self.id_column(role)
        ratings = self.rating_columns()
        if ratings:
            self.found["rating"] = ratings[0]
        elif not self.pairs and (ranks := self.filled(named_as("amount", self.header))):
            self.found["amount"] = ranks[0][0]
        if (time := self.time_column()) is not None:
            self.found["time"] = time
        if not self.pairs:
            self.confirm_ids()
            if len(ratings) > 1:
                raise self.choice("rating", ratings)
            self.confirm_rating()
        return self.found

    def filled(self, ranks: list[list[int]]) -> list[list[int]]:
        return _those(ranks, self.sample.filled)

    def varying(self, ranks: list[list[int]]) -> list[list[int]]:
        ranks = _those(ranks, lambda at: not self.sample.follows(at, self.found["item"]))
        return _those(ranks, lambda at: not self.sample.follows(at, self.found["user"]))

    def spare(self) -> list[int]:
        return [at for at in range(self.table.width) if at not in self.found.values()]

    def choice(self, role: str, rivals: Sequence[int], why: str = "") -> LtlabError:
        names = " or ".join(f"{self.header[at]} (column {at + 1})" for at in rivals)
        hint = "Name the columns with --columns USER,ITEM,RATING, or USER,ITEM for a log."
        if set(IDS) <= set(self.found):
            flags = (columns_flag(self.table, self.found | {role: at}) for at in rivals)
            hint = f"Add {' or '.join(flags)}."
        return LtlabError(f"{self.table.name}: the {role} could be {names}{why}. {hint}")

    def id_column(self, role: str) -> int:
        if not (ranks := self.filled(named_as(role, self.header))):
            names = ", ".join(name[:30] for name in self.header[:12])
            raise self.table.misshapen(
                f"no {role} column in its header ({names}).", None, NAME_THEM
            )
        if self.pairs and len(ranks[0]) > 1:
            raise self.choice(role, ranks[0])
        return ranks[0][0]

    def confirm_ids(self) -> None:
        """An id recurs, and a title is not the headline of a review of something else."""
        sample = self.sample
        for role in IDS:
            at = self.found[role]
            best, *others = self.filled(named_as(role, self.header))
            if len(best) > 1:
                raise self.choice(role, best)
            rivals = [r for rank in others for r in rank if not is_name(self.header[r])]
            doubted = rivals and sample.filled(at) >= FEWEST_ROWS and not self.groups_rows(at)
            if doubted and (rivals := list(filter(self.groups_rows, rivals))):
                why = f", since {self.header[at]} is the same in all rows or differs in each"
                raise self.choice(role, [at, rivals[0]], why)
        title = self.found["item"]
        if simplified(self.header[title]) == "title":
            for at in self.spare():
                related = any(sample.follows(at, key) for key in (title, self.found["user"]))
                named = words(self.header[at]) & ITEM_WORDS and self.groups_rows(at)
                if named and not related and not sample.follows(title, at):
                    raise self.choice("item", [title, at], ", since a title may be a review's")

    def groups_rows(self, at: int) -> bool:
        return 1 < self.sample.distinct(at) < self.sample.filled(at)

    def rating_columns(self) -> list[int]:
        """A rating is a number that varies among the rows of one item, and of one user."""
        ranks = _those(named_as("rating", self.header), self.sample.holds_numbers)
        ranks = self.varying(_those(ranks, lambda at: self.sample.distinct(at) > 1))
        return ranks[0] if ranks else []

    def confirm_rating(self) -> None:
        """Stop at a column that could be the rating, unless one by that name behaves like it."""
        user, item, rating = (self.found.get(role) for role in USUAL_ORDER[:3])
        assert user is not None and item is not None
        if rating is not None and not self.sample.follows(rating, item, 3):
            return
        rivals = [at for at in self.spare() if self.sample.could_be_rating(at, user, item)]
        log = {role: at for role, at in self.found.items() if role != "rating"}
        as_log = f"To read the file as a log of interactions, add {columns_flag(self.table, log)}."
        log.pop("amount", None)
        if rating is not None and rivals:
            why = f", since {self.header[rating]} is the same in all the rows of an item"
            raise self.choice("rating", [rivals[0], rating], why)
        if rating is not None and self.sample.holds_averages(rating):
            raise LtlabError(
                f"{self.table.name}: {self.header[rating]} is the same in all the rows of an item, "
                f"as its average would be. {as_log} To use it as the rating all the same, add "
                f"{columns_flag(self.table, self.found)}."
            )
        if rivals:
            flags = (columns_flag(self.table, log | {"rating": at}) for at in rivals[:3])
            raise LtlabError(
                f"{self.table.name} has no rating column by name, but "
                f"{' or '.join(self.header[at] for at in rivals[:3])} could be one. If so, add "
                f"{' or '.join(flags)}. {as_log}"
            )

    def time_column(self) -> int | None:
        """The time of the row, and not the day on which the item came out or the user joined."""
        sample, ranks = self.sample, self.filled(named_as("time", self.header))
        if not ranks and "rating" not in self.found and not self.pairs:
            dated = [at for at in self.spare() if words(self.header[at]) & TIME_WORDS]
            dated = [at for at in dated if sample.holds_times(at)]
            ranks = [dated] if len(dated) == 1 else []
        if not (ranks := self.varying(ranks)):
            return None
        at = ranks[0][0]
        doubted = not self.pairs and simplified(self.header[at]) not in ("timestamp", "time")
        return (
            None if doubted and sample.follows(at, self.found["item"], FEWEST_DATED_ITEMS) else at
        )


def _those(ranks: list[list[int]], suits: Callable[[int], object]) -> list[list[int]]:
    """The columns that suit, if there is a choice and any does. Otherwise all of them."""
    if sum(map(len, ranks)) < 2:
        return ranks
    return [kept for rank in ranks if (kept := list(filter(suits, rank)))] or ranks
