"""What a study may vary: each searched parameter's choices or range."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ltlab.contract.params import Parameters, Search
from ltlab.engine.assignments import check_value
from ltlab.errors import LtlabError
from ltlab.plugin import Choice, Profile, Range, Registry
from ltlab.store.plan import Space


def declared_space(owners: Iterable[type[Parameters]], profile: Profile) -> Space:
    """The components' own search ranges, scaled to the data."""
    return {
        f"{owner.name}.{parameter}": search
        for owner in owners
        for parameter in owner.model_fields
        if (search := owner.declaration(parameter).search_for(profile)) is not None
    }


def parse_search(registry: Registry, key: str, given: Any) -> Search:
    """Read what the user wants searched for a parameter.

    `given` is a list, one value, `{low, high, log}`, or the text `A,B,C` or `LOW..HIGH`.
    """
    if isinstance(given, str):
        bounds = re.fullmatch(r"(.+?)\.\.(.+)", given)
        given = {"low": bounds[1], "high": bounds[2]} if bounds else given.split(",")
    if not isinstance(given, Mapping):
        values = list(given) if isinstance(given, Iterable) else [given]
        if not values:
            raise LtlabError(f"{key} has no values to search.")
        stripped = (value.strip() if isinstance(value, str) else value for value in values)
        return Choice(tuple(dict.fromkeys(check_value(registry, key, one) for one in stripped)))

    if not {"low", "high"} <= given.keys() <= {"low", "high", "log"}:
        raise LtlabError(f"The range of {key} takes `low`, `high` and, if you like, `log`.")
    low, high = (check_value(registry, key, given[end]) for end in ("low", "high"))
    if type(low) not in (int, float):
        raise LtlabError(f"{key} is not a number, so list its values instead of a range.")
    log = bool(given.get("log", low > 0))
    if low > high or (log and low <= 0):
        raise LtlabError(f"The range of {key} needs low ≤ high, and 0 < low if it is logarithmic.")
    return Range(low, high, log)
