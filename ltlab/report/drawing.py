"""The look that all figures share, and their rendering."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.scale import FuncScale
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from ltlab.arrays import Floats
from ltlab.report.blocks import Chart
from ltlab.splits.popularity import EDGES
from ltlab.wording import compact

# Okabe and Ito's colours without their yellow, then two of Tol's. Markers and dashes differ too.
COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9",
    "#000000", "#882255", "#999999",
)  # fmt: skip
MARKERS = "os^Dv<>Pp"
DASHES = ("-", "--", "-.", ":")
STYLE: dict[str, Any] = {
    "figure.figsize": (7.2, 3.3),
    # Fixed margins: an automatic layout would take as long again as the drawing.
    "figure.subplot.left": 0.11,
    "figure.subplot.right": 0.76,
    "figure.subplot.bottom": 0.15,
    "figure.subplot.top": 0.96,
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.labelspacing": 0.65,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ltlab",
    "pdf.fonttype": 42,
}
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
LEGEND_WIDTH = 19
MOST_TICKS = 9
CLOSEST_TICKS = 0.05
RANK_BINS = 150


def render(chart: Chart, suffixes: Sequence[str]) -> dict[str, bytes]:
    """The chart in each format. The same study always gives the same bytes."""
    # Names in scripts that the font lacks only warn, and a browser has its own fonts.
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure()
        axes = figure.add_subplot()
        chart.draw(axes)
        handles, labels = axes.get_legend_handles_labels()
        if handles:
            wrapped = [textwrap.fill(label, LEGEND_WIDTH, max_lines=3) for label in labels]
            axes.legend(handles, wrapped, loc="upper left", bbox_to_anchor=(1, 1.02))
        files = {suffix: io.BytesIO() for suffix in suffixes}
        for suffix, file in files.items():
            figure.savefig(file, format=suffix, metadata=UNDATED[suffix])
    return {suffix: file.getvalue() for suffix, file in files.items()}


def look(place: int, markers: bool = True, lines: bool = True) -> dict[str, Any]:
    """The colour, marker and dashes of a figure's series number `place`."""
    return {
        "color": COLOURS[place % len(COLOURS)],
        "marker": MARKERS[(place + place // len(COLOURS)) % len(MARKERS)] if markers else "",
        "linestyle": DASHES[place % len(DASHES)] if lines else "",
    }


def count_scale(axis: Axis, tried: Iterable[float] = ()) -> None:
    """A logarithmic scale that has room for 0. Call it after plotting.

    A few values that were `tried`, as in a grid, become the ticks.
    """
    low, high = axis.get_data_interval()
    ends = np.log1p([max(low, 0), max(high, low + 1)])
    low, high = np.expm1(ends + np.array([-0.04, 0.04]) * np.ptp(ends))
    name = "x" if isinstance(axis, XAxis) else "y"
    axis.axes.set(
        **{f"{name}scale": FuncScale(axis, (_log1p, np.expm1)), f"{name}lim": (low, high)}
    )
    rounds = np.concatenate([EDGES, EDGES[1:] * 1e9])
    for choices in (rounds, np.append(0, rounds[1::3]), np.append(0, rounds[1::9])):
        ticks = choices[(low <= choices) & (choices <= high)]
        if len(ticks) <= MOST_TICKS:
            break
    if 1 < len(values := np.unique(list(tried))) <= MOST_TICKS and (
        np.diff(np.log1p(values)).min() > CLOSEST_TICKS * np.ptp(ends)
    ):
        ticks = values
    axis.set_major_locator(FixedLocator(list(ticks if len(ticks) > 1 else np.expm1(ends).round())))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))


class RankBins:
    """Items from the most rated to the least, in few enough bins to draw."""

    LINEAR_UP_TO = 5_000

    def __init__(self, ratings: Floats, bins: int = RANK_BINS) -> None:
        self.order = np.argsort(-ratings, kind="stable")
        self.logarithmic = len(ratings) > self.LINEAR_UP_TO
        spread = np.geomspace if self.logarithmic else np.linspace
        edges = np.unique(spread(1, len(ratings) + 1, bins + 1).round().astype(int))
        self._starts, self._sizes = edges[:-1] - 1, np.diff(edges)
        self.ranks = (edges[:-1] + edges[1:] - 1) / 2

    def means(self, values: Any) -> Floats:
        return np.add.reduceat(np.asarray(values, float)[self.order], self._starts) / self._sizes

    def label(self, axis: Axis) -> None:
        axis.set_label_text("Items, from the most rated to the least")
        if self.logarithmic:
            count_scale(axis)


def _log1p(values: Any) -> Floats:
    return np.log1p(np.maximum(values, -0.99))
