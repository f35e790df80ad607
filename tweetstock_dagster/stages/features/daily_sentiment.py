"""Each ticker's mood and attention in each session."""

from datetime import timedelta

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import CUTOFF, KEY, SESSION, TICKER
from tweetstock_dagster.lake.contract import UTC, Column, Contract
from tweetstock_dagster.lake.rule import Rule, never
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sentiment import daily
from tweetstock_dagster.sentiment.registry import SCORERS

SURGE_POSTS, SURGE_FACTOR, SURGE_DAYS = 50, 10, 30


def _spam_surges(lake: Lake, daily: pl.DataFrame) -> pl.Expr:
    """Reads the days before `daily` too, so that the outcome does not depend on its range."""
    first = daily.select(pl.min("session")).item()
    if first is None:
        return pl.lit(False)
    names = ("ticker", "session", "raw_count", "post_count")
    before = lake.between("daily_sentiment", first - timedelta(SURGE_DAYS), first - timedelta(1))
    rows = pl.concat([before.select(names).collect(), daily.select(names)], how="vertical_relaxed")
    excluded = pl.col("raw_count") - pl.col("post_count")
    usual = excluded.rolling_median_by(
        pl.col("session").fill_null(first), f"{SURGE_DAYS}d", closed="left"
    ).over("ticker")
    surge = (excluded >= SURGE_POSTS) & (excluded > pl.col("post_count"))
    flags = rows.select(surge & (excluded > SURGE_FACTOR * usual)).to_series()
    return pl.lit(flags.tail(len(daily)))


RULES = (
    Rule(
        "no_spam_surges",
        f"No session has {SURGE_POSTS} or more of a ticker's posts excluded, when that is most "
        f"of them and over {SURGE_FACTOR} times its median of the {SURGE_DAYS} days before.",
        (never("spam surge", _spam_surges, "raw_count", "post_count"),),
    ),
)

DAILY_SENTIMENT = Contract(
    "daily_sentiment",
    "One row per tracked ticker and session. With no posts, counts are 0 and scores are null; "
    "when the feed was down, counts are null too.",
    (
        TICKER,
        SESSION,
        CUTOFF,
        Column("raw_count", pl.Int64, "Posts that name the ticker, excluded ones too.", low=0),
        Column("post_count", pl.Int64, "Kept posts.", low=0),
        Column("earnings_count", pl.Int64, "Kept posts that mention earnings.", low=0),
        Column("author_count", pl.Int64, "Distinct known authors of the kept posts.", low=0),
        *(column for scorer in SCORERS for column in daily.columns(scorer)),
        Column("latest_post_at", UTC, "The time of the latest kept post."),
    ),
    key=KEY,
    files_by="year",
    dated_by="session",
    rules=RULES,
)


def compute(lake: Lake, scope: Scope) -> Output:
    posts = lake.between("session_tweets", scope.first, scope.last)
    feed = lake.between("feed_sessions", scope.first, scope.last)
    return Output({"daily_sentiment": daily.daily_sentiment(posts, feed, scope.keys)})


STAGE = Stage(
    name="daily_sentiment",
    step="features",
    compute=compute,
    tables=(DAILY_SENTIMENT,),
    deps=("session_tweets", "feed_sessions"),
    partitioning="ticker_date",
)
