"""The `tweetstock` command. Each module holds commands, and imports what is heavy inside them."""

import gc
import importlib
import os
import sys

import typer

from tweetstock_dagster.api.failures import plain_errors
from tweetstock_dagster.cli.common import say
from tweetstock_dagster.errors import UserError

_INTERRUPTED = 130
_COMMANDS = {
    "Build a lake": ("ingest", "fetch", "poll", "run"),
    "Use it": ("today", "explore", "status", "sql", "predict", "operate", "verify"),
    "Judge the signals and models": ("study", "evaluate", "compare", "audit", "tune"),
    "Score text": ("score", "explain"),
}


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Turn social posts into stock signals, and find out whether they predict anything.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for heading, modules in _COMMANDS.items():
        for module in modules:
            commands = importlib.import_module(f"{__name__}.{module}").app
            for command in commands.registered_commands:
                command.rich_help_panel = heading
            app.add_typer(commands)
    return app


def main() -> None:
    # Imports make millions of lasting objects, which the default would keep scanning.
    gc.set_threshold(200_000, 50, 100)
    try:
        with plain_errors():
            build_app()(prog_name="tweetstock")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            os._exit(_INTERRUPTED)  # Python would wait for the threads' abandoned work.
        raise
    except UserError as error:
        say(f"Error: {error}")
        sys.exit(1)
    finally:
        # Collecting them all on the way out would take over a second.
        gc.freeze()
