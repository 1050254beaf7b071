"""How numbers and users' text are written, alike in the terminal and in the report."""

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ltlab.store.outcome import Comparison

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Escape control characters, so that users' text cannot steer the terminal."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def cell(value: Any) -> str:
    """A value as a table shows it."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def some(count: int, noun: str) -> str:
    """A count with its noun, such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def compact(value: float | None) -> str:
    """3 significant digits with a metric suffix, such as 12.3M."""
    if value is None:
        return "–"
    rounded = float(f"{value:.3g}")
    power = min((len(str(int(rounded))) - 1) // 3, 5)
    return f"{rounded / 1000**power:.3g}{' kMGTP'[power]}".strip()


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def interval(low: float | None, high: float | None) -> str:
    return "–" if low is None else f"{low:+.4f} to {high:+.4f}"


def difference(test: "Comparison") -> str:
    return f"{test.difference:+.4f} (95% {interval(test.low, test.high)}, p {p_value(test.p)})"


def inert(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
