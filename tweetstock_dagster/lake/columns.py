"""The columns that many tables share."""

import polars as pl

from tweetstock_dagster.lake.contract import UTC, Column

TICKER = Column("ticker", pl.String, "The security's symbol.", required=True)
SESSION = Column("session", pl.Date, "The trading session.", required=True)
POST_ID = Column("post_id", pl.String, "The post's id at its source.", required=True)
CREATED_AT = Column("created_at", UTC, "When the post became known, in UTC.", required=True)
CUTOFF = Column("cutoff", UTC, "The last moment that belongs to the session.", required=True)

# The key of the daily tables, and the suffixes of a feature's three sessions, oldest first.
KEY = ("ticker", "session")
LAGS = ("_lag2", "_lag1", "")
KEPT = pl.col("exclusion_reason").is_null()
LEVELS = ("open", "high", "low", "close")
# Not "ALL", which is Allstate.
ALL_TICKERS = "(all)"
