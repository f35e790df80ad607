"""Staged bars as the rows of `prices`: which are sound, and where the series breaks."""

import polars as pl

from tweetstock_dagster.lake.columns import KEY, LEVELS
from tweetstock_dagster.market.stitching import TOLERANCE, stitch

_CLOSE, _ADJUSTED = pl.col("close"), pl.col("adj_close")


def impossible() -> pl.Expr:
    """Why a bar cannot be real; null when it can."""
    finite = pl.all_horizontal(pl.col(*LEVELS, "adj_close").is_finite().fill_null(True))
    return (
        pl.when(_CLOSE.is_null() | ~finite)
        .then(pl.lit("a price is missing or not a number"))
        .when(pl.min_horizontal(*LEVELS, "adj_close") <= 0)
        .then(pl.lit("a price is zero or negative"))
        .when(pl.col("high") < pl.col("low"))
        .then(pl.lit("the high is below the low"))
        .when(pl.col("volume") < 0)
        .then(pl.lit("the volume is negative"))
    )


def merge(staged: pl.DataFrame) -> pl.DataFrame:
    """The rows of `prices`, whatever the order in which the files came.

    An impossible bar takes no part. Where no file has a sound bar for its session, it is passed on
    for the quality checks to quarantine and count.
    """
    bars = staged.sort("ticker", "file_id", "session", "line").with_columns(
        adjusted=_ADJUSTED.is_not_null(), adj_close=_ADJUSTED.fill_null(_CLOSE)
    )
    sound = bars.filter(impossible().is_null())
    sound = sound.unique(["ticker", "file_id", "session"], keep="last", maintain_order=True)
    merged = stitch(sound).sort(KEY)
    merged = merged.with_columns(break_reason=_break_reason().over("ticker"))
    unsound = bars.join(merged, on=KEY, how="anti", maintain_order="left")
    unsound = unsound.unique(KEY, keep="first")
    return (
        pl.concat([merged, unsound], how="diagonal")
        .select(*KEY, *LEVELS, "adj_close", "volume", "break_reason")
        .sort(KEY)
    )


def _break_reason() -> pl.Expr:
    """Judged from each bar and the one before, so that later bars never change it."""

    def either(flag: pl.Expr) -> pl.Expr:
        return flag | flag.shift()

    seam = pl.col("chain") != pl.col("chain").shift()
    factor = _ADJUSTED / _CLOSE
    # A close that is itself adjusted hides its factor, so nothing shows that two chains agree.
    other_basis = ((factor / factor.shift() - 1).abs() > TOLERANCE) | either(
        pl.col("close_adjusted")
    )
    change = _ADJUSTED / _ADJUSTED.shift()
    jump = pl.max_horizontal(change, 1 / change)
    like_a_split = (jump >= 1.8) | (1 / change).is_between(1.44, 1.56)  # 2:1 or more, or 3:2.
    return (
        pl.when(seam & other_basis)
        .then(pl.lit("new_basis"))
        .when(like_a_split & (seam | either(~pl.col("adjusted"))))
        .then(pl.lit("suspected_split"))
    )
