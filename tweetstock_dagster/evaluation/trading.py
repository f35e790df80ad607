"""What trading on the walk-forward forecasts would have earned, after costs."""

import numpy as np
import polars as pl

from tweetstock_dagster.evaluation import QUANTILES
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
    last_settled = pl.col("session").filter(pl.col("open_return").is_not_null()).max()
    rows = rows.filter(pl.col("session") <= last_settled)
    if rows.is_empty():
        return rows
    rows = rows.with_columns(
        long=(pl.col("probability") >= THRESHOLD).cast(pl.Float64), spread=_spread().over("session")
    )
    calls = pl.col("long", "spread").rolling_mean_by(pl.col("step").cast(pl.Int64), f"{horizon}i")
    long, share = pl.col("long").clip(0, 1), 1 / pl.len().over("session")
    return rows.with_columns(calls.over("ticker")).with_columns(
        long_flat=long * share,
        long_short=(2 * long - 1) * share,
        top_bottom="spread",
        buy_and_hold=_held_from_the_start(rows),
    )


def _spread() -> pl.Expr:
    """Half the capital is long the top fifth, and half short the bottom. Ties are all taken."""
    probability, size = pl.col("probability"), (pl.len() // QUANTILES).clip(1)
    top = probability.rank("min", descending=True) <= size
    bottom = probability.rank("min") <= size
    return (top / top.sum() - bottom / bottom.sum()) / 2


def _held_from_the_start(rows: pl.DataFrame) -> np.ndarray:
    """Each row's share of a holder's capital: equal in the first session, and then as it grew."""
    bought = _grid(rows.with_columns(present=1), "present")[:1]
    values = np.cumprod(np.vstack([bought, 1 + _grid(rows, "open_return")[:-1]]), axis=0)
    return (values / values.sum(axis=1, keepdims=True))[_places(rows)]


def equity(held: pl.DataFrame, strategy: str, cost_bps: float) -> pl.DataFrame:
    """Trades restore the positions from where the last session's returns left them."""
    weights, returns = _grid(held, strategy), _grid(held, "open_return")
    gross = (weights * returns).sum(axis=1)
    growth = (1 + gross)[:, None]
    drifted = np.divide(weights * (1 + returns), growth, np.zeros_like(weights), where=growth > 0)
    turnover = np.abs(weights - np.vstack([np.zeros_like(weights[:1]), drifted[:-1]])).sum(axis=1)
    if strategy == "buy_and_hold":
        # A ticker with no row in a session is still held, and is not bought again.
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
    places = _places(held)
    grid = np.zeros([place.max() + 1 for place in places])
    grid[places] = held[column].fill_null(0).to_numpy()
    return grid


def _places(held: pl.DataFrame) -> tuple[np.ndarray, ...]:
    return tuple(held.select(pl.col("session", "ticker").rank("dense") - 1).to_numpy().T)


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
