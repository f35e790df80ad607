"""Brings a lake of format 2 to format 3. After a kill, it can be done again."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

import polars as pl

from tweetstock_dagster.lake.registry import contracts

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake


def migrate(lake: "Lake") -> None:
    """Writes each record anew, which also makes its spare copy, and starts `issued_forecasts`."""
    for contract in contracts().values():
        if contract.is_record and lake.version(contract.name) is not None:
            lake.write(contract, lake.read(contract.name))
    commit = lake.folder("predictions").last_commit()
    if commit and lake.version("issued_forecasts") is None and not lake.fault("predictions"):
        # They were issued no later than their table's last commit.
        issued_at = datetime.fromtimestamp(commit[0].stat().st_mtime, UTC)
        live = lake.read("predictions").filter(pl.col("fold").is_null())
        lake.write(
            contracts()["issued_forecasts"],
            live.with_columns(issued_at=issued_at, forecast="probability"),
        )
