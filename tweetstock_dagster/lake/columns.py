"""The columns that many tables share."""

import polars as pl

from tweetstock_dagster.lake.contract import UTC, Column

TICKER = Column("ticker", pl.String, "The security's symbol.", required=True)
SESSION = Column("session", pl.Date, "The trading session.", required=True)
POST_ID = Column("post_id", pl.String, "The post's id at its source.", required=True)
CREATED_AT = Column("created_at", UTC, "When the post became known, in UTC.", required=True)
CUTOFF = Column("cutoff", UTC, "The last moment that belongs to the session.", required=True)

# The key of the daily tables.
KEY = ("ticker", "session")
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
KEPT = pl.col("exclusion_reason").is_null()
LEVELS = ("open", "high", "low", "close")
# Not "ALL", which is Allstate.
ALL_TICKERS = "(all)"
