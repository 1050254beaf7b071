"""Checks on the columns that names proposed. A doubt stops the read, with a flag for each way."""

from collections.abc import Sequence

from ltlab.data.columns import IDS
from ltlab.data.evidence import MOST_STEPS, Sample
from ltlab.data.names import ID_WORDS, ITEM_WORDS, is_name, is_vague, named_as, simplified, words
from ltlab.data.stated import columns_flag
from ltlab.data.table import Table
from ltlab.errors import LtlabError

FEWEST_ROWS = 10
"""With fewer rows, it means nothing that no id recurs."""
REVIEW_WORDS = words("body review text content comment")
RATING_WORDS = words("rating stars score")


class Reading:
    """A table with a header, and the position that was `found` for each role."""

    def __init__(self, table: Table, pairs: bool) -> None:
        self.table, self.pairs, self.sample = table, pairs, Sample(table)
        self.header = [table.label(at) for at in range(table.width)]
        self.found: dict[str, int] = {}

    def spare(self) -> list[int]:
        return [at for at in range(self.table.width) if at not in self.found.values()]

    def choice(self, role: str, rivals: Sequence[int], why: str = "") -> LtlabError:
        names = " or ".join(f"{self.header[at]} (column {at + 1})" for at in rivals)
        hint = "Name the columns with --columns USER,ITEM,RATING, or USER,ITEM for a log."
        if set(IDS) <= set(self.found):
            hint = f"Add {self._flags(role, rivals)}."
        return LtlabError(f"{self.table.name}: the {role} could be {names}{why}. {hint}")

    def _flags(self, role: str, rivals: Sequence[int]) -> str:
        rest = {r: at for r, at in self.found.items() if (r, role) != ("amount", "rating")}
        return " or ".join(columns_flag(self.table, rest | {role: at}) for at in rivals)

    def confirm(self, ratings: Sequence[int]) -> None:
        """`ratings` are the columns with the best claim to that role."""
        for role in IDS:
            self._confirm_id(role)
        if simplified(self.header[self.found["item"]]) == "title":
            self._confirm_title()
        if len(ratings) > 1:
            raise self.choice("rating", ratings)
        if ratings:
            self._confirm_rating(ratings[0])
        elif rivals := self._unnamed_ratings()[:3]:
            raise LtlabError(
                f"{self.table.name} has no rating column by name, but "
                f"{' or '.join(self.header[at] for at in rivals)} could be one. If so, add "
                f"{self._flags('rating', rivals)}. {self._as_log()}"
            )

    def _recurs(self, at: int) -> bool:
        return 1 < self.sample.distinct(at) < self.sample.filled(at)

    def _confirm_id(self, role: str) -> None:
        """An id recurs, and does not cover several people, as a name may."""
        sample, at = self.sample, self.found[role]
        label = self.header[at]
        for rival in (other for rank in named_as(role, self.header) for other in rank):
            if rival == at or is_name(self.header[rival]) or not self._recurs(rival):
                continue
            if sample.filled(at) >= FEWEST_ROWS and not self._recurs(at):
                why = f", since {label} is the same in all rows or differs in each"
                raise self.choice(role, [at, rival], why)
            a_name = role == "user" and not words(label) & ID_WORDS and not sample.holds_numbers(at)
            if a_name and (~sample.steady_keys(rival, at)).sum() > 0.02 * sample.distinct(at):
                raise self.choice(role, [at, rival], f", since several people share one {label}")

    def _confirm_title(self) -> None:
        """A title may be that of the review, and not that of the item."""
        sample, user, title = self.sample, self.found["user"], self.found["item"]
        for at in self.spare():
            if words(self.header[at]) & ITEM_WORDS and self._recurs(at):
                pairs = ((at, title), (at, user), (title, at))
                if not any(sample.follows(*pair) for pair in pairs):
                    raise self.choice("item", [title, at], ", since a title may be a review's")
        reviewed = any(words(self.header[at]) & REVIEW_WORDS for at in self.spare())
        rows = sample.filled(title)
        if reviewed and (sample.repeats(user, title) > 0.05 or sample.distinct(title) > 0.9 * rows):
            raise self.table.misshapen(
                f"{self.header[title]} seems to be the headline of a review, and no other column "
                "is named as the item.",
                None,
                f"If it is the item, add {self._flags('item', [title])}, or else name another.",
            )

    def _unnamed_ratings(self) -> list[int]:
        user, item = self.found["user"], self.found["item"]
        return [at for at in self.spare() if self.sample.could_be_rating(at, user, item)]

    def _as_log(self) -> str:
        log = {role: at for role, at in self.found.items() if role != "rating"}
        if amounts := named_as("amount", self.header):
            log["amount"] = amounts[0][0]
        return f"To read the file as a log of interactions, add {columns_flag(self.table, log)}."

    def _confirm_rating(self, rating: int) -> None:
        """A rating varies within an item, and has the steps of a scale if a rival does."""
        sample, label, doubt = self.sample, self.header[rating], ""
        if sample.follows(rating, self.found["item"], 3):
            doubt = f"{label} is the same in all the rows of an item"
            if rivals := self._unnamed_ratings():
                raise self.choice("rating", [rivals[0], rating], f", since {doubt}")
            doubt = f"{doubt}, as its average would be" if sample.holds_averages(rating) else ""
        elif is_vague(label) and named_as("amount", self.header):
            doubt = f"{label} stands beside an amount, and may be no rating"
        elif sample.distinct(rating) > MOST_STEPS:
            for at in self.spare():
                named = words(self.header[at]) & RATING_WORDS and sample.distinct(at) <= MOST_STEPS
                if named and at in self._unnamed_ratings():
                    raise self.choice("rating", [at, rating], f", since {label} has many values")
        if doubt:
            raise LtlabError(
                f"{self.table.name}: {doubt}. {self._as_log()} To use it as the rating, add "
                f"{self._flags('rating', [rating])}."
            )
