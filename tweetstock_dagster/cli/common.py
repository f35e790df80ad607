"""What the commands share. Results go to standard output, progress to standard error."""

import sys
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tweetstock_dagster.api import running
from tweetstock_dagster.api.display import say

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

# In characters: the widest column that is never wrapped, and the space beside each.
_UNBROKEN, _GAP = 20, 3

DateOrderOption = Annotated[
    Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="For dates like 03/04/2021.")
]
ExperimentOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="An experiment's results, not the lake's own.")
]
LakeOption = Annotated[
    Path | None,
    typer.Option("--lake", help="The lake's folder. Default: $TWEETSTOCK_LAKE, else ./data_lake."),
]


def open_lake(path: Path | None, experiment: str | None = None) -> Lake:
    lake = running.open_store(path, say)
    return lake if experiment is None else lake.open_experiment(experiment)


def as_text(value: str) -> str:
    """A value on one line, of characters that print."""
    return "".join(c if c.isprintable() or c == "\u200d" else " " for c in value)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """A table for a person. Cells are shown as text, never as markup or terminal codes.

    In a terminal only long cells are wrapped, and the last columns are left out if they do not fit.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        text = f"{round(value, 6):z.12g}" if isinstance(value, float) else str(value)
        return Text("" if value is None else as_text(text))

    console = Console(width=None if sys.stdout.isatty() else 10_000)
    header, *body = cells = [list(map(cell, row)) for row in (columns, *rows)]
    widths = [max(text.cell_len for text in column) for column in zip(*cells, strict=True)]
    ends = accumulate(min(width, _UNBROKEN) + _GAP for width in widths)
    fitting = max(1, sum(end < console.width for end in ends))

    table = Table(title=title and cell(title), box=box.SIMPLE_HEAD, title_justify="left")
    for name, width in zip(header[:fitting], widths, strict=False):
        table.add_column(name, overflow="fold", no_wrap=width <= _UNBROKEN)
    for row in body:
        table.add_row(*row[:fitting])
    console.print(table)
    if left_out := ", ".join(columns[fitting:]):
        say(as_text(f"A wider window, or a pipe, also shows {left_out}."))
