"""The `tweetstock` command. Each module holds commands, and imports what is heavy inside them."""

import gc
import importlib
import pkgutil
import re
import sys

import typer

from tweetstock_dagster.cli.common import say
from tweetstock_dagster.errors import UserError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Turn social posts into stock signals, and find out whether they predict anything.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        if commands := getattr(importlib.import_module(module.name), "app", None):
            app.add_typer(commands)
    return app


def main() -> None:
    # Imports make millions of lasting objects, which the default would keep scanning.
    gc.set_threshold(200_000, 50, 100)
    try:
        build_app()(prog_name="tweetstock")
    except Exception as error:
        # Delta, Polars, DuckDB and SQLite each have an error of their own for a full disk.
        if re.search("No space left on device|disk is full", str(error)):
            say("Error: The disk is full. Nothing was lost: make room, then repeat the command.")
        elif isinstance(error, UserError | OSError):
            say(f"Error: {error}")
        else:
            raise
        sys.exit(1)
    finally:
        # Collecting them all on the way out would take over a second.
        gc.freeze()
