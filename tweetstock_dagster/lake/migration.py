"""Brings a lake of format 2 to format 3. After a kill, it can be done again."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import polars as pl

from tweetstock_dagster.errors import Damaged
from tweetstock_dagster.lake.registry import contracts

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

_UNREADABLE = (Damaged, pl.exceptions.PolarsError)


def migrate(lake: Lake) -> None:
    """Writes each record anew, which also makes its spare copy, and starts `issued_forecasts`.

    What is damaged is left as it is, so that `verify` can open the lake and name it.
    """
    for contract in contracts().values():
        with suppress(*_UNREADABLE):
            if contract.is_record and lake.version(contract.name) is not None:
                lake.write(contract, lake.read(contract.name))
    ledger = lake.folder("ingested_files")
    with suppress(Damaged):
        if ledger.version() < 0 and (lake.files("raw_tweets") or lake.files("prices")):
            ledger.note_version(0)
    try:
        _keep_live_forecasts(lake)
    except _UNREADABLE as error:
        logging.getLogger(__name__).warning("issued_forecasts starts empty: %s", error)


def _keep_live_forecasts(lake: Lake) -> None:
    live = lake.scan("predictions").filter(pl.col("fold").is_null()).collect()
    commit = lake.folder("predictions").last_commit()
    if commit and lake.version("issued_forecasts") is None:
        # They were issued no later than their table's last commit.
        issued_at = datetime.fromtimestamp(commit[0].stat().st_mtime, UTC)
        rows = live.with_columns(issued_at=issued_at, forecast="probability")
        lake.write(contracts()["issued_forecasts"], rows)
