"""`tweetstock poll`."""

from typing import Annotated

import typer

from tweetstock_dagster.cli.common import LakeOption, open_lake, say
from tweetstock_dagster.errors import UserError

app = typer.Typer()


@app.command()
def poll(
    sources: Annotated[
        list[str] | None,
        typer.Argument(help="x, stocktwits or yahoo. Default: all that are configured."),
    ] = None,
    lake: LakeOption = None,
) -> None:
    """Take in new posts and prices from the live sources."""
    from tweetstock_dagster.sources.live import SOURCES, TransientError, configured

    opened = open_lake(lake)
    names = sources or configured(opened.settings)
    if unknown := [name for name in names if name not in SOURCES]:
        raise UserError(f"There is no source {unknown[0]!r}. Choose from {', '.join(SOURCES)}.")
    if not names:
        raise UserError(
            "No live source is on. Set live.x.queries, live.stocktwits.symbols or "
            f"live.yahoo.tickers in {opened.root / 'tweetstock.toml'}."
        )
    failed = False
    for name in names:
        try:
            summary = SOURCES[name](opened)
        except (TransientError, UserError) as error:
            resume = " What was fetched is kept: poll again later."
            say(f"Error: {name}: {error}{resume if isinstance(error, TransientError) else ''}")
            failed = True
            continue
        print(f"{name}: {summary.posts:,} posts, {summary.prices:,} price bars")
        for note in summary.notes:
            say(f"{name}: {note}")
        for item, reason in summary.failed.items():
            say(f"Error: {name}: {item} failed. {reason}")
            failed = True
    if failed:
        raise typer.Exit(1)
    say("Next: tweetstock run")
