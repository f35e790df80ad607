"""The `tweetstock` command. Each module holds commands, and imports what is heavy inside them."""

import importlib
import pkgutil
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
    try:
        build_app()(prog_name="tweetstock")
    except (UserError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
