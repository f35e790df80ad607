"""`tweetstock ui`, `settings` and `cleanup`."""

from typing import Annotated

import typer

from tweetstock_dagster.cli.common import LakeOption, open_lake, say
from tweetstock_dagster.errors import UserError

app = typer.Typer()


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on loopback.")] = 3000,
    explorer_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="The explorer's. Default: the next, else a free one."),
    ] = None,
    lake: LakeOption = None,
) -> None:
    """Start the Dagster UI, the explorer, and the daemon that runs the sensor and the schedules."""
    from tweetstock_dagster.explorer import server as explorer
    from tweetstock_dagster.orchestration.server import serve

    opened = open_lake(lake)
    with explorer.listen(port) as held:
        dagster = explorer.address_of(held)
        try:
            listener = explorer.listen(explorer_port or (port + 1) % 2**16, "--explorer-port")
        except UserError:
            if explorer_port:
                raise
            listener = explorer.listen(0)
    say(f"Starting Dagster at {dagster} for {opened.root}. Stop it with Ctrl-C.")
    with listener, explorer.serving(opened, listener, dagster) as address:
        say(f"The explorer is at {address}.")
        raise typer.Exit(serve(opened, port, say, address))


@app.command()
def settings(lake: LakeOption = None) -> None:
    """Print every setting with its present value, in the form of tweetstock.toml."""
    from tweetstock_dagster.settings.reference import as_toml

    opened = open_lake(lake)
    say(f"Change them in {opened.root / 'tweetstock.toml'}.")
    print(as_toml(opened.settings))


@app.command()
def cleanup(lake: LakeOption = None) -> None:
    """Delete superseded files older than operations.keep_versions_hours, and old runs' logs."""
    from tweetstock_dagster.engine.cleanup import clean_up

    print(f"Deleted {clean_up(open_lake(lake)):,} superseded table files.")
