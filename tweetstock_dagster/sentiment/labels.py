"""Which labels may teach the lexicon without letting the future into past scores."""

from datetime import date

import polars as pl

from tweetstock_dagster.text.tokens import without_links


def _wording(text: pl.Expr) -> pl.Expr:
    """What stays the same when a post is reposted or exported again."""
    return without_links(text).str.to_lowercase().str.replace_all(r"\s+", "").alias("wording")


def with_dates(labels: pl.DataFrame, posts: pl.LazyFrame) -> pl.DataFrame:
    """Gives an undated label the time of the first post with its text, if there is one."""
    undated = labels.filter(pl.col("created_at").is_null())
    if undated.is_empty():
        return labels
    wording = _wording(pl.col("text"))
    first_seen = (
        posts.select(wording, "created_at")
        .join(undated.lazy().select(wording), on="wording", how="semi")
        .group_by("wording")
        .agg(first_seen=pl.col("created_at").min())
        .collect(engine="streaming")
    )
    return (
        labels.with_columns(wording)
        .join(first_seen, on="wording", how="left", maintain_order="left")
        .with_columns(pl.col("created_at").fill_null(pl.col("first_seen")))
        .select(labels.columns)
    )


def usable(labels: pl.DataFrame, learn_until: date | None) -> pl.DataFrame:
    """The undated labels, and those dated no later than `learn_until`."""
    day = pl.col("created_at").dt.date()
    return labels.filter(day.is_null() | (day <= pl.lit(learn_until, pl.Date)))
