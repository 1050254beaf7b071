"""Which row is the header, and which column is the user, the item, the rating and the time."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

from ltlab.data.cells import MISSING
from ltlab.data.table import Table
from ltlab.errors import LtlabError, unknown

ROLES = ("user", "item", "rating", "time")
HEAD_ROWS = 100
TITLE_ROWS = 4

_USERS = "user customer reviewer rater member client visitor reader shopper buyer account person"
_ITEMS = "item movie product book film article song track game anime business recipe joke show"


def _named(nouns: str, *endings: str) -> list[str]:
    return [noun + ending for noun in nouns.split() for ending in endings]


# For each role, its usual names in ranks. A better rank wins, and a tie has to be settled by hand.
NAMES: dict[str, list[list[str]]] = {
    "user": [
        ["userid"],
        [*_named(_USERS, "id", "no", "number", "key", "idx"), "uid", "custid", "iduser"],
        [*_named(_USERS, ""), "users"],
        [*_named(_USERS, "name", "email"), "email"],
    ],
    "item": [
        ["itemid"],
        [*_named(_ITEMS, "id", "no", "number", "key", "idx", "code"), "iid", "iditem"],
        ["isbn", "asin", "sku"],
        [*_named(_ITEMS, ""), "items", "parentasin", "isbn13", "isbn10"],
        [*_named(_ITEMS, "name", "title"), "title"],
    ],
    "rating": [
        ["rating"],
        [*_named(f"{_ITEMS} user customer review star overall", "rating"), "ratings", "stars"],
        ["score", "overall", "rate", "reviewscore", "userscore", "ratingvalue", "star", "grade"],
        ["value", "vote", "label"],
    ],
    "time": [
        ["timestamp"],
        ["unixreviewtime", "unixtime", "unixtimestamp", "datetime", "ratedat", "reviewedat"],
        [*_named("rating review", "date", "time", "timestamp"), "daterated", "ratedon"],
        ["date"],
        ["time", "ts", "tstamp"],
        ["createdat", "created", "createdon", "eventtime"],
    ],
}


def simplified(name: str) -> str:
    """`User-ID`, `user id` and RecBole's `user_id:token` are all `userid`, and units are cut."""
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r"[\W_]", "", re.sub(r":(token|float)(_seq)?$|(?<=.)[(\[].*[)\]]$", "", name))


@dataclass(frozen=True)
class Wanted:
    """What a file is read for, which decides where its table starts."""

    roles: tuple[str, ...]
    """The columns it must have. A side table has one: its ids."""
    columns: str | None = None
    headerless: bool = False
    """It is known to start with data, as MovieLens's tables do."""

    @property
    def least_width(self) -> int:
        return max(2, len(self.roles))

    @property
    def stated(self) -> list[str]:
        return [] if self.columns is None else [name.strip() for name in self.columns.split(",")]

    def recognised(self, cells: Sequence[str]) -> int:
        """How many of the wanted columns a row names."""
        if self.headerless or sum(map(_filled, cells)) < 2:
            return 0
        names = set(map(simplified, cells))
        stated = {simplified(name) for name in self.stated if not name.isdecimal()}
        usual = sum(any(names.intersection(rank) for rank in NAMES[role]) for role in self.roles)
        return max(usual, len(names & stated), len(self.roles) == 1 and "id" in names)


def find_start(head: Sequence[Sequence[str]], wanted: Wanted) -> tuple[int, bool]:
    """The table's first row, below any title, and whether that row is a header."""
    full = [at for at, cells in enumerate(head) if _in_table(cells, wanted)]
    first = full[0] if full else 0
    if wanted.headerless:
        return first, False
    scores = [wanted.recognised(cells) for cells in head]
    if len(wanted.roles) == 1:
        # One word is weak evidence: "book" or "member" is just as likely an attribute's value.
        early = [at for at in full[:TITLE_ROWS] if not any(map(str.isdecimal, head[at]))]
        scores = [score if at in early else 0 for at, score in enumerate(scores)]
    if max(scores) >= min(2, len(wanted.roles)):
        # A line of the title may happen to hold such words too, but it is narrower.
        best = [at for at, score in enumerate(scores) if score == max(scores)]
        return max(best, key=lambda at: _extent(head[at])), True
    below = [head[at] for at in full[1:]]
    return first, len(wanted.roles) == 1 or _is_header(head[first], below, scores[first] > 0)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    return mode(map(len, rows)) if rows else 0


def _filled(cell: str) -> bool:
    return bool(cell.strip())


def _extent(cells: Sequence[str]) -> int:
    return max(at for at, cell in enumerate(cells) if _filled(cell))


def _in_table(cells: Sequence[str], wanted: Wanted) -> bool:
    wide = len(cells) >= wanted.least_width and sum(map(_filled, cells)) >= 2
    return wide and not cells[0].startswith(("# ", "% ", "// "))


