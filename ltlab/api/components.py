"""Listing the installed components."""

from collections.abc import Iterable

import pandas as pd

from ltlab.contract.params import Parameters
from ltlab.engine.lists import Lists
from ltlab.engine.registry import KINDS
from ltlab.plugin import Component, Features, Registry


def plugins(components: Iterable[type[Component]] = ()) -> pd.DataFrame:
    """A row for each component, with its parameters. `attrs["problems"]` lists broken plugins."""
    registry = Registry(components)
    owners: list[type[Parameters]] = [one for kind in KINDS for one in registry.all(kind)]
    owners += [Features, Lists]
    table = pd.DataFrame(
        {
            "name": owner.name,
            "kind": getattr(owner, "kind", owner.name),
            "package": registry.packages.get(owner.name, "ltlab"),
            "description": owner.description(),
            "parameters": [
                {
                    "name": f"{owner.name}.{name}",
                    "default": None if field.is_required() else field.default,
                    "searched": owner.declaration(name).search is not None,
                    "description": field.description,
                }
                for name, field in owner.model_fields.items()
            ],
        }
        for owner in owners
    )
    table.attrs["problems"] = registry.problems
    return table
