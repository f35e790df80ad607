"""The SSWN paper's regression of the next close."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope
from tweetstock_dagster.lake.columns import SESSION, TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.models.columns import FOLD, MODEL
from tweetstock_dagster.stages.models.study import study

CLOSE_FORECASTS = Contract(
    "close_forecasts",
    "One row per regressor, ticker and test session: its forecast of the next adjusted close.",
    (
        MODEL,
        TICKER,
        SESSION,
        FOLD,
        Column("last_close", pl.Float64, "The session's adjusted close.", required=True, low=0),
        Column("forecast", pl.Float64, "The forecast of the next one.", required=True),
        Column("actual", pl.Float64, "The next adjusted close.", required=True, low=0),
    ),
    key=("model", "ticker", "session"),
)

NEXT_CLOSE = Contract(
    "next_close",
    "One row per regressor and ticker: walk-forward errors in the next adjusted close, as shares "
    "of the last close, beside the forecast 'same as the last close'.",
    (
        MODEL,
        Column("ticker", pl.String, "The ticker, or `(all)`.", required=True),
        Column("forecasts", pl.Int64, "Test rows.", required=True, low=1),
        Column("mae", pl.Float64, "The model's mean absolute error.", True, 0),
        Column("rmse", pl.Float64, "The model's root mean squared error.", True, 0),
        Column("last_close_mae", pl.Float64, "The MAE of the last close.", True, 0),
        Column("last_close_rmse", pl.Float64, "The RMSE of the last close.", True, 0),
    ),
    key=("model", "ticker"),
)


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training.next_close import errors, forecasts

    closes = CLOSE_FORECASTS.concat(forecasts(lake))
    return Output({"next_close": errors(closes), "close_forecasts": closes})


STAGE = study(
    compute, tables=(NEXT_CLOSE, CLOSE_FORECASTS), deps=("feature_panel", "feed_gaps", "labels")
)
