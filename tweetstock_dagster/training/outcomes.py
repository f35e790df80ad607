"""What followed each moment. Never use a target's column as a feature."""

import polars as pl

from tweetstock_dagster.lake.columns import ACROSS_TICKERS, KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings import targets
from tweetstock_dagster.training import own_columns

TABLES = ("labels", "activity", "stg_prices")


def continuous(lake: Lake) -> pl.DataFrame:
    """Each daily continuous target, and as `past_` the last such outcome known at its moment.

    A session's row also has its open's targets, and exists whether or not it has a bar.
    """
    days = pl.col("day_volume", "day_range", "open_to_close")
    returns = {name: about for name, about in targets.BY_NAME.items() if "forward_return" in name}
    # Every session has a row, so that a shift by one row is a shift by one session.
    rows = (
        lake.scan("stg_prices")
        .select(KEY)
        .join(lake.scan("activity").select(*KEY, days), KEY, "left")
        .join(lake.scan("labels").select(*KEY, *returns), KEY, "left")
        .sort(KEY)
        .with_columns(
            net_of_market(pl.col(*returns), by="session"),
            next_volume=pl.col("day_volume").shift(-1).over("ticker"),
            next_range=pl.col("day_range").shift(-1).over("ticker"),
        )
    )
    # With a cutoff before the close, the session's own bar is not known yet.
    unfinished = int(lake.settings.market.minutes_before_close > 0)
    return rows.with_columns(
        pl.col(name)
        .shift(about.horizon + (unfinished if about.moment == "close" else 0))
        .over("ticker")
        .alias(f"past_{name}")
        for name, about in targets.BY_NAME.items()
        if about.is_continuous and about.moment != "hour"
    ).collect()


def daily(lake: Lake) -> pl.DataFrame:
    """The outcomes of all the targets at the close and before the open.

    A direction's move is net of the market here, which ranks a session's tickers the same.
    """
    numbers = continuous(lake)
    rows = lake.read("labels").drop(targets.CONTINUOUS, strict=False).join(numbers, KEY, "left")
    return own_columns.with_all_outcomes(lake, rows, "close", "pre_open")


def net_of_market(values: pl.Expr, by: str) -> pl.Expr:
    """Less the mean of all tickers. A few tickers make no market, and stay as they are."""
    has_market = values.count().over(by) >= ACROSS_TICKERS
    return pl.when(has_market).then(values - values.mean().over(by)).otherwise(values)
