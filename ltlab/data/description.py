"""A data set in numbers and in words."""

from typing import Any

import numpy as np

from ltlab.arrays import Floats, Ints
from ltlab.data.ratings import Ratings
from ltlab.data.snapshot import fingerprint
from ltlab.data.table import shortened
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
        "items_described": data.item_catalogue.described,
        "explicit": data.explicit,
        "mean_rating": float(data.values.mean()) if data.explicit else None,
        "density": len(data) / (users * items),
        "scale": list(data.value_range),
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
        "fingerprint": fingerprint(data),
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


def summary_lines(data: Ratings, sample: bool = True) -> list[str]:
    """What was read, by which columns and on which scale, and what was left out.

    The `sample` row names a user, so it is for the terminal and not for a report or a server.
    """
    origin, noun = data.origin, "rating" if data.explicit else "pair"
    users, items = some(len(data.user_catalogue), "user"), some(len(data.item_catalogue), "item")
    whose = f"by {users} of {items}" if data.explicit else f"of {users} and {items}"
    read = f"{origin.get('source', 'Data')}: {some(len(data), noun)} {whose}"
    if data.given_test is not None:
        read += f", {int(data.given_test.sum()):,} of them from {origin.get('test', 'test data')}"
    low, high = data.value_range
    how = [f"Scale {low:g} to {high:g} ({'stated' if data.scale else 'observed'})."]
    if not data.explicit:
        how = ["A log of interactions, with no ratings."]
    if columns := origin.get("columns"):
        how.insert(0, column_line(columns))
    lines = [read + ".", " ".join(how)]
    if sample and len(data) and columns:
        lines.append(_sample_line(data, columns))
    for role, catalogue in (("user", data.user_catalogue), ("item", data.item_catalogue)):
        if table := origin.get(f"{role}s"):
            described = origin.get(f"{role}s_described", catalogue.described)
            key = f", by its {origin[f'{role}s_key']}" if f"{role}s_key" in origin else ""
            lines.append(f"{table} describes {described:,} of {some(len(catalogue), role)}{key}.")
    counts = dict(origin.get("dropped", {}))
    merged = 0 if data.explicit else counts.pop("repeats", 0)
    if dropped := _dropped(counts, noun, origin.get("repeats", "last")):
        lines.append(f"Dropped {', '.join(dropped)}.")
    if merged:
        lines.append(f"Added {some(merged, 'repeated interaction')} to the pairs' counts.")
    return lines + origin.get("notes", [])


def _sample_line(data: Ratings, columns: dict[str, str]) -> str:
    """The first row as it was understood. It names a user, so `origin` does not keep it."""
    row = data.positions.argmin()
    cells = [
        f"user {shortened(data.user_catalogue.ids[data.users[row]], 40)}",
        f"item {shortened(data.item_catalogue.ids[data.items[row]], 40)}",
    ]
    cells += [f"{role} {data.values[row]:g}" for role in ("rating", "amount") if role in columns]
    if data.times is not None and abs(data.times[row]) < 1e11:
        cells.append(f"time {np.datetime64(int(data.times[row]), 's')}".replace("T", " "))
    return f"For example: {', '.join(cells)}."


def column_line(columns: dict[str, str]) -> str:
    names = ", ".join(name.removeprefix("column ") for name in columns.values())
    roles = ", ".join(columns)
    return f"Columns {names}." if names == roles else f"Columns {names} as {roles}."


def _dropped(counts: dict[str, int], pair: str, repeats: str) -> list[str]:
    wording = {
        "headers": ("header row", "among the data"),
        "no_user": ("row", "with no user"),
        "no_item": ("row", "with no item"),
        "rounded_ids": ("row", "with an id that a spreadsheet rounded"),
        "empty_ratings": ("row", "with no rating"),
        "zeros": ("zero", '(read as "no rating")'),
        "not_rated": ("row", 'with a code for "not rated"'),
        "empty_amounts": ("row", "with no amount"),
        "returns": ("return", "(an amount of 0 or less)"),
        "repeats": ("repeat", f"of a user and item (the {repeats} rating counts)"),
        "also_in_test": ("training rating", "also in the test data"),
        "also_in_training": ("test pair", "also in the training data"),
        "below_minimum": (pair, "of users or items with too few"),
    }
    return [
        f"{some(counts[cause], noun)} {why}"
        for cause, (noun, why) in wording.items()
        if counts.get(cause)
    ]
