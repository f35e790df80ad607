"""The ledger: the files that were taken in, and the rows that were set aside."""

import polars as pl

from tweetstock_dagster.lake.contract import UTC, Column, Contract

FILE_ID = Column("file_id", pl.String, "A hash of the file's content and options.", required=True)
FILE = Column("file", pl.String, "The file's path, with its place in an archive.", required=True)

INGESTED_FILES = Contract(
    "ingested_files",
    "One row per file taken in. Staged rows count only while their file is listed here.",
    (
        FILE_ID,
        FILE,
        Column("batch", pl.String, "The folder under `staged/` with its rows.", required=True),
        Column("ingested_at", UTC, "When it was taken in.", required=True),
        Column("format", pl.String, "The format that was recognised."),
        Column("posts", pl.Int64, "Dated posts in the file."),
        Column("prices", pl.Int64, "Daily price bars in the file."),
        Column("intraday", pl.Int64, "Intraday price bars in the file."),
        Column("labels", pl.Int64, "Labelled texts in the file."),
        Column("links", pl.Int64, "Pairs of post id and ticker, for posts in another file."),
        Column("splits", pl.Int64, "Stock splits in the file."),
        Column("rejected", pl.Int64, "Rows set aside in `rejected_rows`."),
        Column("post_days", pl.List(pl.Date), "The UTC days of its posts."),
        Column("first_post_at", UTC, "Its earliest post."),
        Column("last_post_at", UTC, "Its latest post."),
        Column("price_tickers", pl.List(pl.String), "The tickers that it has prices for."),
        Column("named_ticker", pl.String, "The ticker given with `--ticker`."),
        Column("content_hash", pl.String, "A hash of the file's content alone."),
        Column("options", pl.String, "The other options that it was read with."),
        Column(
            "lenders", pl.List(pl.String), "The other batches that store bars which it repeats."
        ),
    ),
    key=("file_id",),
    is_record=True,
)

USABLE_ROWS = pl.sum_horizontal("posts", "prices", "intraday", "labels", "links", "splits")

REJECTED_ROWS = Contract(
    "rejected_rows",
    "One row per input row that was set aside.",
    (
        FILE_ID,
        FILE,
        Column("line", pl.Int64, "The row's line in the file (or row in a sheet), from 1."),
        Column("reason", pl.String, "Why it was set aside.", required=True),
        Column("content", pl.String, "The start of the row."),
    ),
    is_record=True,
)
