"""The rows of the hourly moment."""

import polars as pl

from tweetstock_dagster.lake.columns import MOMENT_KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings import targets
from tweetstock_dagster.training import own_columns


def exist(lake: Lake) -> bool:
    return not lake.scan("hourly_panel").head(1).collect().is_empty()


def load(lake: Lake) -> pl.DataFrame:
    """`hourly_panel`, without each session's last hour, which has no next one to forecast.

    Whether a session's feed is down shows only at its end, so `feed_down` is that of the session
    before. It is also set outside the feed's sessions.
    """
    feed = lake.read("feed_sessions").sort("session")
    feed = feed.select("session", pl.col("feed_down").shift(fill_value=False))
    minutes_left = (pl.col("closes_at") - pl.col("cutoff")).dt.total_minutes()
    return (
        lake.read("hourly_panel")
        .join(lake.read("sessions", ["session", "closes_at"]), "session")
        .filter(minutes_left > 0)
        .join(feed, "session", "left")
        .sort(MOMENT_KEY)
        .with_columns(
            pl.col("feed_down").fill_null(True),
            market_volume=pl.mean("hour_volume").over("cutoff"),
            market_range=pl.mean("hour_range").over("cutoff"),
            is_first_hour=pl.col("hour_number") == 1,
            last_hour_is_next=minutes_left <= 60,
        )
    )


def outcomes(lake: Lake) -> pl.DataFrame:
    """The hourly targets, and as `past_` the same of the hour that has just ended."""
    rows = lake.read("hourly_panel").select(
        *MOMENT_KEY,
        *targets.HOURLY,
        "forward_return_1h",
        past_direction_1h=pl.col("hour_return") > 0,
        past_volume_1h="hour_volume",
    )
    return own_columns.with_all_outcomes(lake, rows, "hour")
