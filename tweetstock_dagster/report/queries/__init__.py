"""What each section shows, as small frames. Nothing here holds a table of posts in memory."""

import polars as pl

from tweetstock_dagster.lake.store import Lake

EXAMPLE_LENGTH = 400


def collect(query: pl.LazyFrame) -> pl.DataFrame:
    return query.collect(engine="streaming")


def sample(posts: pl.LazyFrame, size: int) -> pl.DataFrame:
    """An arbitrary few, and the same few on every run."""
    order = pl.col("post_id").hash()
    return collect(posts.bottom_k(size, by=order)).sort(order)


def with_text(lake: Lake, posts: pl.DataFrame, **more: pl.Expr) -> pl.DataFrame:
    """Adds each post's text, cut short, and `more` from its row of `raw_tweets`."""
    texts = (
        lake.scan("raw_tweets")
        .filter(pl.col("post_id").is_in(posts["post_id"].to_list()))
        .select("post_id", "text", **more)
    )
    text = pl.col("text")
    shortened = text.str.head(EXAMPLE_LENGTH) + "…"
    return posts.join(collect(texts), "post_id", maintain_order="left").with_columns(
        pl.when(text.str.len_chars() > EXAMPLE_LENGTH).then(shortened).otherwise(text)
    )
