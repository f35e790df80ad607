"""When the feed of posts was down."""

import polars as pl

from tweetstock_dagster.settings.features import MarketSettings

OUTAGE_SESSIONS = 60


def feed_status(
    times: pl.DataFrame, calendar: pl.DataFrame, market: MarketSettings
) -> pl.DataFrame:
    """Rows of `feed_sessions` for the calendar, from the posts' sessions in `times`."""
    counts = times.group_by("session").agg(posts=pl.len())
    usual = pl.col("usual_posts")
    return (
        calendar.join(counts, on="session", how="left", maintain_order="left")
        .with_columns(pl.col("posts").fill_null(0))
        .with_columns(
            usual_posts=pl.col("posts").rolling_median(OUTAGE_SESSIONS, min_samples=1).shift()
        )
        .with_columns(
            feed_down=(
                (usual >= market.outage_min_median)
                & (pl.col("posts") < market.outage_share * usual)
            ).fill_null(False)
        )
    )
