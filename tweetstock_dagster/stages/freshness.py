"""When a feed counts as late."""

from datetime import UTC, datetime

import polars as pl

from tweetstock_dagster.lake.store import Lake

# Data that has been silent for longer is a finished data set, not a feed that is late.
ENDED_DAYS = 30


def is_stale(lake: Lake, last_day: pl.Expr, allowed_days: int) -> pl.Expr:
    age = (pl.lit(datetime.now(UTC).date()) - last_day).dt.total_days()
    return age.is_between(allowed_days + 1, ENDED_DAYS) & (not lake.synthetic)
