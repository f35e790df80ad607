"""The frequent words that SSWN lacks."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import KEPT
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.sentiment.sswn_lexicon import TERM, VOTES, content

# New words show in the latest posts, so the search for them need not grow with the lake.
RECENT_POSTS = 100_000

UNKNOWN_TERMS = Contract(
    "unknown_terms",
    "One row per frequent word of the latest posts that SSWN lacks: candidates for votes.",
    (
        TERM,
        Column("posts", pl.Int64, "Distinct texts that use it.", required=True, low=1),
        Column("voters", pl.Int64, "People who have scored it so far.", required=True, low=0),
        Column("example", pl.String, "A post that uses it.", required=True),
    ),
    key=("term",),
)


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sentiment import people
    from tweetstock_dagster.sentiment.lexicons import lake_scorer
    from tweetstock_dagster.sentiment.unknown import unknown_terms

    kept = lake.scan("clean_tweets").filter(KEPT)
    recent = kept.select("post_id", "created_at").top_k(RECENT_POSTS, by=["created_at", "post_id"])
    posts = lake.scan("raw_tweets").join(recent, on="post_id", how="semi").select("text").collect()
    tickers = lake.scan("prices").select(pl.col("ticker").unique()).collect()["ticker"]
    terms = unknown_terms(
        posts["text"], lake_scorer(lake), lake.settings.lexicon.unknown_min_posts, tickers.to_list()
    )
    votes = people.tally(people.read_scores(lake.root / VOTES, "voter"))
    return Output({"unknown_terms": terms.join(votes, on="term", how="left").fill_null(0)})


STAGE = Stage(
    name="unknown_terms",
    step="report",
    compute=compute,
    tables=(UNKNOWN_TERMS,),
    deps=("raw_tweets", "clean_tweets", "prices", "sswn_lexicon"),
    inputs=lambda lake: (lake.settings.lexicon.unknown_min_posts, content(lake, VOTES)),
)
