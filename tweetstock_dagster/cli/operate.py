"""`tweetstock ui`, `settings` and `cleanup`."""

import socket
from typing import Annotated

import typer

from tweetstock_dagster.cli.common import LakeOption, open_lake, say
from tweetstock_dagster.errors import UserError

app = typer.Typer()


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on loopback.")] = 3000,
    lake: LakeOption = None,
) -> None:
    """Start the Dagster UI, with the daemon that runs the sensor and the schedules."""
    from tweetstock_dagster.orchestration.server import HOST, serve

    opened = open_lake(lake)
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        raise UserError(f"Port {port} is taken. Choose another with --port.") from None
    say(f"Starting Dagster at http://{HOST}:{port} for {opened.root}. Stop it with Ctrl-C.")
    raise typer.Exit(serve(opened, port, say))


@app.command()
def settings(lake: LakeOption = None) -> None:
    """Print every setting with its present value, in the form of tweetstock.toml."""
    from tweetstock_dagster.settings.reference import as_toml

    opened = open_lake(lake)
    say(f"Change them in {opened.root / 'tweetstock.toml'}.")
    print(as_toml(opened.settings))


@app.command()
def cleanup(lake: LakeOption = None) -> None:
    """Delete the table versions that are older than operations.keep_versions_hours."""
    from tweetstock_dagster.engine.cleanup import clean_up

    print(f"Deleted {clean_up(open_lake(lake)):,} superseded table files.")
