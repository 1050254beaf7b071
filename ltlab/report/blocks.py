"""What a report is made of. Blocks hold plain text and numbers; each format escapes them."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ltlab.wording import cell, compact, p_value

Row = Mapping[str, Any]
SIGNED = "{:+z.4f}".format
FORMATS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("trial", "best", "chosen", "compared", "same_as"), str),
    "cost": compact,
    "p": p_value,
    **dict.fromkeys(("p_holm", "p_seeds", "p_rows"), p_value),
    "mean_rank": "{:.2f}".format,
    "difference": SIGNED,
    "low": SIGNED,
    "high": SIGNED,
}


class Estimate(float):
    """A mean that is shown with its spread and a mark, and in bold if it is the best."""

    def __new__(cls, mean: float, *_: object) -> "Estimate":
        return super().__new__(cls, mean)

    def __init__(self, mean: float, spread: float | None, best: bool, mark: str = "") -> None:
        self.best = best
        self.figures = cell(mean) + ("" if spread is None else f" ± {cell(spread)}")
        self.text = self.figures + mark


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files."""
    caption: str
    columns: list[str]
    rows: list[list[Any]]
    shown: bool = True
    """False for the numbers behind a figure, which are stored but are not on the page."""
    marked: frozenset[int] = frozenset()
    """The places of the rows that the page highlights."""

    @classmethod
    def of(cls, name: str, caption: str, records: Iterable[Row], shown: bool = True) -> "Table":
        """A table with a row for each record. Columns in which none has a value are left out."""
        plain = [{key: _plain(value) for key, value in record.items()} for record in records]
        keys = dict.fromkeys(key for record in plain for key in record)
        columns = [key for key in keys if any(record.get(key) is not None for record in plain)]
        return cls(name, caption, columns, [list(map(one.get, columns)) for one in plain], shown)

    @classmethod
    def of_columns(
        cls, name: str, caption: str, columns: Mapping[str, Iterable[Any]], shown: bool = False
    ) -> "Table":
        rows = [list(map(_plain, row)) for row in zip(*columns.values(), strict=True)]
        return cls(name, caption, list(columns), rows, shown)

    @property
    def headings(self) -> list[str]:
        return [one.replace("_", " ") if one.isidentifier() else one for one in self.columns]

    @property
    def numeric(self) -> list[bool]:
        return [
            not any(isinstance(value, str) for value in column)
            for column in zip(*self.rows, strict=True)
        ]

    def texts(self, row: list[Any]) -> list[str]:
        """A row rounded for reading."""
        return [_text(column, value) for column, value in zip(self.columns, row, strict=True)]


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    draw: Callable[[Axes], None]
    room: Mapping[str, float] = field(default_factory=dict)
    """Further inches to the `right` or `bottom` of the axes, for long labels."""


@dataclass(frozen=True)
class Listing:
    """Text to copy. One with a `file` is also stored under that name."""

    text: str
    file: str | None = None


Block = Table | Chart | Listing | str


def _text(column: str, value: Any) -> str:
    if isinstance(value, Estimate):
        return value.text
    return cell(None) if value is None else FORMATS.get(column, cell)(value)


def _plain(value: Any) -> Any:
    """A NumPy scalar as Python's own, and None for a number that is not finite."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
