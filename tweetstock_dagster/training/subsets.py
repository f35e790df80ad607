"""The LSTM paper's augmentation: a session's posts, cut into subsets that share its outcome."""

from collections.abc import Collection, Iterator
from datetime import date

import polars as pl

from tweetstock_dagster.lake.columns import KEPT, KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.calendar import month_end

# Cleaning removes punctuation, so no word can be mistaken for this.
POST_END = "</post>"


def kept_posts(
    lake: Lake, tickers: Collection[str], since: date = date.min, until: date = date.max
) -> Iterator[pl.DataFrame]:
    """The tickers' kept posts with their `tokens`, a month of sessions at a time."""
    sessions = lake.scan("session_tweets").filter(pl.col("session").is_between(since, until))
    months = sessions.select(pl.col("session").dt.month_start().unique())
    for first in months.collect().to_series().sort():
        posts = (
            lake.between("session_tweets", max(first, since), min(month_end(first), until))
            .filter(KEPT, pl.col("ticker").is_in(list(tickers)))
            .select(*KEY, "post_id", "created_at")
            .collect()
        )
        if posts.is_empty():
            continue
        # A session's posts may have been written in the month before.
        days = posts["created_at"].dt.date().sort()
        words = lake.between("clean_tweets", days[0], days[-1]).select("post_id", "tokens")
        yield posts.lazy().join(words, on="post_id").collect()


def cut(posts: pl.DataFrame, max_subsets: int | None, min_posts: int) -> pl.DataFrame:
    """Rows of `training_sets`: runs of posts in time order, as even in size as can be.

    With no `max_subsets` and `min_posts=1`, each post is a subset.
    """
    count = pl.len().over(KEY).cast(pl.Int64)
    subsets = (count // min_posts).clip(1, max_subsets)
    return (
        posts.sort(*KEY, "created_at", "post_id")
        .with_columns(subset=pl.int_range(pl.len()).over(KEY) * subsets // count)
        .group_by(*KEY, "subset", maintain_order=True)
        .agg(
            posts=pl.len(),
            tokens=pl.col("tokens").list.explode(empty_as_null=False),
            post_lengths=pl.col("tokens").list.len(),
        )
    )


def attach(rows: pl.DataFrame, training_sets: pl.DataFrame) -> pl.DataFrame:
    """`rows` with `subsets`: a list of token lists, null without posts.

    `POST_END` follows each post, or the LSTM would read word order across two posts.
    """
    sets = training_sets.sort(*KEY, "subset").with_row_index("row")
    words = sets.select("row", "tokens").explode("tokens", empty_as_null=False)
    ends = sets.select("row", "post_lengths").explode("post_lengths")
    marks = ends.select(
        "row", tokens=pl.lit(POST_END), place=pl.col("post_lengths").cum_sum() + 0.5
    )
    texts = (
        words.with_columns(place=pl.int_range(pl.len()) + 1.0)
        .merge_sorted(marks, "place")
        .group_by("row")
        .agg("tokens")
        .sort("row")
    )
    subsets = sets.select(KEY).hstack(texts).group_by(KEY).agg(subsets="tokens")
    return rows.drop("subsets", strict=False).join(subsets, KEY, "left", maintain_order="left")
