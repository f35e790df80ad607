"""Staged rows: immutable Parquet under `staged/<batch>/`, live once the ledger names them."""

import io
import shutil
import time
from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

import polars as pl

from tweetstock_dagster.errors import Damaged
from tweetstock_dagster.lake.columns import LEVELS
from tweetstock_dagster.lake.contract import UTC
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import histories, integrity, loans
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
_STORED: dict[str, Mapping[str, Any]] = {**SCHEMAS, "histories": histories.SCHEMA}  # type: ignore[dict-item]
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
    frame.write_parquet(buffer := io.BytesIO(), compression="lz4")
    path.write_bytes(buffer.getbuffer())


def ledger(lake: Lake) -> pl.DataFrame:
    return lake.read(INGESTED_FILES.name)


def batches(entries: pl.DataFrame) -> set[str]:
    """The batches that hold these entries' rows."""
    return {*entries["batch"].unique(), *entries["lenders"].explode().drop_nulls().unique()}


def lost(lake: Lake, entries: pl.DataFrame) -> pl.DataFrame:
    """The ledger entries whose staged rows are not all there."""
    short: set[str] = set()
    for batch in batches(entries):
        if integrity.is_sealed(path := folder(lake, batch)):
            continue
        if found := _short_of_rows(lake, batch):
            short |= found
        elif integrity.all_readable(path):
            integrity.seal(path)  # Only its list was wrong, so the rows need no counting again.
    return entries.filter(pl.col("file_id").is_in(list(short)))


def _short_of_rows(lake: Lake, batch: str) -> set[str]:
    """Counts the rows of every file that the batch holds any of."""
    entries = ledger(lake).filter(
        (pl.col("batch") == batch) | pl.col("lenders").list.contains(batch)
    )
    short: set[str] = set()
    for kind in SCHEMAS:
        counts = _rows(lake, kind, entries).group_by("file_id").len().collect()
        counted = entries.join(counts, on="file_id", how="left")
        short.update(counted.filter(pl.col("len").fill_null(0) != pl.col(kind))["file_id"])
    if integrity.has_lost_disputes(folder(lake, batch)):
        short.update(entries.filter(pl.col("posts") > 0, batch=batch)["file_id"])
    return short


def intact(lake: Lake, entries: pl.DataFrame) -> pl.DataFrame:
    return entries.join(lost(lake, entries), on="file_id", how="anti", maintain_order="left")


def scan(
    lake: Lake, kind: Kind, entries: pl.DataFrame, months: Collection[str] | None = None
) -> pl.LazyFrame:
    """The rows of these ledger entries, in no set order. Posts can be limited to some months."""
    _require(lake, entries)
    return _rows(lake, kind, entries, months)


def _require(lake: Lake, entries: pl.DataFrame) -> None:
    if len(gone := lost(lake, entries)):
        places = " or ".join(str(folder(lake, batch)) for batch in sorted(batches(gone[0])))
        raise Damaged(
            f"The rows of {gone['file'][0]} are missing from {places}, so "
            "the tables were left as they are. Ingest that file again, or take out what is lost "
            "with `ingest --undo`. `tweetstock verify` lists every such file."
        )


def _rows(
    lake: Lake, kind: Kind, entries: pl.DataFrame, months: Collection[str] | None = None
) -> pl.LazyFrame:
    if kind == "prices":
        return _daily_bars(lake, entries, histories_of(lake, entries))
    return _listed(stored(lake, kind, entries["batch"].unique(), months), entries).drop("batch")


def _daily_bars(lake: Lake, entries: pl.DataFrame, their_histories: pl.DataFrame) -> pl.LazyFrame:
    own = _listed(stored(lake, "prices", entries["batch"]), entries).drop("batch")
    if (borrowing := their_histories.drop_nulls("lender")).is_empty():
        return own
    return loans.completed(own, borrowing.lazy(), stored(lake, "prices", borrowing["lender"]))


def _listed(rows: pl.LazyFrame, entries: pl.DataFrame) -> pl.LazyFrame:
    return rows.join(entries.lazy().select(ORIGIN), on=ORIGIN, how="semi")


def stored(
    lake: Lake, kind: str, names: Iterable[str], months: Collection[str] | None = None
) -> pl.LazyFrame:
    """What the batches of these names hold of a kind of row or of histories, with its `batch`."""
    paths = [
        path
        for batch in set(names)
        for path in integrity.readable(folder(lake, batch), f"{kind}_")
        if months is None or path.name.split("_")[1] in months
    ]
    schema = {"file_id": pl.String, **_STORED[kind], "batch": pl.String}
    if not paths:
        return pl.LazyFrame(schema=schema)
    return pl.scan_parquet(
        paths,
        schema=schema,
        missing_columns="insert",  # An earlier release staged fewer.
        glob=False,
        hive_partitioning=False,
    )


def histories_of(lake: Lake, entries: pl.DataFrame) -> pl.DataFrame:
    """The entries' histories, each with its `batch` and `ingested_at`."""
    entries = entries.filter(pl.col("prices") >= histories.FEWEST_BARS)
    found = stored(lake, "histories", entries["batch"].unique())
    return found.join(entries.lazy().select(*ORIGIN, "ingested_at"), on=ORIGIN).collect()


def shares(key: pl.Expr, rows: int) -> list[pl.Expr]:
    """Filters that split rows by a key, for work that would else hold every key in memory."""
    count = min(MOST_SHARES, rows // SHARE_ROWS + 1)
    return [key.hash() % count == share for share in range(count)]


def needed_bars(lake: Lake, entries: pl.DataFrame) -> pl.LazyFrame:
    """The entries' daily bars, without those that later files have outdated, which are not read."""
    found = histories_of(lake, entries)
    if (spans := histories.outdated(found)).is_empty():
        return scan(lake, "prices", entries)
    unneeded = spans.filter(pl.col("first").is_null()).group_by("file_id").len()
    entries = entries.join(unneeded, on="file_id", how="left")
    entries = entries.filter(pl.col("len").ne_missing(pl.col("price_tickers").list.len()))
    _require(lake, entries)
    narrowed = found.update(spans, on=histories.KEY, include_nulls=True).drop_nulls("first")
    return (
        _daily_bars(lake, entries, narrowed)
        .join(spans.lazy().with_columns(is_outdated=True), on=histories.KEY, how="left")
        .filter(pl.col("is_outdated").is_null() | pl.col("session").is_between("first", "last"))
        .drop("first", "last", "is_outdated")
    )


def delete_unlisted(lake: Lake, older_than: timedelta) -> int:
    """Deletes the batches that no ledger row names, and returns how many files they had.

    The age spares a batch that is still being written, or that a run began to read before its undo.
    """
    deleted, limit = 0, time.time() - older_than.total_seconds()
    with lake.lock():
        if lake.version(INGESTED_FILES.name) is None:
            return 0
        named = batches(ledger(lake))
        for path in folder(lake).glob("[0-9a-f]" * 32):
            if path.name not in named and path.stat().st_mtime <= limit:
                deleted += len(list(path.glob("*.parquet")))
                shutil.rmtree(path, ignore_errors=True)
    return deleted
