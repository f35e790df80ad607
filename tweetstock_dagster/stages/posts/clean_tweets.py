"""Each post's words, and whether it is excluded."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import cache, lru_cache
from pathlib import Path

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import CREATED_AT, POST_ID
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.sources.raw_tweets import RAW_TWEETS

# Pieces that are computed side by side begin up to so many days apart.
_DAYS_UNDER_WAY = 4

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
    from tweetstock_dagster.text.cleaning import clean_posts

    rules = lake.settings.cleaning
    earlier = _remembering(rules.reach_days + _DAYS_UNDER_WAY)
    days = (scope.first - timedelta(back) for back in range(rules.reach_days, 0, -1))
    history = [
        earlier(files, day)
        for day in days
        if (files := tuple(lake.files(RAW_TWEETS.name, [RAW_TWEETS.part_of(day)])))
    ]
    posts = lake.between("raw_tweets", scope.first, scope.last).collect()
    cleaned = clean_posts(posts, rules, history)
    words = pl.col("tokens").list
    about_earnings = words.contains("earnings") | words.contains("eps")
    return Output({"clean_tweets": cleaned.with_columns(about_earnings=about_earnings)})


@cache
def _remembering(days: int) -> Callable[[tuple[Path, ...], date], pl.DataFrame]:
    """The pieces of a large month look back over the same days. A file never changes."""
    from tweetstock_dagster.text.cleaning import traces

    @lru_cache(days)
    def of_day(files: tuple[Path, ...], day: date) -> pl.DataFrame:
        posts = pl.scan_parquet(list(files), glob=False, hive_partitioning=False)
        return traces(posts.filter(RAW_TWEETS.is_between(day, day)).collect())

    return of_day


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
