"""The labelled texts that the lexicon learns from."""

from collections.abc import Iterator

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.contract import UTC, Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sentiment.labels import with_dates
from tweetstock_dagster.sources.ledger import selections, staging

LABELLED_POSTS = Contract(
    "labelled_posts",
    "One row per distinct labelled text, label and time.",
    (
        Column("text", pl.String, "The text.", required=True),
        Column("label", pl.Int64, "-1 bearish, 0 neutral, 1 bullish.", True, -1, 1),
        Column("created_at", UTC, "When it, or else the first post with its text, was posted."),
        Column("post_id", pl.String, "The post's id at its source."),
        Column("file", pl.String, "The file that it came from."),
    ),
)


def compute(lake: Lake, scope: Scope) -> Output:
    # Staged posts, since `raw_tweets` may cover only the days that were asked for.
    posts = staging.scan(lake, "posts", staging.ledger(lake).filter(pl.col("posts") > 0))
    return Output({"labelled_posts": with_dates(selections.labels(lake), posts)})


def _ingested(lake: Lake) -> Iterator[pl.DataFrame]:
    """The files of labels and, if there are any, the files of posts that may date them."""
    labels, posts = pl.col("labels"), pl.col("posts")
    files = staging.ledger(lake).filter(labels + posts > 0, labels.sum() > 0)
    yield files.select(content=stamps.hashed("file_id"))


STAGE = Stage(
    name="labelled_posts",
    step="lexicon",
    compute=compute,
    tables=(LABELLED_POSTS,),
    deps=("ingested_files",),
    ingested=_ingested,
)
