"""The columns that the tables of evidence share."""

import polars as pl

from tweetstock_dagster.lake.contract import Column
from tweetstock_dagster.sentiment.registry import SCORERS


def choice(name: str, description: str, values: tuple[str, ...]) -> Column:
    return Column(name, pl.String, description, required=True, values=values)


def count(name: str, description: str) -> Column:
    return Column(name, pl.Int64, description, low=0)


def share(name: str, description: str) -> Column:
    return Column(name, pl.Float64, description, low=0, high=1)


def estimate(
    name: str, description: str, low: float | None = 0, high: float | None = 1
) -> tuple[Column, ...]:
    """A figure and the ends of its interval."""
    return (
        Column(name, pl.Float64, description, low=low, high=high),
        Column(f"{name}_low", pl.Float64, "The lower end of its 95% interval.", low=low, high=high),
        Column(
            f"{name}_high", pl.Float64, "The upper end of its 95% interval.", low=low, high=high
        ),
    )


MODEL = Column("model", pl.String, "The model's name.", required=True)
TARGET = Column("target", pl.String, "What is forecast.", required=True)
SCORER = choice("scorer", "Which score.", tuple(SCORERS))
ROWS = count("rows", "Rows tested: ticker-sessions, or for an hourly target ticker-hours.")
SESSIONS = count("sessions", "Distinct sessions tested.")
PERIOD = (
    Column("first_session", pl.Date, "The first session tested."),
    Column("last_session", pl.Date, "The last session tested."),
)
ACCURACY = estimate("accuracy", "The share of right calls; 0.5 or more calls a rise.")
MCC = estimate("mcc", "Matthews' correlation of calls with outcomes.", -1)
METRICS = (
    *ACCURACY,
    *MCC,
    *estimate("auc", "The area under the ROC curve."),
    *estimate("f1", "The F1 score of the calls of a rise."),
    *estimate("brier", "The mean squared error of the probabilities; lower is better."),
    *estimate(
        "rank_ic",
        "The mean over sessions of the rank correlation, across three or more tickers, of the "
        "forecast with the outcome, or for a direction with the return.",
        -1,
    ),
)
