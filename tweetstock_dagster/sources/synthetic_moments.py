"""What the synthetic market plants before the open and by the hour."""

from datetime import timedelta

import numpy as np
import polars as pl

from tweetstock_dagster.lake.columns import KEY, LEVELS
from tweetstock_dagster.market import calendar
from tweetstock_dagster.market.intraday import HOUR

# The share of hours that a post foretells. More would drown the day's mood.
_FORETOLD = 0.4
_HOURLY_MOVE = 0.004


def after_the_night(
    prices: pl.DataFrame, posts: pl.DataFrame, days: pl.DataFrame, planted: np.ndarray
) -> pl.DataFrame:
    """The `planted` tickers trade more, and in a wider range, after a night of many posts."""
    nights = (
        calendar.assign_sessions(posts, days)
        .join(days, on="session")
        .filter(pl.col("created_at") <= pl.col("opens_at") - timedelta(minutes=5))
        .group_by("session", ticker=pl.col("text").str.extract(r"^\$(\w+)"))
        .len("posts")
    )
    count = 1 + pl.col("posts").fill_null(0)
    buzz = pl.when(pl.col("ticker").is_in(planted.tolist())).then(count / count.mean()).otherwise(1)
    wick = 1 + 0.005 * buzz**2
    return (
        prices.join(nights, on=KEY, how="left", maintain_order="left")
        .with_columns(
            (pl.col("high") * wick).round(6),
            (pl.col("low") / wick).round(6),
            (pl.col("volume") * buzz).cast(pl.Int64),
        )
        .drop("posts")
    )


def in_hours(
    rng: np.random.Generator, prices: pl.DataFrame, days: pl.DataFrame, accuracies: np.ndarray
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The daily bars, widened to hold their hours, and hourly bars that add up to them.

    The hours are in order of time and ticker. `foretold` says whether a post comes in the hour
    before, and `bullish` whether it calls for a rise, which is right with the ticker's accuracy.
    """
    starts = pl.datetime_ranges("opens_at", "closes_at", HOUR, closed="left")
    hours = prices.join(days, on="session").with_columns(starts_at=starts).explode("starts_at")
    size = len(hours)
    accuracy = np.resize(accuracies, size)
    hours = hours.sort("starts_at", "ticker").with_columns(
        ends_at=pl.min_horizontal(pl.col("starts_at") + HOUR, "closes_at"),
        step=rng.normal(0, _HOURLY_MOVE, size),
        foretold=(pl.col("starts_at") > pl.col("opens_at")) & pl.lit(rng.random(size) < _FORETOLD),
        agrees=rng.random(size) < accuracy,
        weight=rng.lognormal(0, 0.25, size),
    )
    opening, closing, step = pl.col("open"), pl.col("close"), pl.col("step")
    # A random walk that is tied to the day's open and close.
    walk = (step - step.mean() + (closing / opening).log() / pl.len()).cum_sum().over(KEY)
    weight = pl.col("weight") * (1 + 0.6 * (pl.col("foretold") & pl.lit(accuracy > 0.5)))
    hours = hours.with_columns(close=(opening * walk.exp()).round(6), weight=weight)
    so_far = (pl.col("volume") * pl.col("weight").cum_sum() / pl.sum("weight")).round()
    hours = hours.with_columns(
        open=closing.shift().over(KEY).fill_null(opening),
        volume=so_far.diff().fill_null(so_far).cast(pl.Int64).over(KEY),
    )
    top, bottom = pl.max_horizontal(opening, closing), pl.min_horizontal(opening, closing)
    hours = hours.with_columns(
        top=(top * (1 + step.abs() / 4)).round(6), bottom=(bottom / (1 + step.abs() / 4)).round(6)
    )
    # The day's high and low fall in the hours that come nearest to them.
    top, bottom = pl.col("top"), pl.col("bottom")
    hours = hours.with_columns(
        high=pl.max_horizontal(top, pl.when(top == top.max().over(KEY)).then("high")),
        low=pl.min_horizontal(bottom, pl.when(bottom == bottom.min().over(KEY)).then("low")),
        bullish=(closing > opening) == pl.col("agrees"),
    )
    ranges = hours.group_by(KEY).agg(pl.max("high"), pl.min("low"))
    bars = hours.select("ticker", "starts_at", "ends_at", *LEVELS, "volume", "foretold", "bullish")
    return prices.update(ranges, on=KEY), bars
