"""The LSTM's samples: each session's posts, in subsets."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import SESSION, TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models.registry import MODELS
from tweetstock_dagster.sources.ledger.extent import tracked
from tweetstock_dagster.stages.timing import longest_gap
from tweetstock_dagster.training import subsets

TRAINING_SETS = Contract(
    "training_sets",
    "One row per subset of a ticker's kept posts in a session. They share the session's outcome.",
    (
        TICKER,
        SESSION,
        Column("subset", pl.Int64, "The subset's place in time order, from 0.", True, 0),
        Column("posts", pl.Int64, "Posts in the subset.", required=True, low=1),
        Column("tokens", pl.List(pl.String), "The posts' words, in order.", required=True),
        Column("post_lengths", pl.List(pl.Int64), "How many words each post has.", required=True),
    ),
    key=("ticker", "session", "subset"),
    dated_by="session",
)


def compute(lake: Lake, scope: Scope) -> Output:
    sizes = lake.settings.models.subsets
    months = (
        subsets.cut(posts, sizes.max_subsets, sizes.min_posts)
        for posts in subsets.kept_posts(lake, tracked(lake), scope.first, scope.last)
    )
    return Output({"training_sets": TRAINING_SETS.concat(months)})


STAGE = Stage(
    name="training_sets",
    step="models",
    compute=compute,
    tables=(TRAINING_SETS,),
    deps=("session_tweets", "clean_tweets"),
    for_models=tuple(name for name, model in MODELS.items() if model.reads_words),
    inputs=lambda lake: (lake.settings.models.subsets, tracked(lake)),
    partitioning="date",
    reach=longest_gap,
)
