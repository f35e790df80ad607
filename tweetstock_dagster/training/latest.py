"""The latest session's forecasts, flagged where the lake has fallen behind the market."""

from datetime import datetime

import polars as pl

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import calendar


def forecasts(lake: Lake, now: datetime) -> pl.DataFrame:
    """Rows of `predictions`. A session still open is left out: more of its posts are to come."""
    sessions = calendar.sessions(
        lake.settings.market, now.date() - calendar.LONGEST_CLOSURE, now.date()
    )
    last_cutoff, last_close = (
        sessions.filter(pl.col(moment) <= now)["session"].max()
        for moment in ("cutoff", "closes_at")
    )
    closed = lake.scan("feed_sessions").filter(pl.col("cutoff") <= now)
    priced = lake.scan("prices").group_by("ticker").agg(priced_until=pl.max("session"))
    return (
        lake.scan("predictions")
        .filter(pl.col("model").is_in(lake.settings.models.names))
        .join(closed.select(pl.max("session")), "session", "semi")
        .join(priced, "ticker", "left")
        .with_columns(
            stale_posts=pl.col("stale_posts") | (pl.col("session") < last_cutoff),
            stale_prices=pl.col("stale_prices") | (pl.col("priced_until") < last_close),
        )
        .drop("priced_until")
        .sort("ticker", "target", "model")
        .collect()
    )
