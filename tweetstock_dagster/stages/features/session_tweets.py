"""Each post under each ticker that it names, in its session."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import CREATED_AT, CUTOFF, POST_ID, SESSION, TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sentiment import daily
from tweetstock_dagster.sources.ledger.extent import aliases
from tweetstock_dagster.stages.posts.clean_tweets import ABOUT_EARNINGS, EXCLUSION_REASON
from tweetstock_dagster.stages.sentiment.tweet_sentiment import SCORES
from tweetstock_dagster.stages.timing import (
    cutoff_settings,
    first_post_day,
    longest_gap,
    posts_of_sessions,
)
from tweetstock_dagster.text import mentions

SESSION_TWEETS = Contract(
    "session_tweets",
    "One row per post and ticker that it names, excluded posts too. `sswn` is that ticker's own "
    "score, and the other scores are the whole post's.",
    (
        POST_ID,
        TICKER,
        SESSION,
        CREATED_AT,
        CUTOFF,
        EXCLUSION_REASON,
        ABOUT_EARNINGS,
        Column(
            "matched_by",
            pl.String,
            "How the ticker was found.",
            required=True,
            values=("cashtag", "name", "source"),
        ),
        Column(
            "disagrees",
            pl.Boolean,
            "The source gave this ticker, but the post's cashtags name only others.",
            required=True,
        ),
        Column("author", pl.String, "The author's handle or id."),
        Column(
            "reposts_seen",
            pl.Int64,
            "Reposts of it that came before the cutoff.",
            required=True,
            low=0,
        ),
        *SCORES,
    ),
    key=("post_id", "ticker"),
    files_by="month",
    dated_by="session",
)


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sentiment.attribution.mentions import with_own_scores
    from tweetstock_dagster.sentiment.lexicons import lake_scorer

    names, known = lake.settings.market.names, aliases(lake)
    columns = ["post_id", "created_at", "author", "is_repost", "source_tickers", "text"]
    posts = posts_of_sessions(lake, scope.first, scope.last, columns)
    first = first_post_day(lake, scope.first)
    cleaned = lake.between("clean_tweets", first, scope.last).drop("created_at", "tokens", "stems")
    scores = lake.between("tweet_sentiment", first, scope.last).drop("created_at")
    posts = posts.lazy().join(cleaned, on="post_id").join(scores, on="post_id").collect()
    posts = daily.count_reposts(posts).sort("created_at", "post_id")
    found = mentions.find_mentions(posts, known, names)
    found = with_own_scores(found, posts, lake_scorer(lake), known, names)
    return Output({"session_tweets": found})


STAGE = Stage(
    name="session_tweets",
    step="features",
    compute=compute,
    tables=(SESSION_TWEETS,),
    deps=("raw_tweets", "clean_tweets", "tweet_sentiment", "sswn_lexicon"),
    inputs=lambda lake: (cutoff_settings(lake), aliases(lake), lake.settings.market.names),
    partitioning="date",
    reach=longest_gap,
)
