"""The look that all figures share, and their rendering."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.scale import FuncScale
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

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
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.borderaxespad": 0,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ltlab",
    "pdf.fonttype": 42,
}
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# In inches. A figure is small for its type, so that it can be read at the width of a phone.
WIDTH, HEIGHT, LEGEND_LINE, CHARACTER = 4.6, 2.35, 0.2, 0.085
MARGINS = {"left": 0.38, "right": 0.18, "bottom": 0.5}
LEGEND_CHARACTERS = 54
MOST_TICKS = 8
CLOSEST_TICKS = 0.1
HATCHES = ("", "////", "....")
RANK_BINS = 150


def render(chart: Chart, suffixes: Sequence[str]) -> dict[str, bytes]:
    """The chart in each format. The same study always gives the same bytes."""
    # Names in scripts that the font lacks only warn, and a browser has its own fonts.
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure()
        axes = figure.add_subplot()
        chart.draw(axes)
        _lay_out(figure, axes, chart.room)
        files = {suffix: io.BytesIO() for suffix in suffixes}
        for suffix, file in files.items():
            figure.savefig(file, format=suffix, metadata=UNDATED[suffix])
    return {suffix: file.getvalue() for suffix, file in files.items()}


def _lay_out(figure: Figure, axes: Axes, room: Mapping[str, float]) -> None:
    """Size the figure, with its legend on top. Automatic layout would double the drawing time."""
    handles, labels = axes.get_legend_handles_labels()
    labels = [textwrap.shorten(label, LEGEND_CHARACTERS - 8, placeholder="…") for label in labels]
    columns = LEGEND_CHARACTERS // (max(map(len, labels), default=0) + 6)
    if handles:
        figure.legend(handles, labels, loc="upper center", ncols=columns)
    left, right, bottom = (inches + room.get(side, 0) for side, inches in MARGINS.items())
    ticks = axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))
    left += CHARACTER * max(map(len, ticks), default=0)
    height = bottom + HEIGHT + 0.14 + LEGEND_LINE * ceil(len(labels) / columns)
    figure.set_size_inches(WIDTH, height)
    axes.set_position((left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, HEIGHT / height))


def series_style(place: int, markers: bool = True, lines: bool = True) -> dict[str, Any]:
    """The colour, marker and dashes of a figure's series number `place`."""
    return {
        "color": COLOURS[place % len(COLOURS)],
        "marker": MARKERS[(place + place // len(COLOURS)) % len(MARKERS)] if markers else "",
        "linestyle": DASHES[place % len(DASHES)] if lines else "",
    }


def count_scale(axis: Axis, tried: Iterable[float] = ()) -> None:
    """Give an axis a logarithmic scale that has room for 0. Call it after plotting.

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


def difference_scale(axis: Axis, values: Floats) -> None:
    """Make the y axis linear near 0 and logarithmic beyond, so a far curve flattens no other."""
    low, high = min(np.nanmin(values), 0), max(np.nanmax(values), 0)
    if not (bend := float(np.nanmedian(np.abs(values))) / 2):
        return

    def scaled(value: Any) -> Any:
        return np.arcsinh(np.asarray(value) / bend)

    ends = scaled([low, high]) + np.array([-0.06, 0.06]) * np.ptp(scaled([low, high]))
    limits = bend * np.sinh(ends)
    axis.axes.set(yscale=FuncScale(axis, (scaled, lambda x: bend * np.sinh(x))), ylim=limits)
    sizes = [0.0]
    for size in EDGES[1:] / 1e5:
        if scaled(size) - scaled(sizes[-1]) > np.ptp(ends) / (MOST_TICKS + 3):
            sizes.append(size)
    axis.set_major_locator(FixedLocator(sorted({*sizes, *(-size for size in sizes)})))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:+g}" if value else "0"))


def bucket_axis(axes: Axes, limits: Sequence[tuple[int, int]], rows: str, tail_limit: int) -> None:
    """Label the x positions 0, 1, 2 and so on as popularity buckets, and shade the tail."""
    places = range(len(limits))
    labelled = places if len(limits) <= MOST_TICKS + 4 else places[::2]
    axes.set_xticks(labelled, [compact(limits[place][1]) for place in labelled])
    axes.set(xlabel=f"Items with up to this many {rows}", xlim=(-0.5, len(limits) - 0.5))
    tail = sum(min(max((tail_limit + 1 - low) / (high + 1 - low), 0), 1) for low, high in limits)
    if 0 < tail < len(limits):
        axes.axvspan(-0.5, tail - 0.5, color="#f3ead6", zorder=0, linewidth=0, label="the tail")


def bars(axes: Axes, centres: Any, series: Mapping[str, Any], room: float) -> None:
    """Draw several series as bars side by side, within `room` around each centre."""
    width = 0.84 * room / len(series)
    for place, (label, heights) in enumerate(series.items()):
        shifted = centres + (place - (len(series) - 1) / 2) * width
        style: dict[str, Any] = {"color": COLOURS[place], "hatch": HATCHES[place]}
        axes.bar(shifted, heights, width, label=label, linewidth=0, edgecolor="white", **style)
    axes.grid(visible=False, axis="x")


def counted_bars(axes: Axes, centres: Any, series: Mapping[str, Any], room: float) -> None:
    """As `bars`, for heights that are whole numbers."""
    bars(axes, centres, series, room)
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))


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
        axis.set_label_text("Items, from the most popular to the least")
        if self.logarithmic:
            count_scale(axis)


def _log1p(values: Any) -> Floats:
    return np.log1p(np.maximum(values, -0.99))
