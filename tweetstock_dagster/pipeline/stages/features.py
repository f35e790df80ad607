"""The stages from raw posts to daily sentiment."""

from datetime import UTC, date, datetime, time, timedelta

import polars as pl

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables import features as tables
from tweetstock_dagster.market import calendar, daily, mentions
from tweetstock_dagster.market.symbols import trades_elsewhere
from tweetstock_dagster.pipeline.extent import aliases, span, tracked
from tweetstock_dagster.pipeline.stage import Output, Scope, Stage
from tweetstock_dagster.text.cleaning import clean_posts

# Enough days to hold the sessions that the outage rule looks back over.
_OUTAGE_DAYS = 110


def clean_tweets(lake: Lake, scope: Scope) -> Output:
    rules = lake.settings.cleaning
    posts = lake.between("raw_tweets", scope.first - timedelta(rules.reach_days), scope.last)
    cleaned = clean_posts(posts.collect(), rules, datetime.combine(scope.first, time(), UTC))
    return Output({"clean_tweets": cleaned})


def sessions(lake: Lake, scope: Scope) -> Output:
    days = lake.scan("prices").select(first=pl.min("session"), last=pl.max("session")).collect()
    years = [day.year for day in (*days.row(0), *_post_days(lake)) if day]
    if not years:
        return Output({"sessions": tables.SESSIONS.empty()})
    first, last = date(min(years), 1, 1), date(max(years), 12, 31) + calendar.LONGEST_CLOSURE
    return Output({"sessions": calendar.sessions(lake.settings.market, first, last)})


def listings(lake: Lake, scope: Scope) -> Output:
    exchange = lake.settings.market.exchange
    tickers = pl.DataFrame({"ticker": tracked(lake)}, {"ticker": pl.String})
    rows = tickers.with_columns(is_foreign=trades_elsewhere(pl.col("ticker"), exchange))
    foreign = ", ".join(rows.filter("is_foreign")["ticker"])
    note = (
        f"No price features or labels for {foreign}: their sessions do not end with {exchange}'s. "
        "Give them a lake of their own, and set its market.exchange."
    )
    return Output({"listings": rows}, {"note": note} if foreign else {})


def feed_sessions(lake: Lake, scope: Scope) -> Output:
    market, covered = lake.settings.market, span(lake)
    if covered is None:
        return Output({"feed_sessions": tables.FEED_SESSIONS.empty()})
    first = max(scope.first - timedelta(_OUTAGE_DAYS), covered.first_session)
    times = _posts_of_sessions(lake, first, scope.last, ["created_at"])
    days = calendar.sessions(market, first, min(scope.last, covered.last))
    feed = calendar.feed_status(times, days, market)
    return Output({"feed_sessions": feed.filter(pl.col("session") >= scope.first)})


def session_tweets(lake: Lake, scope: Scope) -> Output:
    market = lake.settings.market
    columns = ["post_id", "created_at", "author", "is_repost", "source_tickers"]
    posts = _posts_of_sessions(
        lake, scope.first, scope.last, columns + ["text"] * bool(market.names)
    )
    first = scope.first - timedelta(_longest_gap(lake))
    cleaned = lake.between("clean_tweets", first, scope.last).drop("created_at", "tokens", "stems")
    scores = lake.between("tweet_sentiment", first, scope.last).drop("created_at")
    posts = posts.lazy().join(cleaned, on="post_id").join(scores, on="post_id").collect()
    posts = daily.count_reposts(posts).sort("created_at", "post_id")
    found = mentions.find_mentions(posts, aliases(lake), market.names)
    return Output({"session_tweets": found})


def daily_sentiment(lake: Lake, scope: Scope) -> Output:
    posts = lake.between("session_tweets", scope.first, scope.last)
    feed = lake.between("feed_sessions", scope.first, scope.last)
    return Output({"daily_sentiment": daily.daily_sentiment(posts, feed, scope.keys)})


def _posts_of_sessions(lake: Lake, first: date, last: date, columns: list[str]) -> pl.DataFrame:
    """The posts that belong to the sessions from one day to another, with their session."""
    earliest = first - timedelta(_longest_gap(lake))
    posts = lake.between("raw_tweets", earliest, last).select(columns).collect()
    days = calendar.sessions(lake.settings.market, earliest, last)
    return calendar.assign_sessions(posts, days).filter(pl.col("session") >= first)


def _longest_gap(lake: Lake) -> int:
    covered = span(lake)
    return covered.longest_gap if covered else 0


def _post_days(lake: Lake) -> tuple[date, ...]:
    covered = span(lake)
    return (covered.first, covered.last) if covered else ()


def _cutoffs(lake: Lake) -> object:
    return lake.settings.market.exchange, lake.settings.market.minutes_before_close


def _symbols(lake: Lake) -> object:
    return aliases(lake), lake.settings.market.names


_THIS = "pipeline/stages/features.py"

STAGES = (
    Stage(
        "clean_tweets",
        "posts",
        "features",
        clean_tweets,
        (tables.CLEAN_TWEETS,),
        deps=("raw_tweets",),
        code=(_THIS, "text", "market/symbols.py"),
        inputs=lambda lake: lake.settings.cleaning,
        partitioning="date",
        reach=lambda lake: lake.settings.cleaning.reach_days,
    ),
    Stage(
        "sessions",
        "market",
        "features",
        sessions,
        (tables.SESSIONS,),
        deps=("prices",),
        code=(_THIS, "market/calendar.py"),
        inputs=lambda lake: (_cutoffs(lake), [day.year for day in _post_days(lake)]),
    ),
    Stage(
        "listings",
        "market",
        "features",
        listings,
        (tables.LISTINGS,),
        deps=("prices",),
        code=(_THIS, "market/symbols.py"),
        inputs=lambda lake: (lake.settings.market.exchange, tracked(lake)),
    ),
    Stage(
        "feed_sessions",
        "features",
        "features",
        feed_sessions,
        (tables.FEED_SESSIONS,),
        deps=("raw_tweets",),
        code=(_THIS, "market/calendar.py"),
        inputs=lambda lake: (
            _cutoffs(lake),
            lake.settings.market.outage_share,
            lake.settings.market.outage_min_median,
        ),
        partitioning="date",
        reach=lambda lake: _OUTAGE_DAYS + _longest_gap(lake),
    ),
    Stage(
        "session_tweets",
        "features",
        "features",
        session_tweets,
        (tables.SESSION_TWEETS,),
        deps=("raw_tweets", "clean_tweets", "tweet_sentiment"),
        code=(_THIS, "market/calendar.py", "market/mentions.py", "market/daily.py"),
        inputs=lambda lake: (_cutoffs(lake), _symbols(lake)),
        partitioning="date",
        reach=_longest_gap,
    ),
    Stage(
        "daily_sentiment",
        "features",
        "features",
        daily_sentiment,
        (tables.DAILY_SENTIMENT,),
        deps=("session_tweets", "feed_sessions"),
        code=(_THIS, "market/daily.py"),
        partitioning="ticker_date",
    ),
)
