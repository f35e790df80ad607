"""Whether the feed of posts was up in each night, judged before the open."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import BEFORE_OPEN, SESSION
from tweetstock_dagster.lake.contract import UTC, Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import outages

FEED_NIGHTS = Contract(
    "feed_nights",
    "One row per row of `feed_sessions`: whether the feed was up from the cutoff before to the "
    "pre-open moment. No later post counts.",
    (
        SESSION,
        Column("cutoff", UTC, "Five minutes before the session's open.", required=True),
        Column("posts", pl.Int64, "The night's rows of `session_tweets`.", required=True, low=0),
        Column("feed_down", pl.Boolean, "Whether the collector was down.", required=True),
    ),
    key=("session",),
)


def compute(lake: Lake, scope: Scope) -> Output:
    nights = (
        lake.read("feed_sessions")
        .join(lake.read("sessions", ["session", "opens_at"]), "session")
        .sort("session")
        .select(
            "session",
            cutoff=pl.col("opens_at") - BEFORE_OPEN,
            was_down=pl.col("feed_down").shift(fill_value=False),
        )
    )
    counts = (
        lake.scan("session_tweets")
        .select("session", "created_at")
        .join(nights.lazy(), "session")
        .filter(pl.col("created_at") <= pl.col("cutoff"))
        .group_by("session")
        .agg(posts=pl.len())
        .collect(engine="streaming")
    )
    feed = outages.feed_status(counts, nights, lake.settings.market)
    is_still_down = pl.col("was_down") & (pl.col("posts") == 0)
    return Output({"feed_nights": feed.with_columns(pl.col("feed_down") | is_still_down)})


def _inputs(lake: Lake) -> object:
    return lake.settings.market.outage_share, lake.settings.market.outage_min_median


STAGE = Stage(
    name="feed_nights",
    step="features",
    compute=compute,
    tables=(FEED_NIGHTS,),
    deps=("feed_sessions", "sessions", "session_tweets"),
    inputs=_inputs,
)
