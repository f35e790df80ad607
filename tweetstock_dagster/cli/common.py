"""What the commands share. Results go to standard output, progress to standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tweetstock_dagster.engine import quality
from tweetstock_dagster.lake.location import is_lake, lake_root
from tweetstock_dagster.workers import LIBRARIES, lasting_objects

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
LakeOption = Annotated[
    Path | None,
    typer.Option("--lake", help="The lake's folder. Default: $TWEETSTOCK_LAKE, else ./data_lake."),
]


def say(message: str) -> None:
    """Progress, for a person."""
    print(without_codes(message), file=sys.stderr, flush=True)


def split_names(names: str) -> list[str]:
    """The items of an option such as `--models elm,lstm`."""
    return names.replace(",", " ").split()


def open_lake(path: Path | None) -> "Lake":
    from tweetstock_dagster.lake.store import Lake

    existed = is_lake(lake_root(path))
    lake = Lake.open(path)
    if not existed:
        say(f"Created a new lake in {lake.root}. To use another, name it with --lake.")
    if lake.synthetic:
        say("This lake holds synthetic data: invented tickers, posts and prices.")
    return lake


def update(lake: "Lake", say: Callable[[str], None] = say, **what: Any) -> list[str]:
    """Runs the stages that are out of date, and returns their names."""
    return load_runner()(lake, say=say, **what)


def load_runner() -> Callable[..., list[str]]:
    """Gives `runner.run`. Meanwhile a worker loads the checks and the stemmer."""
    LIBRARIES.start(quality.ENGINE, "nltk.stem.porter")
    with lasting_objects():
        from tweetstock_dagster.orchestration import runner

    return runner.run


def without_codes(text: str) -> str:
    """Lines of text, with a space for each character that a terminal would take for a command."""
    return re.sub(CONTROLS, " ", text)


def as_text(value: str) -> str:
    """A value on one line, of characters that print."""
    return "".join(c if c.isprintable() or c == "\u200d" else " " for c in value)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """A table for a person. Cells are shown as text, never as markup or terminal codes."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        text = f"{round(value, 6):z.12g}" if isinstance(value, float) else str(value)
        return Text("" if value is None else as_text(text))

    table = Table(title=title and cell(title), box=box.SIMPLE_HEAD, title_justify="left")
    for column in columns:
        table.add_column(cell(column), overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
