"""One ticker's posts and prices over all its sessions."""

from datetime import datetime

import polars as pl

from tweetstock_dagster.desk import period
from tweetstock_dagster.desk.unusual import steadied
from tweetstock_dagster.desk.views import Snapshot

TREND_SESSIONS = 10
# A spike is at least this far above the usual count, on the scale of `steadied`.
_SPIKE = 2
# A bar's return from the one before it in the window `by_day`. None crosses a break.
CHANGE = "if(break_reason is null, round(adj_close / lag(adj_close) over by_day - 1, 6), null)"


def sessions(snapshot: Snapshot, ticker: str, now: datetime) -> pl.DataFrame:
    """A row for each session of the feed, with its kept `posts`, their `mood` and its `trend`.

    These are null in a `gap`, which has the reason, and no trend reaches across one.
    """
    days = period.sessions_of_feed(snapshot, now).select("session", "cutoff")
    counts = snapshot.select(
        """
        select session, count(*) filter (exclusion_reason is null) as posts,
            count(exclusion_reason) as excluded,
            sum(sswn) filter (exclusion_reason is null) as sum
        from session_tweets where ticker = $ticker group by session
        """,
        ticker=ticker,
    )
    gaps = snapshot.select("select session, reason as gap from feed_gaps")
    has_feed, posts = pl.col("gap").is_null(), pl.col("posts")
    stretch = has_feed.rle_id()

    def recent(name: str) -> pl.Expr:
        sums = pl.col(name).rolling_sum(TREND_SESSIONS, min_samples=TREND_SESSIONS // 2)
        return sums.over(stretch)

    return (
        days.join(counts, "session", "left", maintain_order="left")
        .join(gaps, "session", "left", maintain_order="left")
        # A session in progress has few posts so far, and is no gap.
        .with_columns(pl.when(pl.col("cutoff") <= now).then("gap"))
        .with_columns(pl.when(has_feed).then(pl.col("posts", "excluded", "sum").fill_null(0)))
        .with_columns(
            mood=pl.when(posts > 0).then(pl.col("sum") / posts),
            trend=pl.when(recent("posts") > 0).then(recent("sum") / recent("posts")),
        )
        .drop("cutoff", "sum")
    )


def gaps(rows: pl.DataFrame) -> pl.DataFrame:
    """The `first` and `last` session of each run with no feed, from the rows of `sessions`."""
    return (
        rows.with_columns(run=pl.col("gap").is_null().rle_id())
        .drop_nulls("gap")
        .group_by("run", maintain_order=True)
        .agg(first=pl.min("session"), last=pl.max("session"))
        .drop("run")
    )


def spikes(rows: pl.DataFrame, count: int) -> pl.DataFrame:
    """The sessions whose posts most exceeded the `median` of those before, the greatest first."""
    before = pl.col("posts").shift()
    median = before.rolling_median(period.EARLIER_SESSIONS, min_samples=period.MIN_SESSIONS)
    excess = steadied(pl.col("posts")) - steadied(pl.col("median"))
    return (
        rows.drop_nulls("posts")
        .with_columns(median=median)
        .filter(excess >= _SPIKE)
        .sort(excess, "session", descending=True)
        .head(count)
    )


def prices(snapshot: Snapshot, ticker: str) -> pl.DataFrame:
    return snapshot.select(
        f"""
        select session, adj_close, {CHANGE} as change from prices where ticker = $ticker
        window by_day as (order by session) order by session
        """,
        ticker=ticker,
    )
