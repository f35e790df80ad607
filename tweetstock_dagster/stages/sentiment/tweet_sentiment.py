"""Each post's scores."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import CREATED_AT, POST_ID
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sentiment.registry import SCORERS

SCORES = tuple(
    Column(name, pl.Float64, scorer.description, required=True, low=-1, high=1)
    for name, scorer in SCORERS.items()
)

TWEET_SENTIMENT = Contract(
    "tweet_sentiment",
    "One row per post: its scores, from -1 (bearish) to 1 (bullish).",
    (
        POST_ID,
        CREATED_AT,
        *SCORES,
    ),
    key=("post_id",),
    files_by="month",
    dated_by="created_at",
)


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sentiment.lexicons import lake_scorer
    from tweetstock_dagster.sentiment.scoring import score_texts

    raw = lake.between("raw_tweets", scope.first, scope.last)
    posts = raw.select("post_id", "created_at", "text").collect()
    scores = score_texts(posts["text"], lake_scorer(lake))
    return Output({"tweet_sentiment": posts.drop("text").hstack(scores)})


STAGE = Stage(
    name="tweet_sentiment",
    step="features",
    compute=compute,
    tables=(TWEET_SENTIMENT,),
    deps=("raw_tweets", "sswn_lexicon"),
    partitioning="date",
)
