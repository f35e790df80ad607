"""Live sources. Each poll takes in what is new, as an ingest would. Light to import."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.sources.live.outcome import Fetched, TransientError

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

__all__ = ["SOURCES", "Fetched", "TransientError", "configured"]

# The setting that turns each source on.
SWITCHES = {"x": "queries", "stocktwits": "symbols", "yahoo": "tickers"}


def configured(settings: Settings) -> list[str]:
    """The names of the sources that are on."""
    live = settings.live
    return [name for name, switch in SWITCHES.items() if getattr(getattr(live, name), switch)]


def _poll(name: str, lake: Lake) -> Fetched:
    """Raises `TransientError` when a later try may succeed, and `UserError` when none will.

    Either way, what was fetched before the failure is kept, and the error has the poll's notes.
    """
    if name not in configured(lake.settings):
        raise UserError(f"{name} is off. Set live.{name}.{SWITCHES[name]} in tweetstock.toml.")
    summary = Fetched()
    try:
        # Two polls at once would fetch, and pay for, the same posts.
        with lake.lock(f"poll-{name}"):
            importlib.import_module(f"{__name__}.{name}").poll(lake, summary)
    except (TransientError, UserError) as error:
        refused = [f"{item}: {reason}" for item, reason in summary.failed.items()]
        error.args = (" ".join([str(error), *refused, *summary.notes]),)
        raise
    return summary


SOURCES: dict[str, Callable[[Lake], Fetched]] = {name: partial(_poll, name) for name in SWITCHES}
