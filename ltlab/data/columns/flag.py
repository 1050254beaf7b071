"""The flag `--columns`: reading it, and writing it for a message."""

import shlex

from ltlab.data.columns.header import IDS
from ltlab.data.columns.names import named_as, role_entries, simplified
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


def stated_positions(table: Table, flag: str) -> dict[str, int]:
    """The position of each role's column, by the value of `--columns`.

    Its entries are columns in the usual order of roles, or `role=COLUMN`. If they are all names
    of roles, as in `item,user,rating`, they may instead give the file's own order.
    """
    roles, names = zip(*role_entries(flag), strict=True)
    as_roles = [name.lower().replace("timestamp", "time") for name in names]
    names_roles = (
        set(IDS) <= set(as_roles) <= set(ROLES)
        and len(set(as_roles)) == len(as_roles)
        and not any(roles)
    )
    if (
        names_roles
        and table.header is None
        and len(as_roles) <= len(used := table.used_positions())
    ):
        roles, positions = tuple(as_roles), list(used[: len(as_roles)])
    else:
        positions = [position_of(table, name) for name in names if name]
        if names_roles and (positions == sorted(positions) or "rating" not in as_roles):
            roles = tuple(as_roles)  # The header's own order repeated, not a wish to swap roles.
    usual = list(USUAL_ORDER)
    if len(positions) == 3 and named_as("time", [table.label(positions[2])]):
        usual.remove("rating")
    unstated = (role for role in usual if role not in roles)
    found = {role or next(unstated, ""): at for role, at in zip(roles, positions, strict=False)}
    complete = len(found) == len(names) and set(IDS) <= set(found) <= set(ROLES)
    if not complete or {"rating", "amount"} <= set(found):
        raise LtlabError(
            f"--columns {flag!r} should list the columns of user, item, rating and "
            "optionally time. For a log, list user and item, and optionally amount=COLUMN and "
            "time=COLUMN."
        )
    if len(set(positions)) < len(positions):
        raise LtlabError(f"--columns {flag!r} names one column twice.")
    return found


def position_of(table: Table, name: str) -> int:
    """Find a column by its number from 1, by its name, or by the name of its role."""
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
