"""Each post's words, and whether it is excluded."""

from datetime import UTC, datetime, time, timedelta

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import CREATED_AT, POST_ID
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.text.cleaning import clean_posts

EXCLUSION_REASON = Column(
    "exclusion_reason",
    pl.String,
    "Why the post is left out of the features; null when it is kept.",
    values=(
        "blocked_author",
        "language",
        "cashtag_stuffing",
        "duplicate",
        "template_spam",
        "promotion",
        "trade_alert",
        "prolific_author",
    ),
)

ABOUT_EARNINGS = Column("about_earnings", pl.Boolean, 'Whether it says "earnings" or "EPS".')

CLEAN_TWEETS = Contract(
    "clean_tweets",
    "One row per post: its words, and whether it is excluded.",
    (
        POST_ID,
        CREATED_AT,
        Column("tokens", pl.List(pl.String), "Lower-case words, unstemmed.", required=True),
        Column("stems", pl.List(pl.String), "Porter stems without stop words.", required=True),
        Column("cashtags", pl.List(pl.String), "The symbols of its cashtags.", required=True),
        Column("copy_of", pl.String, "For a duplicate, the earliest post in reach with its text."),
        EXCLUSION_REASON,
        ABOUT_EARNINGS,
    ),
    key=("post_id",),
    files_by="month",
    dated_by="created_at",
)


def compute(lake: Lake, scope: Scope) -> Output:
    rules = lake.settings.cleaning
    posts = lake.between("raw_tweets", scope.first - timedelta(rules.reach_days), scope.last)
    cleaned = clean_posts(posts.collect(), rules, datetime.combine(scope.first, time(), UTC))
    words = pl.col("tokens").list
    about_earnings = words.contains("earnings") | words.contains("eps")
    return Output({"clean_tweets": cleaned.with_columns(about_earnings=about_earnings)})


STAGE = Stage(
    name="clean_tweets",
    step="features",
    compute=compute,
    tables=(CLEAN_TWEETS,),
    deps=("raw_tweets",),
    inputs=lambda lake: lake.settings.cleaning,
    partitioning="date",
    reach=lambda lake: lake.settings.cleaning.reach_days,
)
