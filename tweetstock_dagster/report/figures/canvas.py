"""What the charts share. Each is an image of its own, so no text in it can reach the page."""

import base64
import io
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import cycle
from typing import Any, cast

import matplotlib.style
import polars as pl
from matplotlib import color_sequences, dates
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from tweetstock_dagster.models.registry import MODELS
from tweetstock_dagster.sentiment.registry import SCORERS

INK, GREY, RULE = "#1b2432", "#667085", "#e4e7ec"
BLUE, SKY, ORANGE, RED = "#2457c5", "#6b93e6", "#d9730d", "#c0392b"
GAP = "#f3cfca"
# For what chance, or doing nothing, would give.
REFERENCE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (4, 3))}
_PALETTES = ("tab10", "Dark2", "tab20b", "tab20c")

_STYLE = {
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "tweetstock",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": GREY,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "ytick.left": False,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
}


def colours(names: Iterable[str]) -> dict[str, str]:
    """Adding a name changes no earlier one's colour. The first ten differ the most."""
    palette = [to_hex(colour) for name in _PALETTES for colour in color_sequences[name]]
    return dict(zip(names, cycle(palette)))


MODEL_COLOURS, SCORER_COLOURS = colours(MODELS), colours(SCORERS)


def scorers_side_by_side(width: float) -> list[tuple[str, str, float]]:
    """Each scorer with its colour and its offset, so that together they fill a `width` about 0."""
    count = len(SCORER_COLOURS)
    return [
        (scorer, colour, width * ((place + 0.5) / count - 0.5))
        for place, (scorer, colour) in enumerate(SCORER_COLOURS.items())
    ]


def style() -> AbstractContextManager[None]:
    """Our style over Matplotlib's defaults, whatever the user's `matplotlibrc` says."""
    return matplotlib.style.context(["default", _STYLE])


def chart(x: str = "", y: str = "", right: float = 0.97) -> Axes:
    """The margins are fixed, because fitting them would draw every chart twice."""
    figure = Figure(figsize=(5.2, 3.1))
    figure.subplots_adjust(left=0.13, right=right, bottom=0.15 if x else 0.12, top=0.86)
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    axes.locator_params(nbins=6)
    return axes


def broken(line: pl.DataFrame, gaps: pl.DataFrame) -> pl.DataFrame:
    """A line's rows, with an empty one for each session without a feed, so that it stops there."""
    absent = gaps.select("session").join(line, "session", "anti")
    return pl.concat([line, absent], how="diagonal").sort("session")


def by_date(axes: Axes, gaps: pl.DataFrame) -> None:
    """Makes the x axis one of dates, and shades each `run` of sessions that had no feed."""
    left, right = axes.get_xlim()
    runs = gaps.group_by("run").agg(first=pl.min("session"), last=pl.max("session")).sort("run")
    spans = [
        (dates.date2num(first) - 0.5, dates.date2num(last) + 0.5) for _, first, last in runs.rows()
    ]
    seen = [(first, last) for first, last in spans if first < right and last > left]
    for place, span in enumerate(seen):
        # The edge keeps one session among years wide enough to see.
        axes.axvspan(*span, color=GAP, lw=0.7, zorder=0.4, label=None if place else "No feed")
    axes.set_xlim(left, right)
    locator = dates.AutoDateLocator(minticks=2, maxticks=7)
    axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))


def in_percent(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 2):g}%")


def image(axes: Axes) -> str:
    """The chart, with a legend above it if it has labelled parts."""
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=6, borderpad=0, labelspacing=0.2)
    drawing = io.BytesIO()
    cast(Figure, axes.figure).savefig(drawing, format="svg", metadata={"Date": None})
    return data_address(drawing, "svg+xml")


def data_address(content: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
