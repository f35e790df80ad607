"""`tweetstock poll`."""

from typing import Annotated

import typer

from tweetstock_dagster.api import intake
from tweetstock_dagster.cli.common import LakeOption, open_lake, say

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
    opened, failed = open_lake(lake), False
    for polled in intake.poll(opened, say, sources or []):
        if polled.posts is not None:
            print(f"{polled.source}: {polled.posts:,} posts, {polled.prices:,} price bars")
        for note in polled.notes:
            say(note)
        for error in polled.errors:
            say(f"Error: {error}")
            failed = True
    if failed:
        raise typer.Exit(1)
    say(intake.next_step(opened))
