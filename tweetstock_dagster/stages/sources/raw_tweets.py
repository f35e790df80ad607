"""Each post once, from every file that holds it."""

from collections.abc import Iterator

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import CREATED_AT, POST_ID
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import disputes, staging
from tweetstock_dagster.sources.ledger.merge import merged_posts

RAW_TWEETS = Contract(
    "raw_tweets",
    "One row per post, merged from every file that holds it.",
    (
        POST_ID,
        CREATED_AT,
        Column("text", pl.String, "The whole text, unescaped.", required=True),
        Column("author", pl.String, "The author's handle or id."),
        Column("language", pl.String, "The language code that the source gave."),
        Column("is_repost", pl.Boolean, "Whether it is a retweet.", required=True),
        Column("reposts", pl.Int64, "The export's repost count. Never a feature.", low=0),
        Column("source_tickers", pl.List(pl.String), "From a ticker column or `--ticker`."),
    ),
    key=("post_id",),
    files_by="month",
    dated_by="created_at",
)


def compute(lake: Lake, scope: Scope) -> Output:
    return Output({RAW_TWEETS.name: merged_posts(lake, scope.first, scope.last)})


def _ingested(lake: Lake) -> Iterator[pl.DataFrame]:
    files = staging.ledger(lake).with_columns(content=stamps.hashed("file_id"))
    yield files.select("content", day="post_days").explode("day")
    yield files.filter(pl.col("links") > 0).select("content")


STAGE = Stage(
    name="raw_tweets",
    step="features",
    compute=compute,
    tables=(RAW_TWEETS,),
    deps=("ingested_files",),
    ingested=_ingested,
    inputs=disputes.fingerprint,
    partitioning="date",
)
