"""`tweetstock explore`."""

from typing import Annotated

import typer

from tweetstock_dagster.cli.common import LakeOption, open_lake, say

app = typer.Typer()
PORT = 3001


@app.command()
def explore(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port, on loopback; 0 for any free one.")
    ] = PORT,
    lake: LakeOption = None,
) -> None:
    """Browse today's screen, each ticker, its posts and the track record. Nothing is changed."""
    from tweetstock_dagster.explorer import server

    opened = open_lake(lake)
    with server.listen(port) as listener:
        address = server.address_of(listener)
        say(f"The explorer is at {address} for {opened.results}. Stop it with Ctrl-C.")
        server.serve(opened, listener)
