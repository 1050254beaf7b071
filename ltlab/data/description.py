"""A data set in numbers and in words."""

from typing import Any

import numpy as np

from ltlab.arrays import Floats, Ints
from ltlab.data.ratings import Ratings
from ltlab.wording import some

TAIL_CUTS = (1, 5, 10, 20, 50, 100)
QUANTILES = {"min": 0, "25%": 0.25, "median": 0.5, "75%": 0.75, "90%": 0.9, "99%": 0.99, "max": 1}
CURVE_POINTS = 20
HISTOGRAM_BARS = 20


def describe(data: Ratings) -> dict[str, Any]:
    """Counts, the ratings' distribution and the shape of the long tail, as JSON values."""
    counts = np.sort(data.item_counts)[::-1]
    users, items = len(data.user_catalogue), len(counts)
    ranks = np.unique(np.linspace(0, items - 1, CURVE_POINTS).round().astype(int))
    covered = np.cumsum(counts) / len(data)
    return {
        "ratings": len(data),
        "users": users,
        "items": items,
        "mean_rating": float(data.values.mean()),
        "density": len(data) / (users * items),
        "scale": list(data.scale or (float(data.values.min()), float(data.values.max()))),
        "rating_histogram": _histogram(data.values),
        "popularity": {
            name: int(np.quantile(counts, level, method="inverted_cdf"))
            for name, level in QUANTILES.items()
        },
        "popularity_curve": [
            {"rank": int(at + 1), "ratings": int(counts[at]), "rating_share": float(covered[at])}
            for at in ranks
        ],
        "gini": gini(counts),
        "tail": [
            {
                "at_most": cut,
                "item_share": float((counts <= cut).mean()),
                "rating_share": float(counts[counts <= cut].sum() / len(data)),
            }
            for cut in TAIL_CUTS
        ],
        "origin": data.origin,
    }


def gini(counts: Ints) -> float:
    """Σᵢⱼ |cᵢ − cⱼ| / (2n Σc): 0 when all counts are equal, near 1 when one holds everything."""
    n = len(counts)
    return float((2.0 * np.arange(n) - n + 1) @ np.sort(counts) / (n * counts.sum()))


def _histogram(values: Floats) -> list[dict[str, float]]:
    """A bar per distinct rating or, when those are many, per interval named by its middle."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) > HISTOGRAM_BARS + 1:
        counts, edges = np.histogram(values, HISTOGRAM_BARS)
        levels = (edges[:-1] + edges[1:]) / 2
    return [
        {"rating": float(level), "count": int(count)}
        for level, count in zip(levels, counts, strict=True)
    ]


def summary_lines(data: Ratings) -> list[str]:
    """What was read, by which columns and on which scale, and what was left out."""
    origin = data.origin
    read = (
        f"{origin.get('source', 'Data')}: {some(len(data), 'rating')} by "
        f"{some(len(data.user_catalogue), 'user')} of {some(len(data.item_catalogue), 'item')}"
    )
    if data.given_test is not None:
        read += f", {int(data.given_test.sum()):,} of them from {origin.get('test', 'test data')}"
    low, high = data.scale or (data.values.min(), data.values.max())
    how = [f"Scale {low:g} to {high:g} ({'stated' if data.scale else 'observed'})."]
    if columns := origin.get("columns"):
        how.insert(0, column_line(columns))
    if tables := [origin[side] for side in ("users", "items") if origin.get(side)]:
        how.append(f"Attributes from {' and '.join(tables)}.")
    lines = [read + ".", " ".join(how)]
    if dropped := _dropped(origin):
        lines.append(f"Dropped {', '.join(dropped)}.")
    return lines


def column_line(columns: dict[str, str]) -> str:
    names = ", ".join(name.removeprefix("column ") for name in columns.values())
    roles = ", ".join(columns)
    return f"Columns {names}." if names == roles else f"Columns {names} as {roles}."


def _dropped(origin: dict[str, Any]) -> list[str]:
    kept = f"the {origin.get('repeats', 'last')} rating counts"
    wording = {
        "empty_ratings": ("row", "with no rating"),
        "zeros": ("zero", '(read as "no rating")'),
        "repeats": ("repeat", f"of a user and item ({kept})"),
        "also_in_test": ("training rating", "also in the test data"),
        "below_minimum": ("rating", "of users or items with too few"),
    }
    counts = origin.get("dropped", {})
    return [
        f"{some(counts[cause], noun)} {why}"
        for cause, (noun, why) in wording.items()
        if counts.get(cause)
    ]
