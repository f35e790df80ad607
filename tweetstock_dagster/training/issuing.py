"""`issued_forecasts`: what was forecast, and when. Rows are only ever added."""

from datetime import UTC, datetime

import polars as pl

from tweetstock_dagster.lake import contract
from tweetstock_dagster.lake.columns import MOMENT_KEY, SESSION, TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.training import latest

ISSUED_FORECASTS = Contract(
    "issued_forecasts",
    "One row per forecast that `predict` or a job issued. Nothing changes or removes a row: a "
    "forecast that late data or a new fit has revised is another row.",
    (
        Column("issued_at", contract.UTC, "When it was issued.", required=True),
        Column("model", pl.String, "The model's name.", required=True),
        Column("target", pl.String, "What is forecast.", required=True),
        TICKER,
        SESSION,
        Column(
            "forecast",
            pl.Float64,
            "The probability that the target is 1, or a continuous target's value.",
            required=True,
        ),
        Column("fit_id", pl.String, "The fit's id in `trained_models` then.", required=True),
        Column("cutoff", contract.UTC, "The forecast's moment: it uses nothing later."),
    ),
    key=("issued_at", "model", "target", *MOMENT_KEY),
    files_by="month",
    dated_by="session",
    is_record=True,
)
_QUESTION = ("model", "target", *MOMENT_KEY)
# A network's output differs by less with the other rows that it is given.
_SAME = 1e-6


def issue(lake: Lake, forecasts: pl.DataFrame | None = None) -> int:
    """Records rows of `predictions`, by default the latest, and returns how many were new."""
    if forecasts is None:
        forecasts = latest.forecasts(lake, datetime.now(UTC))
    forecasts = forecasts.filter(pl.col("cutoff") <= datetime.now(UTC)).with_columns(
        forecast=pl.coalesce("probability", "forecast")
    )
    months = set(map(ISSUED_FORECASTS.part_of, forecasts["session"].unique()))
    with lake.lock():
        issued = lake.read(ISSUED_FORECASTS.name, parts=months)
        standing = issued.sort("issued_at").unique(_QUESTION, keep="last")
        is_repeat = (pl.col("forecast") - pl.col("forecast_right")).abs() < _SAME
        new = forecasts.join(standing, on=[*_QUESTION, "fit_id"], how="left").remove(is_repeat)
        if not new.is_empty():
            rows = new.with_columns(issued_at=datetime.now(UTC))
            lake.write(ISSUED_FORECASTS, rows, where=pl.lit(False), parts=months)
    return len(new)
