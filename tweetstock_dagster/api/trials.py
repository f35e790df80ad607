"""The work that runs only on request: the audit, StockNet's split and tuning."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tweetstock_dagster.api import Say
from tweetstock_dagster.api.running import renew_report, update
from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.lake.store import Lake


def audit(lake: Lake, say: Say, stocknet_split: bool, models: Sequence[str]) -> pl.DataFrame:
    """Rows of `leakage_audit`, which comes with `planted_signals`, or of `stocknet_split`."""
    if models and not stocknet_split:
        raise UserError("--models goes with --stocknet-split. The audit has models of its own.")
    if models:
        lake = lake.override({"models": {"names": models}})
    table = "stocknet_split" if stocknet_split else "leakage_audit"
    update(lake, say, stages=[table])
    rows = lake.read(table)
    if rows.is_empty() and stocknet_split:
        raise UserError(
            "The standard split needs posts and prices from before August 2015, and from October "
            "to December 2015. Get StockNet with `tweetstock fetch stocknet`, and ingest it."
        )
    if rows.is_empty() and lake.read("planted_signals").is_empty():
        raise UserError(
            "The lake has too few sessions to audit. Add more posts, and prices for the same "
            "days, with `tweetstock ingest PATH`."
        )
    return rows


def tune(
    lake: Lake, say: Say, minutes: float | None, sweeps: Sequence[str], apply: bool
) -> pl.DataFrame:
    """Every trial so far, the best first. With `apply`, the winner is saved as a setting."""
    from tweetstock_dagster.training import tuning

    given = {"minutes": minutes, "sweeps": sweeps or None}
    changes = {name: value for name, value in given.items() if value is not None}
    searching = lake.override({"models": {"tuning": changes}})
    try:
        update(searching, say, stages=["tuning_trials"], force=True)
    except KeyboardInterrupt:
        say("Stopped. The finished trials are kept, and `tweetstock tune` carries on from them.")
        renew_report(lake, say)
        raise
    trials = lake.read("tuning_trials")
    if trials.is_empty():
        raise UserError("No trial was made. Give it more minutes, or the lake more sessions.")
    if apply:
        lake.configure({"models": tuning.winner(trials).as_settings()})
        say("The winner is now in tweetstock.toml. `tweetstock run` trains and tests it.")
    return tuning.ranked(trials)
