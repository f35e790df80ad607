"""The sessions that are neither trained nor tested on, because they had no feed."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import SESSION
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.rule import Rule, never
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.gaps import REASONS, STRAY, find_gaps

NAMED_STRAYS = 10

RULES = (
    Rule(
        "no_stray_posts",
        "No post is dated far from all the others.",
        (never("stray date, far from the other posts", pl.col("reason") == STRAY, "posts"),),
    ),
)

FEED_GAPS = Contract(
    "feed_gaps",
    "One row per session that had no feed, and so is left out of folds and studies. It is judged "
    "with hindsight: never use it as a feature.",
    (
        SESSION,
        Column("posts", pl.Int64, "All posts in the session.", required=True, low=0),
        Column(
            "reason",
            pl.String,
            "The feed was down; or the posts are far from all others; or there is no post from "
            "here to a session of those two kinds.",
            required=True,
            values=REASONS,
        ),
    ),
    key=("session",),
    rules=RULES,
)


def compute(lake: Lake, scope: Scope) -> Output:
    gaps = find_gaps(lake.read("feed_sessions"))
    strays = gaps.filter(reason=STRAY)["session"].cast(pl.String).to_list()
    if not strays:
        return Output({"feed_gaps": gaps})
    named = ", ".join(strays[:NAMED_STRAYS])
    if len(strays) > NAMED_STRAYS:
        named += f" and {len(strays) - NAMED_STRAYS:,} more"
    note = f"Posts far from all the others are left out of training and tests: those of {named}."
    return Output({"feed_gaps": gaps}, {"note": note})


STAGE = Stage(
    name="feed_gaps",
    step="features",
    compute=compute,
    tables=(FEED_GAPS,),
    deps=("feed_sessions",),
)
