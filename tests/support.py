"""Lakes for tests."""

import socket
from datetime import date, timedelta

import polars as pl
from polars.testing import assert_frame_equal

from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.calendar import sessions
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.stages.sources.raw_tweets import RAW_TWEETS


def feature_lake(path, **market):
    """A lake of a synthetic market, built through `features`."""
    lake, sample = Lake.open(path), synthetic.market(**market)
    ingest_frames(lake, "synthetic", sample.posts, sample.prices)
    build(lake, "features")
    return lake


def posts(*rows, **columns):
    """A frame of posts from pairs of an ISO time and a text."""
    times, texts = zip(*rows, strict=True)
    frame = pl.DataFrame({"created_at": times, "text": texts, **columns})
    frame = frame.with_columns(pl.col("created_at").str.to_datetime(time_zone="UTC"))
    defaults = {"post_id": pl.format("{}", pl.row_index() + 10**18), "is_repost": False}
    return RAW_TWEETS.conform(
        frame.with_columns(**{k: v for k, v in defaults.items() if k not in columns})
    )


def bars(ticker, closes, first="2021-03-01"):
    """Prices on consecutive sessions."""
    start = date.fromisoformat(first)
    days = sessions(MarketSettings(), start, start + timedelta(2 * len(closes) + 9))["session"]
    frame = pl.DataFrame({"session": days[: len(closes)], "close": pl.Series(closes, dtype=float)})
    return frame.with_columns(ticker=pl.lit(ticker), adj_close="close").drop_nulls()


def built(lake, post_frame=None, price_frame=None, stages=("daily_sentiment",)):
    ingest_frames(lake, "test", post_frame, price_frame)
    build(lake, stages=stages)
    return lake


FEATURE_TABLES = (
    "raw_tweets",
    "prices",
    "clean_tweets",
    "tweet_sentiment",
    "feed_sessions",
    "session_tweets",
    "daily_sentiment",
    "hourly_sentiment",
    "feature_panel",
    "labels",
)


def assert_same_tables(lake, reference, tables=FEATURE_TABLES):
    for table in tables:
        assert_frame_equal(
            ordered(lake.read(table)), ordered(reference.read(table)), check_exact=True
        )


def ordered(frame):
    return frame.sort(frame.select(pl.exclude(pl.List(pl.String))).columns[:3])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]
