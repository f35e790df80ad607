"""Whether the feed of posts was up in each session."""

from datetime import UTC, datetime, timedelta

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import CUTOFF, SESSION
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.rule import Rule, never
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import calendar, outages
from tweetstock_dagster.sources.ledger.extent import span
from tweetstock_dagster.stages.freshness import ENDED_DAYS, is_stale
from tweetstock_dagster.stages.timing import cutoff_settings, longest_gap, posts_of_sessions

# Enough days to hold the sessions that the outage rule looks back over.
_OUTAGE_DAYS = 110
STALE_POST_DAYS = 3


def _was_down(lake: Lake, frame: pl.DataFrame) -> pl.Expr:
    """A session that is still collecting its posts has few, and that is no outage."""
    return pl.col("feed_down") & (pl.col("cutoff") <= datetime.now(UTC))


def _posts_stopped(lake: Lake, feed: pl.DataFrame) -> pl.Expr:
    """Asks the ledger for the last post, because `feed` may be any range of days."""
    latest = pl.lit(lake.read("ingested_files", ["last_post_at"]).to_series().max()).cast(pl.Date)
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
        Column("usual_posts", pl.Float64, "The median over the 60 sessions before.", low=0),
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
    first = max(scope.first - timedelta(_OUTAGE_DAYS), covered.first_session)
    times = posts_of_sessions(lake, first, scope.last, ["created_at"])
    days = calendar.sessions(market, first, min(scope.last, covered.last))
    feed = outages.feed_status(times, days, market)
    return Output({"feed_sessions": feed.filter(pl.col("session") >= scope.first)})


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
    reach=lambda lake: _OUTAGE_DAYS + longest_gap(lake),
)