def _is_header(cells: Sequence[str], below: Sequence[Sequence[str]], names_a_role: bool) -> bool:
    """A header has no numbers, and either a usual name or a word above a column of numbers."""

    def numeric(cell: str) -> bool:
        return bool(re.match(r"\s*[-+.]?\d", cell))

    def heads_numbers(at: int) -> bool:
        column = [row[at] for row in below if at < len(row) and _known(row[at])]
        return _known(cells[at]) and bool(column) and all(map(numeric, column))

    if any(map(numeric, cells)):
        # A matrix of users by items has such a header, and must not pass for a list of ratings.
        return bool(below) and simplified(cells[0]) in ("userid", "user")
    return names_a_role or any(map(heads_numbers, range(len(cells))))


def _known(cell: str) -> bool:
    return cell.strip().casefold() not in MISSING


def named_as(role: str, header: Sequence[str]) -> list[list[int]]:
    """The positions whose name suits a role, in ranks from the best."""
    names = [simplified(name) for name in header]
    ranks = [[at for at, name in enumerate(names) if name in rank] for rank in NAMES[role]]
    return [rank for rank in ranks if rank]


def assign_roles(table: Table, wanted: Wanted) -> dict[str, int]:
    """The position of each role's column."""
    if wanted.columns is not None:
        positions = _as_stated(table, wanted)
    elif table.header is None:
        positions = _by_position(table, wanted)
    else:
        positions = _by_name(table, table.header, wanted)
    return {role: positions[role] for role in ROLES if role in positions}


def _by_name(table: Table, header: Sequence[str], wanted: Wanted) -> dict[str, int]:
    positions = {}
    hint = f"Name the columns with --columns {','.join(wanted.roles).upper()}."
    for role in ROLES:
        ranks = named_as(role, header)
        if role in wanted.roles and not ranks:
            names = ", ".join(table.label(at)[:30] for at in range(min(table.width, 12)))
            raise LtlabError(f"{table.name} has no {role} column in its header ({names}). {hint}")
        if role in wanted.roles and len(ranks[0]) > 1:
            rivals = " or ".join(f"{table.label(at)} (column {at + 1})" for at in ranks[0])
            raise LtlabError(f"{table.name}: the {role} could be {rivals}. {hint}")
        if ranks:
            positions[role] = ranks[0][0]
    return positions


def _by_position(table: Table, wanted: Wanted) -> dict[str, int]:
    used = _used_positions(table)
    if not len(wanted.roles) <= len(used) <= len(ROLES):
        needed = ", ".join(wanted.roles)
        hint = "Give their positions with --columns, such as 1,2,3."
        if len(used) < len(wanted.roles):
            hint = "Separate them by commas, tabs, semicolons, '|', '::' or spaces."
        count = f"{len(used)} column{'' if len(used) == 1 else 's'}"
        raise table.error(0, f"found {count} and no header, but need {needed}. {hint}")
    return dict(zip(ROLES, used, strict=False))


def _used_positions(table: Table) -> range:
    """All but the empty columns at either side."""
    used = [at for at in range(table.width) if not table.column(at).is_empty()]
    return range(used[0], max(used[-1] + 1, min(used[0] + 3, table.width))) if used else range(0)


def _as_stated(table: Table, wanted: Wanted) -> dict[str, int]:
    stated = wanted.stated
    words = [name.lower().replace("timestamp", "time") for name in stated]
    if not len(wanted.roles) <= len(stated) <= len(ROLES) or not all(stated):
        raise LtlabError(
            f"--columns {wanted.columns!r} should list the columns of "
            f"{', '.join(wanted.roles)} and optionally {', '.join(ROLES[len(wanted.roles) :])}."
        )
    role_words = set(wanted.roles) <= set(words) <= set(ROLES) and len(set(words)) == len(words)
    if role_words and table.header is None and len(words) <= len(used := _used_positions(table)):
        return dict(zip(words, used, strict=False))
    positions = [_position(table, name) for name in stated]
    if role_words and positions == sorted(positions):
        # The header's own order repeated, not a wish to swap users and items.
        return dict(zip(words, positions, strict=True))
    if len(set(positions)) < len(positions):
        raise LtlabError(f"--columns {wanted.columns!r} names one column twice.")
    return dict(zip(ROLES, positions, strict=False))


def _position(table: Table, name: str) -> int:
    header = [cell.strip() for cell in table.header or []]
    if name.isdecimal():
        if 1 <= int(name) <= table.width:
            return int(name) - 1
        if name not in header:
            raise LtlabError(f"{table.name} has columns 1 to {table.width}, and no column {name}.")
    if table.header is None:
        raise LtlabError(
            f"{table.name} has {table.width} columns and no header with a column {name!r}. "
            "Give --columns as positions, such as 1,2,3."
        )
    for spelling in (str, simplified):
        found = [at for at, cell in enumerate(header) if spelling(cell) == spelling(name)]
        if len(found) > 1:
            raise LtlabError(f"{table.name} has several columns {name!r}. Give a position instead.")
        if found:
            return found[0]
    if name.lower() in ROLES and (ranks := named_as(name.lower(), header)) and len(ranks[0]) == 1:
        return ranks[0][0]
    raise LtlabError(f"{table.name}: {unknown('column', name, header)}")
