"""What trading on the walk-forward forecasts would have earned."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import KEY, SESSION, TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings.targets import BY_NAME, DIRECTIONS
from tweetstock_dagster.stages.evidence.columns import (
    MODEL,
    PERIOD,
    SESSIONS,
    TARGET,
    choice,
    share,
)

STRATEGIES = ("long_flat", "long_short", "top_bottom", "buy_and_hold")
_STRATEGY = choice("strategy", "How forecasts become positions.", STRATEGIES)

BACKTESTS = Contract(
    "backtests",
    "One row per model, direction target and strategy: walk-forward results after costs.",
    (
        MODEL,
        TARGET,
        _STRATEGY,
        SESSIONS,
        *PERIOD,
        Column("cost_bps", pl.Float64, "The cost of a trade, in basis points of its size.", low=0),
        Column("total_return", pl.Float64, "The compound return.", low=-1),
        Column("annual_return", pl.Float64, "The mean return times 252 sessions."),
        Column("sharpe", pl.Float64, "The annualised Sharpe ratio, with no risk-free rate."),
        share("max_drawdown", "The deepest fall from a peak, as a share of it."),
        Column("turnover", pl.Float64, "The mean share of capital traded in a session.", low=0),
    ),
    key=("model", "target", "strategy"),
)

BACKTEST_EQUITY = Contract(
    "backtest_equity",
    "One row per backtest and session of forecast; its return runs from the next open.",
    (
        MODEL,
        TARGET,
        _STRATEGY,
        SESSION,
        Column("turnover", pl.Float64, "The share of capital traded.", required=True, low=0),
        Column("gross_return", pl.Float64, "The return before costs.", required=True),
        Column("net_return", pl.Float64, "The return after costs.", required=True),
        Column("equity", pl.Float64, "What 1 has grown to.", required=True, low=0),
        share("drawdown", "The fall from the peak so far, as a share of it."),
    ),
    key=("model", "target", "strategy", "session"),
)

BACKTEST_POSITIONS = Contract(
    "backtest_positions",
    "One row per model, direction target, ticker and session: the share of capital that each "
    "strategy takes at the next open. A short is negative.",
    (
        MODEL,
        TARGET,
        TICKER,
        SESSION,
        *(
            Column(name, pl.Float64, f"The position of {name}.", required=True, low=-1, high=1)
            for name in STRATEGIES
        ),
    ),
    key=("model", "target", "ticker", "session"),
)


def backtest(
    forecasts: pl.DataFrame, outcomes: pl.DataFrame, cost_bps: float
) -> dict[str, pl.DataFrame]:
    """The three tables, for each model and direction target in `forecasts`."""
    from tweetstock_dagster.evaluation import trading

    positions, curves = [], []
    directions = forecasts.filter(pl.col("target").is_in(DIRECTIONS))
    for (model, target), rows in directions.sort("model", "target").group_by(
        "model", "target", maintain_order=True
    ):
        names = {"model": pl.lit(model), "target": pl.lit(target)}
        held = trading.positions(rows, outcomes, BY_NAME[target].horizon)
        if held.is_empty():
            continue
        positions.append(held.with_columns(**names))
        for strategy in STRATEGIES:
            curves.append(trading.equity(held, strategy, cost_bps).with_columns(**names))
    equity = BACKTEST_EQUITY.concat(curves)
    return {
        "backtests": trading.summary(equity).with_columns(cost_bps=pl.lit(float(cost_bps))),
        "backtest_equity": equity,
        "backtest_positions": BACKTEST_POSITIONS.concat(positions),
    }


def compute(lake: Lake, scope: Scope) -> Output:
    forecasts = lake.scan("fold_predictions", lake.settings.models.names).filter(features="posts")
    outcomes = lake.read("labels", (*KEY, "open_return"))
    return Output(backtest(forecasts.collect(), outcomes, lake.settings.evaluation.cost_bps))


STAGE = Stage(
    name="backtests",
    step="report",
    compute=compute,
    tables=(BACKTESTS, BACKTEST_EQUITY, BACKTEST_POSITIONS),
    deps=("fold_predictions", "labels"),
    inputs=lambda lake: (lake.settings.evaluation.cost_bps, lake.settings.models.names),
)
