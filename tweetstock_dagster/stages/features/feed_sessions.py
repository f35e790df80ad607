"""Whether the feed of posts was up in each session."""

from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import CUTOFF, SESSION
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.rule import Rule, never
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import calendar, outages
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.sources.ledger.extent import span
from tweetstock_dagster.stages.freshness import ENDED_DAYS, is_stale
from tweetstock_dagster.stages.sources.raw_tweets import RAW_TWEETS
from tweetstock_dagster.stages.timing import cutoff_settings

STALE_POST_DAYS = 3


def _was_down(lake: Lake, frame: pl.DataFrame) -> pl.Expr:
    """A session that is still collecting its posts has few, and that is no outage."""
    return pl.col("feed_down") & (pl.col("cutoff") <= datetime.now(UTC))


def _posts_stopped(lake: Lake, feed: pl.DataFrame) -> pl.Expr:
    """Asks the ledger for the last post, because `feed` may be any range of days.

    A post that is dated in the future is no sign that the feed is alive.
    """
    days = lake.read("ingested_files", ["post_days"]).to_series().explode()
    latest = pl.lit(days.filter(days <= datetime.now(UTC).date()).max(), pl.Date)
    is_last = (pl.col("session") == pl.max("session")) & (pl.col("session") >= latest)
    return is_last & is_stale(lake, latest, STALE_POST_DAYS)


RULES = (
    Rule(
        "no_outages",
        "The feed was up in every session that has ended.",
        (never("feed is down", _was_down, "posts", "usual_posts"),),
    ),
    Rule(
        "fresh_posts",
        f"Posts did not stop {STALE_POST_DAYS + 1} to {ENDED_DAYS} days ago.",
        (never("last session of a stale feed", _posts_stopped),),
        timely=True,
    ),
)

FEED_SESSIONS = Contract(
    "feed_sessions",
    "One row per session from the first post to the last: whether the feed was up.",
    (
        SESSION,
        CUTOFF,
        Column("posts", pl.Int64, "All posts in the session.", required=True, low=0),
        Column(
            "usual_posts",
            pl.Float64,
            f"The median over the {outages.USUAL_SESSIONS} latest sessions before it in which the "
            "feed was up.",
            low=0,
        ),
        Column("feed_down", pl.Boolean, "Whether the collector was down.", required=True),
    ),
    key=("session",),
    files_by="year",
    dated_by="session",
    rules=RULES,
)


def compute(lake: Lake, scope: Scope) -> Output:
    market, covered = lake.settings.market, span(lake)
    if covered is None:
        return Output({"feed_sessions": FEED_SESSIONS.empty()})
    days = calendar.sessions(market, covered.first_session, min(scope.last, covered.last))
    months = RAW_TWEETS.parts_between(covered.first, scope.last)
    counts = [
        _posts_by_session(file, market.exchange, market.minutes_before_close)
        for file in lake.files("raw_tweets", months)
    ]
    none = FEED_SESSIONS.empty().select("session", "posts")
    feed = outages.feed_status(pl.concat([none, *counts]), days, market)
    return Output({"feed_sessions": feed.filter(pl.col("session") >= scope.first)})


@lru_cache(maxsize=4096)
def _posts_by_session(file: Path, exchange: str, minutes_before_close: int) -> pl.DataFrame:
    """Remembered, because each month needs all the months before it. A file never changes."""
    times = pl.read_parquet(file, columns=["created_at"], glob=False, hive_partitioning=False)
    if times.is_empty():
        return FEED_SESSIONS.empty().select("session", "posts")
    first, last = times.select(first=pl.min("created_at"), last=pl.max("created_at")).row(0)
    market = MarketSettings(exchange=exchange, minutes_before_close=minutes_before_close)
    margin = calendar.LONGEST_CLOSURE
    days = calendar.sessions(market, first.date() - margin, last.date() + margin)
    sessions = calendar.assign_sessions(times, days)
    return sessions.group_by("session").agg(posts=pl.len().cast(pl.Int64))


def _all_days(lake: Lake) -> int:
    """An outage can last any time, so a session's status may rest on any earlier post."""
    covered = span(lake)
    return (covered.last - covered.first).days if covered else 0


def _inputs(lake: Lake) -> object:
    market = lake.settings.market
    return cutoff_settings(lake), market.outage_share, market.outage_min_median


STAGE = Stage(
    name="feed_sessions",
    step="features",
    compute=compute,
    tables=(FEED_SESSIONS,),
    deps=("raw_tweets",),
    inputs=_inputs,
    partitioning="date",
    reach=_all_days,
)
