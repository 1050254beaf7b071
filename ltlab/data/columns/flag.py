"""The flag `--columns`: reading it, and writing it for a message."""

import shlex

from ltlab.data.columns.header import IDS, Wanted
from ltlab.data.columns.names import named_as, simplified
from ltlab.data.table import Table
from ltlab.errors import LtlabError, unknown

ROLES = ("user", "item", "rating", "amount", "time")
USUAL_ORDER = ("user", "item", "rating", "time")


def columns_flag(table: Table, positions: dict[str, int]) -> str:
    """The flag that states these roles, ready for a shell."""

    def name(at: int) -> str:
        label = table.label(at)
        plain = table.header and list(table.header).count(label) == 1 and not set(label) & set(",=")
        return label if plain and not label.isdecimal() else str(at + 1)

    roles = [role for role in ROLES if role in positions]
    usual = roles == list(USUAL_ORDER[: len(roles)])
    names = [("" if usual or role in IDS else f"{role}=") + name(positions[role]) for role in roles]
    return f"--columns {shlex.quote(','.join(names))}"


def as_stated(table: Table, wanted: Wanted) -> dict[str, int]:
    roles, names = zip(*wanted.stated, strict=True)
    said = [name.lower().replace("timestamp", "time") for name in names]
    by_word = set(IDS) <= set(said) <= set(ROLES) and len(set(said)) == len(said) and not any(roles)
    if by_word and table.header is None and len(said) <= len(used := table.used_positions()):
        roles, positions = tuple(said), list(used[: len(said)])
    else:
        positions = [position_of(table, name) for name in names if name]
        if by_word and (positions == sorted(positions) or "rating" not in said):
            roles = tuple(said)  # The header's own order repeated, not a wish to swap roles.
    usual = list(USUAL_ORDER)
    if len(positions) == 3 and named_as("time", [table.label(positions[2])]):
        usual.remove("rating")
    unstated = (role for role in usual if role not in roles)
    found = {role or next(unstated, ""): at for role, at in zip(roles, positions, strict=False)}
    whole = len(found) == len(names) and set(IDS) <= set(found) <= set(ROLES)
    if not whole or {"rating", "amount"} <= set(found):
        raise LtlabError(
            f"--columns {wanted.columns!r} should list the columns of user, item, rating and "
            "optionally time. For a log, list user and item, and optionally amount=COLUMN and "
            "time=COLUMN."
        )
    if len(set(positions)) < len(positions):
        raise LtlabError(f"--columns {wanted.columns!r} names one column twice.")
    return found


def position_of(table: Table, name: str) -> int:
    header = [cell.strip() for cell in table.header or []]
    if name.isdecimal():
        if 1 <= int(name) <= table.width:
            return int(name) - 1
        if name not in header:
            raise LtlabError(f"{table.name} has columns 1 to {table.width}, and no column {name}.")
    if table.header is None:
        raise LtlabError(
            f"{table.name} has {table.width} columns and no header with a column {name!r}. "
            "Give --columns as positions, counting from 1."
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
