"""Staged intraday bars as the rows of `intraday_prices`, of which no two overlap."""

from datetime import timedelta

import polars as pl

from tweetstock_dagster.lake.columns import LEVELS
from tweetstock_dagster.market.prices import impossible

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
SPAN = ("ticker", "starts_at", "ends_at")
_START, _END = pl.col("starts_at"), pl.col("ends_at")


def unsound() -> pl.Expr:
    """Why an intraday bar cannot be used; null when it can."""
    return (
        pl.when(pl.any_horizontal(pl.col(SPAN).is_null()))
        .then(pl.lit("the ticker or the time is missing"))
        .when(~(_END - _START).is_between(MINUTE, HOUR))
        .then(pl.lit("the bar is not from one minute to one hour long"))
        .otherwise(impossible(LEVELS))
    )


def merge(staged: pl.DataFrame) -> pl.DataFrame:
    """The later ingest wins a bar. So does the later line of one file."""
    bars = staged.sort("ingested_at", "file", "file_id", "line").unique(SPAN, keep="last")
    bars = bars.sort(SPAN).with_row_index("bar")
    overlaps_earlier = _END.cum_max().shift() > _START
    overlaps_later = _START.shift(-1) < _END
    contested = (overlaps_earlier | overlaps_later).over("ticker").fill_null(False)
    return bars.join(_losers(bars.filter(contested)), on="bar", how="anti", maintain_order="left")


def _losers(bars: pl.DataFrame) -> pl.DataFrame:
    """Of bars of several lengths for the same time, those that give way.

    A bar that alone covers some minute stays, so that a few fine bars never make a hole of an
    hour. Otherwise the later ingest wins, and within one ingest the finer bars.
    """
    bar, minute = pl.col("bar"), ("ticker", "minute")
    return (
        bars.select(
            "bar",
            "ticker",
            "ingested_at",
            fineness=_START - _END,
            minute=pl.int_ranges(_START.dt.epoch("s") // 60, _END.dt.epoch("s") // 60),
        )
        .explode("minute")
        .with_columns(is_needed=pl.len().over(minute) == 1)
        .with_columns(pl.col("is_needed").any().over("bar"))
        .sort("is_needed", "ingested_at", "fineness", "bar")
        .filter(bar != bar.last().over(minute))
    )
