"""The cells of a grid: every combination of the listed values that makes a distinct candidate."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from ltlab.contract.params import Declaration
from ltlab.engine.candidate import Candidate
from ltlab.errors import LtlabError
from ltlab.plugin import Registry, Strategy
from ltlab.settings.study import MOST_TRIALS
from ltlab.store.plan import Space


@dataclass(frozen=True)
class Block:
    """One `[[grid]]` table. A study without such tables is a single block."""

    strategies: list[type[Strategy]]
    learners: list[type[Any]]
    axes: Space


def grid_cells(
    blocks: Iterable[Block], fixed: dict[str, Any], registry: Registry
) -> list[Candidate]:
    cells: dict[str, Candidate] = {}
    for block in blocks:
        for learner, strategy in product(block.learners, block.strategies):
            for cell in _cells(registry, strategy.name, learner.name, fixed, block.axes):
                cells.setdefault(json.dumps(vars(cell), sort_keys=True), cell)
                if len(cells) > MOST_TRIALS:
                    raise LtlabError(f"A grid may have at most {MOST_TRIALS:,} cells.")
    return list(cells.values())


class _OpenAxis(Exception):
    """Building a candidate reached an axis that has no value yet."""


def _cells(
    registry: Registry,
    strategy: str,
    learner: str,
    settings: dict[str, Any],
    axes: Mapping[str, Any],
) -> Iterator[Candidate]:
    """Build the candidate, and start again with each value whenever it reads an open axis.

    So an axis that the other values switch off, such as the method of one cluster, adds no cells.
    """

    def stop_at_axis(key: str, declaration: Declaration, default: Any) -> Any:
        if key in axes:
            raise _OpenAxis(key)
        return default

    try:
        yield Candidate.resolve(registry, strategy, learner, settings, stop_at_axis)
    except _OpenAxis as axis:
        (key,) = axis.args
        for value in axes[key].values:
            yield from _cells(registry, strategy, learner, settings | {key: value}, axes)
