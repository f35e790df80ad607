"""Intraday bars for tests."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.market.calendar import sessions
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.sources.ledger.frames import ingest_frames


def intraday_bars(first="2021-03-01", last="2021-03-02", minutes=60, ticker="AAPL", seed=0):
    """A random walk through the regular hours, with the last bar cut short at the close."""
    days = sessions(MarketSettings(), date.fromisoformat(first), date.fromisoformat(last))
    step, rng = timedelta(minutes=minutes), np.random.default_rng(seed)
    bars = days.select(
        "closes_at", starts_at=pl.datetime_ranges("opens_at", "closes_at", step, closed="left")
    ).explode("starts_at")
    levels = np.round(100 * np.exp(rng.normal(0, 0.002, len(bars) + 1).cumsum()), 4)
    return bars.select(
        ticker=pl.lit(ticker),
        starts_at="starts_at",
        ends_at=pl.min_horizontal(pl.col("starts_at") + step, "closes_at"),
        open=levels[:-1],
        high=np.round(np.maximum(levels[:-1], levels[1:]) + 0.05, 4),
        low=np.round(np.minimum(levels[:-1], levels[1:]) - 0.05, 4),
        close=levels[1:],
        volume=rng.integers(1000, 9000, len(bars)),
    )


def table(lake, name, *bars, posts=None):
    """The table once each frame of bars is ingested, in their order."""
    for number, frame in enumerate(bars):
        ingest_frames(lake, f"bars {number}", posts, intraday=frame)
    build(lake, stages=[name])
    rows = lake.read(name)
    return rows.sort(rows.columns[:4])
