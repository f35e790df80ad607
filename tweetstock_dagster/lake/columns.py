"""The columns that many tables share."""

from datetime import timedelta

import polars as pl

from tweetstock_dagster.lake.contract import UTC, Column

TICKER = Column("ticker", pl.String, "The security's symbol.", required=True)
SESSION = Column("session", pl.Date, "The trading session.", required=True)
POST_ID = Column("post_id", pl.String, "The post's id at its source.", required=True)
CREATED_AT = Column("created_at", UTC, "When the post became known, in UTC.", required=True)
CUTOFF = Column("cutoff", UTC, "The last moment that belongs to the session.", required=True)

# The key of the daily tables.
KEY = ("ticker", "session")
# What identifies a forecast's row at any moment: a session has several hours.
MOMENT_KEY = (*KEY, "cutoff")
# The pre-open moment is this long before the open.
BEFORE_OPEN = timedelta(minutes=5)
# With fewer tickers there is no market to compare them with, and each is followed along time.
ACROSS_TICKERS = 10
# How far back a feature's earlier values are, and the suffixes of all its values, oldest first.
LAG_SESSIONS = (1, 2)
LAGS = (*(f"_lag{lag}" for lag in reversed(LAG_SESSIONS)), "")
# The columns of `price_features` that `feature_panel` carries and the models read.
PRICE_FEATURES = (
    "return_1d",
    "market_return",
    "open_ratio",
    "high_ratio",
    "low_ratio",
    "volume_ratio",
    "diff_5d",
    "diff_10d",
    "volatility_20d",
    "weekend_drift",
)
# The HAR model: the last day, week and month of volume and range, and the last return.
HAR_FEATURES = (
    "return_1d",
    "diff_5d",
    "abs_return",
    "abs_return_month",
    *(name for of in ("volume", "range") for name in (f"day_{of}", f"{of}_week", f"{of}_month")),
)
KEPT = pl.col("exclusion_reason").is_null()
LEVELS = ("open", "high", "low", "close")
# Not "ALL", which is Allstate.
ALL_TICKERS = "(all)"
