"""Staged rows: immutable Parquet under `staged/<batch>/`, live once the ledger names them."""

import io
import shutil
import time
from collections.abc import Collection
from datetime import date, timedelta
from pathlib import Path
from typing import Literal

import polars as pl

from tweetstock_dagster.errors import Damaged
from tweetstock_dagster.lake.columns import LEVELS
from tweetstock_dagster.lake.contract import UTC
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import integrity
from tweetstock_dagster.sources.ledger.tables import INGESTED_FILES

Kind = Literal["posts", "prices", "intraday", "labels", "links", "splits", "rejected"]
Rows = dict[Kind, pl.DataFrame]

SCHEMAS: dict[Kind, dict[str, pl.DataType | type[pl.DataType]]] = {
    "posts": {
        "post_id": pl.String,
        "created_at": UTC,
        "text": pl.String,
        "author": pl.String,
        "language": pl.String,
        "is_repost": pl.Boolean,
        "reposts": pl.Int64,
        "source_tickers": pl.List(pl.String),
        # A trusted id is a platform's own. Any other, such as a row number, may be used twice.
        "trusted_id": pl.Boolean,
        "edit_id": pl.Int64,  # An edited version's own id. Its `post_id` is the first version's.
    },
    "prices": {
        "ticker": pl.String,
        "session": pl.Date,
        **dict.fromkeys(LEVELS, pl.Float64),
        "adj_close": pl.Float64,  # Null where the file has none.
        "volume": pl.Int64,
        "close_adjusted": pl.Boolean,  # Whether the close is the adjusted one.
        "raw_range": pl.Boolean,  # Whether its file has no close but the adjusted one.
        "line": pl.Int64,
    },
    "intraday": {
        "ticker": pl.String,
        **dict.fromkeys(("starts_at", "ends_at"), UTC),
        **dict.fromkeys(LEVELS, pl.Float64),
        "volume": pl.Int64,
        "line": pl.Int64,
    },
    "labels": {"text": pl.String, "label": pl.Int8, "created_at": UTC, "post_id": pl.String},
    "links": {"post_id": pl.String, "ticker": pl.String},
    # A ratio is the new shares for each old one.
    "splits": {"ticker": pl.String, "session": pl.Date, "ratio": pl.Float64, "line": pl.Int64},
    "rejected": {"line": pl.Int64, "reason": pl.String, "content": pl.String},
}
POST_DAY = pl.col("created_at").cast(pl.Date)
ORIGIN = ("batch", "file_id")
# The ledger's files of prices or splits, which can take their ticker from their name.
BAR_KINDS: tuple[Kind, ...] = ("prices", "intraday")
HAS_BARS_OR_SPLITS = pl.sum_horizontal(*BAR_KINDS, "splits") > 0
# Those of them that have a later version under the same name.
SAVED_OVER = HAS_BARS_OR_SPLITS & (
    pl.col("ingested_at") < pl.max("ingested_at").over("file", "price_tickers")
)
SHARE_ROWS, MOST_SHARES = 1_500_000, 32


def folder(lake: Lake, batch: str = "") -> Path:
    return lake.root / "staged" / batch


def conform(kind: Kind, frame: pl.DataFrame) -> pl.DataFrame:
    """Exactly `file_id` and the kind's columns. An absent column is null."""
    return frame.select(
        (pl.col(name) if name in frame.columns else pl.repeat(None, pl.len()))
        .cast(dtype)
        .alias(name)
        for name, dtype in {"file_id": pl.String, **SCHEMAS[kind]}.items()
    )


def write(frame: pl.DataFrame, path: Path) -> None:
    """Through memory, so that a full disk is an ordinary OSError."""
    frame.write_parquet(buffer := io.BytesIO(), compression="lz4", statistics=False)
    path.write_bytes(buffer.getbuffer())


def ledger(lake: Lake) -> pl.DataFrame:
    return lake.read(INGESTED_FILES.name)


def lost(lake: Lake, entries: pl.DataFrame) -> pl.DataFrame:
    """The ledger entries whose staged rows are not all there."""
    short: set[str] = set()
    for batch in entries["batch"].unique():
        if integrity.is_sealed(path := folder(lake, batch)):
            continue
        if found := integrity.short_entries(path, ledger(lake).filter(batch=batch), list(SCHEMAS)):
            short |= found
        elif integrity.all_readable(path):
            integrity.seal(path)  # Only its list was wrong, so the rows need no counting again.
    return entries.filter(pl.col("file_id").is_in(list(short)))


def intact(lake: Lake, entries: pl.DataFrame) -> pl.DataFrame:
    return entries.join(lost(lake, entries), on="file_id", how="anti", maintain_order="left")


