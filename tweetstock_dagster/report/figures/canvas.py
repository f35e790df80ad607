"""What the charts share. Each is an image of its own, so no text in it can reach the page."""

import base64
import io
from contextlib import AbstractContextManager
from typing import Any, cast

import matplotlib.style
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tweetstock_dagster.settings.models import MODEL_NAMES

INK, GREY, RULE = "#1b2432", "#667085", "#e4e7ec"
BLUE, SKY, ORANGE, GREEN, RED = "#2457c5", "#6b93e6", "#d9730d", "#14805e", "#c0392b"
SCORER_COLOURS = {"vader": "#98a2b3", "swn": ORANGE, "sswn": BLUE}
_PALETTE = (BLUE, ORANGE, GREEN, RED, "#7f56d9", "#8c5a3c", "#dd5fa8", "#1ba7c4", "#9aa116", GREY)
MODEL_COLOURS: dict[str, str] = dict(zip(MODEL_NAMES, _PALETTE, strict=True))
# For what chance, or doing nothing, would give.
REFERENCE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (4, 3))}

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


def by_date(axes: Axes) -> None:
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
