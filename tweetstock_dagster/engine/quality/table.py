"""What the quality checks found."""

import polars as pl

from tweetstock_dagster.lake.contract import UTC, Column, Contract

QUALITY_RESULTS = Contract(
    "quality_results",
    "The latest outcome of each check. A pass has one row, for all days that have no failure; a "
    "failure has one for each ticker or model and day at fault, until that is checked again.",
    (
        Column("table_name", pl.String, "The table that was checked.", required=True),
        Column("check_name", pl.String, "The check, as Dagster names it.", required=True),
        Column("passed", pl.Boolean, "The outcome.", required=True),
        Column("blocking", pl.Boolean, "Whether a failure stops the commit.", required=True),
        Column("keys", pl.List(pl.String), "The tickers or models it is about; null for all."),
        Column("first_day", pl.Date, "The first day it is about; null for all days."),
        Column("last_day", pl.Date, "The last day it is about; null for all days."),
        Column("bad_rows", pl.Int64, "Rows at fault.", required=True, low=0),
        Column("detail", pl.String, "The first row at fault."),
        Column("expectation", pl.String, "The Great Expectations test, as JSON.", required=True),
        Column("checked_at", UTC, "When it was checked.", required=True),
    ),
    is_record=True,
)
