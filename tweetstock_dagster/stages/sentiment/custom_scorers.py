"""Two stages for each of the user's scorers: its scores, and their features."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

import polars as pl

from tweetstock_dagster.engine import own_code, versions
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.columns import (
    BEFORE_OPEN,
    CREATED_AT,
    KEPT,
    KEY,
    POST_ID,
    SESSION,
    TICKER,
)
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import calendar
from tweetstock_dagster.sentiment import custom, daily
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.sources.ledger import extent
from tweetstock_dagster.stages.timing import cutoff_settings, longest_gap

# A scorer of such a name would share a table or a column with the built-in ones.
TAKEN = {
    *(f"{name}{ending}" for name in SCORERS for ending in ("", "_weighted", "_polar")),
    *("tweet", "daily", "hourly", "overnight", "posts", "attention", "earnings_chatter"),
}


def stages(lake: Lake) -> Iterator[Stage]:
    for name in lake.settings.scorers.custom:
        if name in TAKEN:
            raise UserError(f"scorers.custom has {name}, which is a built-in name. Choose another.")
        yield Stage(
            name=f"{name}_scores",
            step="features",
            compute=partial(_score, name),
            tables=(_scores(name),),
            deps=("session_tweets", "raw_tweets"),
            inputs=partial(_inputs, name),
            partitioning="date",
            reach=longest_gap,
        )
        yield Stage(
            name=f"{name}_sentiment",
            step="features",
            compute=partial(_summarise, name),
            tables=(_sentiment(name),),
            deps=(f"{name}_scores", "session_tweets"),
            inputs=lambda lake: (cutoff_settings(lake), extent.tracked(lake)),
            partitioning="date",
        )


def up_to_date(lake: Lake) -> list[str]:
    """The scorers that have scored every post, and all with their present code."""
    if not lake.settings.scorers.custom:
        return []
    planner = Planner(lake)

    def is_made(table: str) -> bool:
        stage = planner.catalog.stages[table]
        return lake.version(table) is not None and not planner.is_behind(stage)

    names = lake.settings.scorers.custom
    return [name for name in names if is_made(f"{name}_scores") and is_made(f"{name}_sentiment")]


def _scores(name: str) -> Contract:
    return Contract(
        f"{name}_scores",
        f"One row per kept post that names a tracked ticker: its score by your scorer {name}.",
        (
            POST_ID,
            SESSION,
            CREATED_AT,
            Column("score", pl.Float64, "The whole post's.", True, -1, 1),
        ),
        key=("post_id",),
        files_by="month",
        dated_by="session",
    )


def _sentiment(name: str) -> Contract:
    night = "Mean score of the kept posts up to five minutes before the open."
    return Contract(
        f"{name}_sentiment",
        f"One row per tracked ticker and session with kept posts: the features of {name}.",
        (
            TICKER,
            SESSION,
            *daily.columns(name),
            Column(f"overnight_{name}", pl.Float64, night, low=-1, high=1),
        ),
        key=KEY,
        files_by="year",
        dated_by="session",
    )


def _inputs(name: str, lake: Lake) -> object:
    return _version(name, lake), extent.tracked(lake)


def _version(name: str, lake: Lake) -> str:
    reference = lake.settings.scorers.custom[name]
    return versions.digest(repr((reference, own_code.version(reference, lake.root))).encode())


def _mentions(lake: Lake, scope: Scope) -> pl.LazyFrame:
    posts = lake.between("session_tweets", scope.first, scope.last)
    return posts.filter(KEPT, pl.col("ticker").is_in(extent.tracked(lake)))


def _score(name: str, lake: Lake, scope: Scope) -> Output:
    settings = lake.settings.scorers
    reference, what = settings.custom[name], f"The scorer {name}"
    texts = lake.between("raw_tweets", scope.first - timedelta(longest_gap(lake)), scope.last)
    posts = _mentions(lake, scope).select("post_id", "session", "created_at").unique()
    rows = (
        posts.join(texts.select("post_id", "text"), "post_id").sort("session", "post_id").collect()
    )
    # The function need not be safe on threads, and two runs must not pay for one text.
    with lake.lock(f"scorer-{name}"), own_code.running(reference):
        scores = custom.scores(
            rows["text"],
            scorer=partial(own_code.load, reference, lake.root, what),
            what=f"{what} ({reference})",
            answers=custom.Answers(lake.root / custom.FOLDER / _version(name, lake)),
            batch_size=settings.batch_size,
        )
    return Output({f"{name}_scores": rows.with_columns(scores)})


def _summarise(name: str, lake: Lake, scope: Scope) -> Output:
    scores = lake.between(_scores(name), scope.first, scope.last)
    days = calendar.sessions(lake.settings.market, scope.first, scope.last).lazy()
    posts = (
        _mentions(lake, scope)
        .select(*KEY, "post_id", "created_at", "reposts_seen")
        .join(scores.select("post_id", "score"), "post_id")
        .join(days.select("session", "opens_at"), "session")
    )
    overnight = posts.filter(pl.col("created_at") <= pl.col("opens_at") - BEFORE_OPEN)
    night = overnight.group_by(KEY).agg(daily.mean(pl.col("score")).alias(f"overnight_{name}"))
    day = posts.group_by(KEY).agg(daily.statistics(name, "score"))
    return Output({f"{name}_sentiment": day.join(night, KEY, "left").fill_nan(None).collect()})
