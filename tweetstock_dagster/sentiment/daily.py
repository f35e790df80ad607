"""Daily sentiment features from the posts of each ticker and session."""

from collections.abc import Iterator, Sequence

import polars as pl

from tweetstock_dagster.lake.columns import KEPT, KEY
from tweetstock_dagster.lake.contract import Column
from tweetstock_dagster.sentiment import NEUTRAL_BAND
from tweetstock_dagster.sentiment.registry import SCORERS

# What is kept of each scorer's scores in a session: a description, and its lowest possible value.
STATISTICS = {
    "mean": ("Mean {} score of the kept posts.", -1),
    "weighted_mean": ("Mean {} score, each post weighing 1 plus its reposts seen.", -1),
    "polar_mean": ("Mean {} score without the neutral posts.", -1),
    "std": ("Spread (population standard deviation) of the {} scores.", 0),
    "bullish_share": ("Share of kept posts that {} calls positive.", 0),
    "bearish_share": ("Share of kept posts that {} calls negative.", 0),
}
_SCALE = 1e12


def columns(scorer: str) -> Iterator[Column]:
    for name, (text, low) in STATISTICS.items():
        yield Column(f"{scorer}_{name}", pl.Float64, text.format(scorer.upper()), low=low, high=1)


def call(scorer: str) -> pl.Expr:
    """A scorer's call on each post: -1 for bearish, 0 for neutral and 1 for bullish."""
    score = pl.col(scorer)
    return (
        pl.when(score.abs() < NEUTRAL_BAND)
        .then(0)
        .otherwise(score.sign())
        .cast(pl.Int8)
        .alias(scorer)
    )


def count_reposts(posts: pl.DataFrame) -> pl.DataFrame:
    """Adds `reposts_seen`: each post's reposts in its own session, so before its cutoff."""
    seen = (
        posts.filter("is_repost", pl.col("copy_of").is_not_null())
        .group_by("session", post_id="copy_of")
        .agg(reposts_seen=pl.len())
    )
    return posts.join(seen, on=["session", "post_id"], how="left").with_columns(
        pl.col("reposts_seen").fill_null(0)
    )


def daily_sentiment(
    posts: pl.LazyFrame, feed: pl.LazyFrame, tickers: Sequence[str]
) -> pl.DataFrame:
    """A row for every ticker and session of the feed, from rows of `session_tweets`."""
    posts = posts.filter(pl.col("ticker").is_in(tickers))
    raw = posts.group_by(KEY).agg(raw_count=pl.len())
    kept = (
        posts.filter(KEPT)
        .group_by(KEY)
        .agg(
            *(statistic for scorer in SCORERS for statistic in statistics(scorer, scorer)),
            post_count=pl.len(),
            earnings_count=pl.col("about_earnings").sum(),
            author_count=pl.col("author").drop_nulls().n_unique(),
            latest_post_at=pl.col("created_at").max(),
        )
    )
    return (
        feed.select("session", "cutoff", "feed_down")
        .join(pl.LazyFrame({"ticker": tickers}, schema={"ticker": pl.String}), how="cross")
        .join(raw.join(kept, on=KEY, how="left"), on=KEY, how="left")
        .with_columns(
            pl.col("raw_count", "post_count", "author_count", "earnings_count").fill_null(0)
        )
        .with_columns(pl.when(~pl.col("feed_down")).then(pl.exclude(*KEY, "cutoff", "feed_down")))
        .fill_nan(None)
        .sort("session", "ticker")
        .collect()
    )


def statistics(scorer: str, column: str) -> Iterator[pl.Expr]:
    """The `STATISTICS` of a column of scores, under the scorer's name."""
    score, weight = pl.col(column), 1 + pl.col("reposts_seen")
    bullish, bearish = call(column) == 1, call(column) == -1
    found = {
        "mean": mean(score),
        "weighted_mean": _total(score * weight) / weight.sum(),
        "polar_mean": _total(score * (bullish | bearish)) / (bullish | bearish).sum(),
        "std": (_total((score - mean(score)) ** 2) / pl.len()).sqrt(),
        "bullish_share": bullish.mean(),
        "bearish_share": bearish.mean(),
    }
    return (found[name].alias(f"{scorer}_{name}") for name in STATISTICS)


def mean(scores: pl.Expr) -> pl.Expr:
    return _total(scores) / pl.len()


def _total(values: pl.Expr) -> pl.Expr:
    """A sum in fixed point, which is the same in whatever order the threads add it up."""
    return (values * _SCALE).round().cast(pl.Int64).sum() / _SCALE
