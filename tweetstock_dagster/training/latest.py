"""The forecasts of each moment that came last, flagged where the lake is behind the market."""

from datetime import datetime, timedelta

import polars as pl

from tweetstock_dagster.lake.columns import BEFORE_OPEN
from tweetstock_dagster.lake.contract import UTC
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import calendar
from tweetstock_dagster.market.gaps import MIN_SESSIONS_WITH_POSTS
from tweetstock_dagster.settings.targets import Moment

# A ticker is forecast while it has a price in this many of the latest sessions.
PRICED_SESSIONS = 5
_HOUR = timedelta(hours=1)


def forecasts(lake: Lake, now: datetime) -> pl.DataFrame:
    """The final fits' rows of `predictions`, from the last moments that have come.

    After an undo the last moment may have only a test fold's rows, which are not for issuing.
    """
    made = lake.scan("predictions", parts=lake.settings.models.names)
    moments = {name: target.moment for name, target in lake.settings.models.all_targets.items()}
    rows = made.filter(pl.col("fold").is_null(), pl.col("target").is_in(list(moments))).collect()
    sessions = calendar.sessions(
        lake.settings.market,
        now.date() - calendar.LONGEST_CLOSURE,
        now.date() + calendar.LONGEST_CLOSURE,
    )
    by_moment = rows.group_by(pl.col("target").replace_strict(moments, return_dtype=pl.String))
    latest = [
        _hourly(group, sessions, now)
        if moment == "hour"
        else _daily(lake, group, moment, sessions, now)
        for (moment,), group in by_moment
    ]
    return pl.concat([rows.clear(), *latest]).sort("ticker", "target", "model")


def _hourly(rows: pl.DataFrame, sessions: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """Each ticker's latest hour of the latest session. It is stale once a later one has ended."""
    cutoff = pl.col("cutoff")
    last_close = sessions.filter(pl.col("opens_at") + _HOUR <= now)["closes_at"].max()
    is_behind = cutoff + _HOUR < pl.min_horizontal(pl.lit(now).cast(UTC), pl.lit(last_close, UTC))
    return (
        rows.filter(cutoff <= now)
        .filter(pl.col("session") == pl.max("session"), cutoff == cutoff.max().over("ticker"))
        .with_columns(pl.col("stale_prices") | is_behind)
    )


def _daily(
    lake: Lake, rows: pl.DataFrame, moment: Moment, sessions: pl.DataFrame, now: datetime
) -> pl.DataFrame:
    feed, priced_by = "feed_sessions", pl.lit(now)
    has_come = pl.col("cutoff") <= now
    if moment == "pre_open":
        sessions = sessions.with_columns(cutoff=pl.col("opens_at") - BEFORE_OPEN)
        feed, priced_by = "feed_nights", pl.col("cutoff").filter(has_come).max()
    last_moment = sessions.filter(has_come)["session"].max()
    last_close = sessions.filter(pl.col("closes_at") <= priced_by)["session"].max()
    priced = lake.scan("prices").group_by("ticker").agg(priced_until=pl.max("session"))
    heard = lake.scan(feed).filter(has_come).join(_stray_tail(lake).lazy(), "session", "anti")
    return (
        rows.lazy()
        .join(heard.select(pl.max("session")), "session", "semi")
        .join(priced, "ticker", "left")
        .with_columns(
            stale_posts=pl.col("stale_posts") | (pl.col("session") < last_moment),
            stale_prices=pl.col("stale_prices") | (pl.col("priced_until") < last_close),
        )
        .drop("priced_until")
        .collect()
    )


def _stray_tail(lake: Lake) -> pl.DataFrame:
    """The sessions by which a few posts, too long after all prices to forecast, stretch the feed.

    More such posts are a feed that goes on, whose prices are missing.
    """
    feed = lake.read("feed_sessions", ["session", "posts"]).sort("session")
    last_price = lake.scan("stg_prices").select(pl.max("session")).collect().item()
    session, has_posts = pl.col("session"), pl.col("posts") > 0
    is_unpriced = (session > pl.lit(last_price, pl.Date)).cum_sum() >= PRICED_SESSIONS
    has_strays = (has_posts & is_unpriced).sum() < MIN_SESSIONS_WITH_POSTS
    return feed.filter(has_strays, session > session.filter(has_posts & ~is_unpriced).max())
