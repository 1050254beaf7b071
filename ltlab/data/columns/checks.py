"""Checking the values of the columns that names proposed.

If another reading is plausible, the error gives the `--columns` flag for each.
"""

from collections.abc import Sequence

from ltlab.data.columns.flag import columns_flag
from ltlab.data.columns.header import IDS
from ltlab.data.columns.names import (
    ID_WORDS,
    ITEM_WORDS,
    VAGUE,
    WEAK,
    id_columns,
    named_as,
    rating_rank,
    words,
)
from ltlab.data.columns.sample import MOST_STEPS, OPINION_WORDS, Sample
from ltlab.data.table import Table
from ltlab.errors import LtlabError

FEWEST_ROWS = 10
"""With fewer rows, it means nothing that no id recurs."""
REVIEW_WORDS = words("body review text content comment")
RATING_WORDS = words("rating star stars score")


class Proposal:
    """The column that was `found` for each role of a table with a header, and the checks on it."""

    def __init__(self, table: Table, pairs: bool) -> None:
        self.table, self.pairs, self.sample = table, pairs, Sample(table)
        self.header = [table.label(at) for at in range(table.width)]
        self.found: dict[str, int] = {}

    def unassigned(self) -> list[int]:
        return [at for at in range(self.table.width) if at not in self.found.values()]

    def ambiguity(self, role: str, rivals: Sequence[int], why: str = "") -> LtlabError:
        """An error that asks the user to choose among the `rivals` for a role."""
        names = " or ".join(f"{self.header[at]} (column {at + 1})" for at in rivals)
        hint = "Name the columns with --columns USER,ITEM,RATING, or USER,ITEM for a log."
        if set(IDS) <= set(self.found):
            hint = f"Add {self._flags(role, rivals)}."
        return LtlabError(f"{self.table.name}: the {role} could be {names}{why}. {hint}")

    def _flags(self, role: str, rivals: Sequence[int]) -> str:
        rest = {r: at for r, at in self.found.items() if (r, role) != ("amount", "rating")}
        return " or ".join(columns_flag(self.table, rest | {role: at}) for at in rivals)

    def confirm(self, ratings: Sequence[int]) -> None:
        """Raise an error if a role is in doubt. `ratings` are the columns best named as one."""
        for role in IDS:
            self._confirm_id(role)
        if words(self.header[self.found["item"]]) == {"title"}:
            self._confirm_title()
        if len(ratings) > 1:
            raise self.ambiguity("rating", ratings)
        if ratings:
            self._confirm_rating(ratings[0])
        elif rivals := self._could_be_ratings(self.unassigned())[:3]:
            raise LtlabError(
                f"{self.table.name} has no rating column by name, but "
                f"{' or '.join(self.header[at] for at in rivals)} could be one. If so, add "
                f"{self._flags('rating', rivals)}. {self._as_log(rivals[0])}"
            )

    def _recurs(self, at: int) -> bool:
        return 1 < self.sample.distinct(at) < self.sample.filled(at)

    def _confirm_id(self, role: str) -> None:
        """Prefer a column whose ids recur, and one in which a user is not several people."""
        sample, at = self.sample, self.found[role]
        label = self.header[at]
        for rival in id_columns(role, self.header):
            if rival == at or not self._recurs(rival):
                continue
            if sample.filled(at) >= FEWEST_ROWS and not self._recurs(at):
                why = f", since {label} is the same in all rows or differs in each"
                raise self.ambiguity(role, [at, rival], why)
            if role == "user" and sample.distinct(rival) > sample.distinct(at):
                shared = (~sample.constant_within(rival, at)).sum() / sample.distinct(at)
                a_name = not words(label) & ID_WORDS and not sample.holds_numbers(at)
                if shared > 0.02 if a_name else (shared > 0.5 and not sample.depends_on(at, rival)):
                    why = f", since several people share one {label}"
                    raise self.ambiguity(role, [at, rival], why)

    def _confirm_title(self) -> None:
        """Refuse a column `title` as the item if it seems to hold the headlines of reviews."""
        sample, user, title = self.sample, self.found["user"], self.found["item"]
        for at in self.unassigned():
            if words(self.header[at]) & ITEM_WORDS and self._recurs(at):
                pairs = ((at, title), (at, user), (title, at))
                if not any(sample.depends_on(*pair) for pair in pairs):
                    raise self.ambiguity("item", [title, at], ", since a title may be a review's")
        reviewed = any(words(self.header[at]) & REVIEW_WORDS for at in self.unassigned())
        rows = sample.filled(title)
        if reviewed and (sample.repeats(user, title) > 0.05 or sample.distinct(title) > 0.9 * rows):
            raise self.table.shape_error(
                f"{self.header[title]} seems to be the headline of a review, and no other column "
                "is named as the item.",
                None,
                f"If it is the item, add {self._flags('item', [title])}, or else name another.",
            )

    def _could_be_ratings(self, columns: list[int]) -> list[int]:
        user, item = self.found["user"], self.found["item"]
        return [at for at in columns if self.sample.could_be_rating(at, user, item)]

    def _as_log(self, doubted: int) -> str:
        """The flags for a log, whose amount may be the `doubted` column."""
        log = {role: at for role, at in self.found.items() if role != "rating"}
        if amounts := named_as("amount", self.header):
            log["amount"] = amounts[0][0]
        flags = columns_flag(self.table, log)
        countable = len(set(self.sample.numbers(doubted))) > 2
        if "amount" not in log and countable and not words(self.header[doubted]) & OPINION_WORDS:
            counted = columns_flag(self.table, log | {"amount": doubted})
            flags += f" or, if {self.header[doubted]} says how much or how often, {counted}"
        return f"To read the file as a log of interactions, add {flags}."

    def _confirm_rating(self, rating: int) -> None:
        """Refuse a rating that is fixed by the item or, under a weak name, looks like no scale."""
        sample, label = self.sample, self.header[rating]
        rank, many = rating_rank(label), sample.distinct(rating) > MOST_STEPS
        rivals, doubt, may_be_log = [], "", False
        if sample.depends_on(rating, self.found["item"], 3):
            doubt = "is the same in all the rows of an item, as its average would be"
            rivals = self._could_be_ratings(self.unassigned())
            may_be_log = any(sample.numbers(rating) % 0.5)
        elif rank >= WEAK and named_as("amount", self.header) and (many or rank == VAGUE):
            doubt, may_be_log = "stands beside an amount, and may be no rating", True
        elif many or (rank >= WEAK and not sample.is_scale(rating)):
            doubt = f"{'has many values, unlike' if many else 'does not look like'} stars or points"
            named = [
                at
                for at in self.unassigned()
                if rank >= WEAK or words(self.header[at]) & RATING_WORDS
            ]
            rivals = [at for at in self._could_be_ratings(named) if sample.is_scale(at)]
            may_be_log = many and rank == VAGUE and sample.numbers(rating).max(initial=0) > 10
        if rivals:
            raise self.ambiguity("rating", [rivals[0], rating], f", since {label} {doubt}")
        if may_be_log:
            raise LtlabError(
                f"{self.table.name}: {label} {doubt}. {self._as_log(rating)} To use it as the "
                f"rating, add {self._flags('rating', [rating])}."
            )
