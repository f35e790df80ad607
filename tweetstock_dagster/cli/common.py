"""What the commands share. Results go to standard output, progress to standard error."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

LakeOption = Annotated[
    Path | None,
    typer.Option("--lake", help="The lake's folder. Default: $TWEETSTOCK_LAKE, else ./data_lake."),
]


def say(message: str) -> None:
    """Progress, for a person."""
    print(message, file=sys.stderr, flush=True)


def split_names(names: str) -> list[str]:
    """The items of an option such as `--models elm,lstm`."""
    return names.replace(",", " ").split()


def open_lake(path: Path | None) -> "Lake":
    from tweetstock_dagster.lake.store import Lake

    lake = Lake.open(path)
    if lake.synthetic:
        say("This lake holds synthetic data: invented tickers, posts and prices.")
    return lake


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """A table for a person. Cells are shown as text, never as markup or terminal codes."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        text = f"{round(value, 6):.12g}" if isinstance(value, float) else str(value)
        plain = "".join(c if c.isprintable() or c == "\u200d" else " " for c in text)
        return Text("" if value is None else plain)

    table = Table(title=title and cell(title), box=box.SIMPLE_HEAD, title_justify="left")
    for column in columns:
        table.add_column(cell(column), overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