def scan(
    lake: Lake, kind: Kind, entries: pl.DataFrame, months: Collection[str] | None = None
) -> pl.LazyFrame:
    """The rows of these ledger entries, in no set order. Posts can be limited to some months."""
    if len(gone := lost(lake, entries)):
        raise Damaged(
            f"The rows of {gone['file'][0]} are missing from {folder(lake, gone['batch'][0])}, so "
            "the tables were left as they are. Ingest that file again, or take out what is lost "
            "with `ingest --undo`. `tweetstock verify` lists every such file."
        )
    paths = [
        path
        for batch in entries["batch"].unique()
        for path in integrity.readable(folder(lake, batch), f"{kind}_")
        if months is None or path.name.split("_")[1] in months
    ]
    schema = {"file_id": pl.String, **SCHEMAS[kind]}
    if not paths:
        return pl.LazyFrame(schema=schema)
    rows = pl.scan_parquet(
        paths,
        schema=schema | {"batch": pl.String},
        missing_columns="insert",  # An earlier release staged fewer.
        glob=False,
        hive_partitioning=False,
    )
    return rows.join(entries.lazy().select(ORIGIN), on=ORIGIN, how="semi").drop("batch")


def shares(key: pl.Expr, rows: int) -> list[pl.Expr]:
    """Filters that split rows by a key, for work that would else hold every key in memory."""
    count = min(MOST_SHARES, rows // SHARE_ROWS + 1)
    return [key.hash() % count == share for share in range(count)]


def posts(lake: Lake, entries: pl.DataFrame, first: date, last: date) -> pl.LazyFrame:
    """The staged posts from one UTC day to another, both included."""
    days = entries.select(*ORIGIN, day="post_days").explode("day")
    days = days.filter(pl.col("day").is_between(first, last))
    months = set(days["day"].unique().dt.strftime("%Y-%m"))
    rows = scan(lake, "posts", entries.join(days, on=ORIGIN, how="semi"), months)
    return rows.filter(POST_DAY.is_between(first, last))


def prices(
    lake: Lake, tickers: Collection[str], entries: pl.DataFrame | None = None, kind: Kind = "prices"
) -> pl.DataFrame:
    """Every file's bars for these tickers. `current`: of the last version under the file's name."""
    is_wanted = pl.col("price_tickers").list.eval(pl.element().is_in(list(tickers))).list.any()
    entries = (ledger(lake) if entries is None else entries).filter(is_wanted)
    versions = entries.select("file_id", "file", "ingested_at", current=~SAVED_OVER)
    rows = scan(lake, kind, entries.filter(pl.col(kind) > 0))
    rows = rows.filter(pl.col("ticker").is_in(list(tickers)))
    return rows.join(versions.lazy(), on="file_id").collect()


def splits(lake: Lake) -> pl.DataFrame:
    """Each listed split once, as the last ingest has it, with the day when that was `known`."""
    entries = ledger(lake).remove(SAVED_OVER).filter(pl.col("splits") > 0)
    return (
        scan(lake, "splits", entries)
        .join(entries.lazy().select("file_id", "ingested_at"), on="file_id")
        .sort("ingested_at", "file_id", "line")
        .unique(["ticker", "session"], keep="last")
        .select("ticker", "session", "ratio", known=pl.col("ingested_at").dt.date())
        .collect()
    )


def labels(lake: Lake) -> pl.DataFrame:
    """Each labelled text once: `text`, `label` (-1, 0 or 1), `created_at`, `post_id`, `file`."""
    entries = ledger(lake).filter(pl.col("labels") > 0)
    return (
        scan(lake, "labels", entries)
        .join(entries.lazy().select("file_id", "file"), on="file_id")
        .group_by("text", "label", "created_at")
        .agg(pl.col("post_id", "file").min())
        .sort("created_at", "text", "label")
        .collect()
    )


def delete_unlisted(lake: Lake, older_than: timedelta) -> int:
    """Deletes the batches that no ledger row names, and returns how many files they had.

    The age spares a batch that is still being written, or that a run began to read before its undo.
    """
    deleted, limit = 0, time.time() - older_than.total_seconds()
    with lake.lock():
        if lake.version(INGESTED_FILES.name) is None:
            return 0
        named = set(ledger(lake)["batch"])
        for path in folder(lake).glob("[0-9a-f]" * 32):
            if path.name not in named and path.stat().st_mtime <= limit:
                deleted += len(list(path.glob("*.parquet")))
                shutil.rmtree(path, ignore_errors=True)
    return deleted
