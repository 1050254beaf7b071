"""Which column is the user, the item, the rating or the amount, and the time."""

from collections.abc import Sequence

from ltlab.data import evidence
from ltlab.data.columns import IDS, Wanted
from ltlab.data.names import named_as, simplified
from ltlab.data.table import Table
from ltlab.errors import LtlabError, unknown

ROLES = ("user", "item", "rating", "amount", "time")
USUAL_ORDER = ("user", "item", "rating", "time")


def assign_roles(table: Table, wanted: Wanted) -> dict[str, int]:
    """The position of each role's column. Without a rating, the table is a log."""
    if wanted.columns is not None:
        positions = _as_stated(table, wanted)
    elif table.header is None:
        positions = _by_position(table)
    else:
        positions = _by_name(table, table.header, wanted)
    return {role: positions[role] for role in ROLES if role in positions}


def columns_flag(table: Table, positions: dict[str, int]) -> str:
    """The flag that states these roles, ready for a shell."""
    import shlex

    def name(at: int) -> str:
        label = table.label(at)
        plain = table.header and list(table.header).count(label) == 1 and not set(label) & set(",=")
        return label if plain and not label.isdecimal() else str(at + 1)

    roles = [role for role in ROLES if role in positions]
    usual = roles == list(USUAL_ORDER[: len(roles)])
    names = [("" if usual or role in IDS else f"{role}=") + name(positions[role]) for role in roles]
    return f"--columns {shlex.quote(','.join(names))}"


def _by_name(table: Table, header: Sequence[str], wanted: Wanted) -> dict[str, int]:
    positions: dict[str, int] = {}
    hint = "Name the columns with --columns USER,ITEM,RATING, or USER,ITEM for a log."
    for role in ROLES:
        ranks = named_as(role, header)
        if role == "amount" and ("rating" in positions or wanted.pairs):
            continue
        if role in IDS and not ranks:
            names = ", ".join(table.label(at)[:30] for at in range(min(table.width, 12)))
            raise LtlabError(f"{table.name} has no {role} column in its header ({names}). {hint}")
        needed = role in IDS or (role == "rating" and not wanted.pairs)
        if needed and ranks and len(ranks[0]) > 1:
            rivals = " or ".join(f"{table.label(at)} (column {at + 1})" for at in ranks[0])
            raise LtlabError(f"{table.name}: the {role} could be {rivals}. {hint}")
        if ranks:
            positions[role] = ranks[0][0]
    if "rating" not in positions and not wanted.pairs:
        _refuse_unnamed_rating(table, positions)
    return positions


def _refuse_unnamed_rating(table: Table, positions: dict[str, int]) -> None:
    sample = evidence.Sample(table)
    for at in range(table.width):
        if at not in positions.values() and sample.could_be_rating(at, positions):
            rest = {role: place for role, place in positions.items() if role != "amount"}
            raise LtlabError(
                f"{table.name} has no rating column by name, but {table.label(at)} could be one. "
                f"If it is, add {columns_flag(table, rest | {'rating': at})}. To read the file as "
                f"a log of interactions without it, add {columns_flag(table, positions)}."
            )


def _by_position(table: Table) -> dict[str, int]:
    used = _used_positions(table)
    if not len(IDS) <= len(used) <= len(USUAL_ORDER):
        hint = "Give their positions with --columns, such as 1,2,3."
        if len(used) < len(IDS):
            hint = "Separate them by commas, tabs, semicolons, '|', '::' or spaces."
        count = f"{len(used)} column{'' if len(used) == 1 else 's'}"
        raise table.error(0, f"found {count} and no header, but need user, item, rating. {hint}")
    if len(used) == 3 and evidence.Sample(table).holds_times(used[2]):
        return dict(zip((*IDS, "time"), used, strict=True))
    return dict(zip(USUAL_ORDER, used, strict=False))


def _used_positions(table: Table) -> range:
    """All but the empty columns at either side."""
    used = [at for at in range(table.width) if not table.column(at).is_empty()]
    return range(used[0], used[-1] + 1) if used else range(0)


def _as_stated(table: Table, wanted: Wanted) -> dict[str, int]:
    roles, names = zip(*wanted.stated, strict=True)
    said = [name.lower().replace("timestamp", "time") for name in names]
    by_word = set(IDS) <= set(said) <= set(ROLES) and len(set(said)) == len(said) and not any(roles)
    if by_word and table.header is None and len(said) <= len(used := _used_positions(table)):
        roles, positions = tuple(said), list(used[: len(said)])
    else:
        positions = [_position(table, name) for name in names if name]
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
