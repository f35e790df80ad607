"""`tweetstock ingest`."""

from typing import Annotated

import typer

from tweetstock_dagster.api import intake
from tweetstock_dagster.api.arguments import as_pairs
from tweetstock_dagster.cli.common import LakeOption, as_text, open_lake, say
from tweetstock_dagster.errors import UserError

app = typer.Typer()


def _text(metavar: str, about: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=about)


@app.command()
def ingest(
    paths: Annotated[list[str], typer.Argument(help="Files, folders and archives.")],
    ticker: Annotated[
        str | None, _text("T", "The ticker that the posts or prices are for.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="FIELD=COLUMN", help="A field's column, such as text=body."),
    ] = None,
    labels: Annotated[
        list[str] | None,
        _text("CODE=MEANING,...", "What label codes mean: 0=bearish,1=bullish,2=neutral."),
    ] = None,
    timezone: Annotated[
        str | None, _text("ZONE", "The zone of times that have none, such as America/New_York.")
    ] = None,
    date_order: Annotated[
        str | None, _text("dmy|mdy|ymd", "How to read dates like 03/04/2021.")
    ] = None,
    decimal: Annotated[str | None, _text("point|comma", "The decimal mark in prices.")] = None,
    encoding: Annotated[
        str | None, _text("NAME", "The text encoding, if not Unicode: cp1252, for one.")
    ] = None,
    stamped: Annotated[
        str | None, _text("start|end", "Which end of an intraday bar its time is.")
    ] = None,
    interval: Annotated[int | None, _text("MINUTES", "The length of intraday bars.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take these files out of the lake.")] = False,
    lake_path: LakeOption = None,
) -> None:
    """Take in posts, prices, splits and labelled text. Formats are recognised from the content."""
    from tweetstock_dagster.sources.options import Options

    options = Options(
        ticker=ticker,
        columns=as_pairs("--map", columns),
        labels=as_pairs("--labels", labels),
        timezone=timezone,
        date_order=date_order,
        decimal=decimal,
        encoding=encoding,
        stamped=stamped,
        interval=interval,
    )
    lake = open_lake(lake_path)
    if undo:
        removed, notes = intake.undo(lake, paths)
        print(f"Files taken out: {len(removed):,}. `tweetstock run` updates the tables.")
        for note in notes:
            print(as_text(note))
        return
    summary = intake.ingest(lake, say, paths, options)
    for line in summary.lines():
        print(as_text(line))
    for name, reason, _ in summary.failed:
        say(as_text(f"Error: {name}: {reason}"))
    if summary.taken:
        say(intake.next_step(lake))
    elif intake.is_fruitless(summary):
        raise UserError(intake.NOTHING_FOUND)
    raise typer.Exit(1 if summary.failed else 0)
