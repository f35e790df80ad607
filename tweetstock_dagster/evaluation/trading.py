"""What trading on the walk-forward forecasts would have earned, after costs."""

import numpy as np
import polars as pl

from tweetstock_dagster.evaluation.metrics import THRESHOLD
from tweetstock_dagster.lake.columns import KEY

SESSIONS_A_YEAR = 252


def positions(forecasts: pl.DataFrame, outcomes: pl.DataFrame, horizon: int) -> pl.DataFrame:
    """Each session's tickers share the capital equally.

    A call is held for its horizon, so a position is the mean of the calls that are still open.
    Positions are set before the returns are looked at: where one is unknown, it earns nothing.
    """
    priced = outcomes.select(*KEY, "open_return").with_columns(step=pl.col("session").rank("dense"))
    rows = forecasts.select(*KEY, "probability").join(priced, KEY).sort(KEY)
    up = (pl.col("probability") >= THRESHOLD).cast(pl.Float64)
    long = (
        up.rolling_mean_by(pl.col("step").cast(pl.Int64), f"{horizon}i").over("ticker").clip(0, 1)
    )
    share = 1 / pl.len().over("session")
    last_settled = pl.col("session").filter(pl.col("open_return").is_not_null()).max()
    return rows.with_columns(
        long_flat=long * share, long_short=(2 * long - 1) * share, buy_and_hold=share
    ).filter(pl.col("session") <= last_settled)


def equity(held: pl.DataFrame, strategy: str, cost_bps: float) -> pl.DataFrame:
    """Trades restore the positions from where the last session's returns left them."""
    weights, returns = _grid(held, strategy), _grid(held, "open_return")
    gross = (weights * returns).sum(axis=1)
    growth = (1 + gross)[:, None]
    drifted = np.divide(weights * (1 + returns), growth, np.zeros_like(weights), where=growth > 0)
    turnover = np.abs(weights - np.vstack([np.zeros_like(weights[:1]), drifted[:-1]])).sum(axis=1)
    if strategy == "buy_and_hold":
        # A holder buys once. Charging for the rows' comings and goings would flatter the models.
        turnover[1:] = 0
    net = np.maximum(gross - turnover * cost_bps / 10_000, -1)
    value = np.cumprod(1 + net)
    return pl.DataFrame(
        {
            "session": held["session"].unique().sort(),
            "strategy": strategy,
            "turnover": turnover,
            "gross_return": gross,
            "net_return": net,
            "equity": value,
            "drawdown": 1 - value / np.maximum.accumulate(np.maximum(value, 1)),
        }
    )


def _grid(held: pl.DataFrame, column: str) -> np.ndarray:
    """A column as sessions by tickers, with 0 where there is no value."""
    at = held.select(pl.col("session", "ticker").rank("dense") - 1).to_numpy()
    grid = np.zeros(at.max(axis=0) + 1)
    grid[at[:, 0], at[:, 1]] = held[column].fill_null(0).to_numpy()
    return grid


def summary(curves: pl.DataFrame) -> pl.DataFrame:
    net = pl.col("net_return")
    return curves.group_by("model", "target", "strategy", maintain_order=True).agg(
        sessions=pl.len(),
        first_session=pl.col("session").first(),
        last_session=pl.col("session").last(),
        total_return=pl.col("equity").last() - 1,
        annual_return=net.mean() * SESSIONS_A_YEAR,
        sharpe=pl.when(net.std() > 0).then(net.mean() / net.std() * SESSIONS_A_YEAR**0.5),
        max_drawdown=pl.col("drawdown").max(),
        turnover=pl.col("turnover").mean(),
    )
