"""Writing to the staging area. The commit to `ingested_files` is the one atomic step."""

import shutil
import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import disputes, histories, integrity, loans, staging
from tweetstock_dagster.sources.ledger.staging import Kind, Rows
from tweetstock_dagster.sources.ledger.tables import INGESTED_FILES, REJECTED_ROWS, USABLE_ROWS

BUFFER_BYTES = 64 << 20


class Entry(NamedTuple):
    """What the ledger says of a file, apart from the figures that its rows give."""

    file_id: str
    file: str
    format: str
    content_hash: str
    named_ticker: str | None = None
    options: str = ""


class Batch:
    """The rows of one ingest. Nothing reads them before `commit`."""

    def __init__(self, lake: Lake, name: str | None = None) -> None:
        self.lake = lake
        self.name = name or uuid.uuid4().hex
        self.folder = staging.folder(lake, self.name)
        self.spool = self.folder / "spool"
        self._buffer: dict[Kind, list[pl.DataFrame]] = defaultdict(list)
        self._buffered_bytes = 0.0

    def fork(self) -> Batch:
        """Another writer to the same batch, for another thread or machine."""
        return Batch(self.lake, self.name)

    def take(self) -> Rows:
        """Hands over the rows that are not on disk, so that few large files get written."""
        rows = {kind: pl.concat(frames) for kind, frames in self._buffer.items()}
        self._buffer.clear()
        self._buffered_bytes = 0
        return rows

    def add(self, rows: Rows) -> None:
        """Stages frames that each have a `file_id` column."""
        for kind, frame in rows.items():
            if not frame.is_empty():
                self._buffer[kind].append(staging.conform(kind, frame))
                self._buffered_bytes += self._buffer[kind][-1].estimated_size()
        if self._buffered_bytes > BUFFER_BYTES:
            self.flush()

    def commit(self, files: Sequence[Entry]) -> pl.DataFrame:
        """Lists the files in the ledger, and returns the new ledger rows.

        A file that is read again with other options replaces its earlier reading.
        """
        self.flush()
        integrity.seal(self.folder)
        entries = self._describe(files)
        with self.lake.lock():
            ledger = staging.ledger(self.lake)
            lost = staging.lost(self.lake, ledger.join(entries, on="file_id", how="semi"))
            # Another ingest may have been first.
            known = ledger.remove(staging.SAVED_OVER).join(lost, on="file_id", how="anti")
            entries = entries.join(known, on="file_id", how="anti")
            # A file that mends its lost rows keeps its place among the corrections.
            entries = entries.update(lost.select("file_id", "file", "ingested_at"), on="file_id")
            if entries.is_empty():
                self.discard()
            else:
                entries = self._borrow(entries, staging.intact(self.lake, ledger))
                kept = ledger.join(_replaced(ledger, entries), on="file_id", how="anti")
                ledger = pl.concat([kept, entries])
                disputes.record(self.lake, self.name, staging.intact(self.lake, ledger))
                integrity.seal(self.folder)
                integrity.sign(self.folder)
                self.lake.write(INGESTED_FILES, ledger)
            sync_rejected(self.lake, ledger)
        return entries

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def flush(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for kind, rows in self.take().items():
            parts = {"all": rows}
            if kind == "posts":
                months = rows.group_by(staging.POST_DAY.dt.truncate("1mo").alias("month"))
                parts = {f"{month:%Y-%m}": part for (month,), part in months}
            for name, part in parts.items():
                self._write(f"{kind}_{name}", part)

    def _write(self, name: str, rows: pl.DataFrame) -> None:
        rows = rows.with_columns(batch=pl.lit(self.name))
        staging.write(rows, self.folder / f"{name}_{uuid.uuid4().hex}.parquet")

    def _borrow(self, entries: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
        """Notes the entries' histories, drops the bars that they can borrow, and adds `lenders`."""
        if not (entries["prices"] >= histories.FEWEST_BARS).any():
            return entries
        bars = staging.scan(self.lake, "prices", entries)
        found = histories.describe(bars)
        offered = loans.offers(found, staging.histories_of(self.lake, earlier))
        if len(offered):
            whole_files = list(self.folder.glob("prices_*"))
            lent = staging.stored(self.lake, "prices", offered["lender"])
            for share in staging.shares(pl.col("ticker"), int(entries["prices"].sum())):
                taken, own = loans.accepted(
                    offered.filter(share), bars.filter(share).collect(), lent
                )
                found = found.update(taken, on=histories.KEY)
                self._write("prices_all", own)
            for path in whole_files:
                path.unlink()
        self._write("histories_all", found)
        integrity.seal(self.folder)
        lenders = (
            found.drop_nulls("lender").group_by("file_id").agg(lenders=pl.col("lender").unique())
        )
        return entries.update(lenders, on="file_id")

    def _describe(self, files: Sequence[Entry]) -> pl.DataFrame:
        entries = pl.DataFrame(files, schema=dict.fromkeys(Entry._fields, pl.String), orient="row")
        entries = entries.with_columns(
            batch=pl.lit(self.name),
            ingested_at=datetime.now(UTC),
            lenders=pl.lit([], pl.List(pl.String)),
        )
        rows = {kind: staging.stored(self.lake, kind, [self.name]) for kind in staging.SCHEMAS}
        for kind, own in rows.items():
            figures = _figures(kind, own).collect()
            entries = entries.join(figures, on="file_id", how="left")
        bars = (rows[kind] for kind in staging.BAR_KINDS)
        priced = pl.concat(own.select("file_id", price_tickers="ticker").unique() for own in bars)
        tickers = priced.group_by("file_id").agg(pl.col("price_tickers").unique().sort())
        entries = entries.join(tickers.collect(), on="file_id", how="left")
        return INGESTED_FILES.conform(
            entries.with_columns(
                pl.col(*staging.SCHEMAS).fill_null(0),
                pl.col("post_days", "price_tickers").fill_null([]),
            )
        )


def _replaced(ledger: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """The earlier readings that give way. One that gave rows never yields to one that gave none."""

    def same(name: str) -> pl.Expr:
        return pl.col(name).eq_missing(pl.col(f"{name}_new"))

    # Under another name, the same prices are another ticker's.
    same_file = same("file") | ~staging.HAS_BARS_OR_SPLITS
    same_tickers = same("price_tickers") & (same_file | (pl.sum_horizontal(staging.BAR_KINDS) > 0))
    pairs = ledger.join(entries.with_columns(usable=USABLE_ROWS), on="content_hash", suffix="_new")
    return pairs.filter(
        (same("named_ticker") & same_tickers) | (same_file & ~same("options")),
        (pl.col("usable") > 0) | (USABLE_ROWS == 0),
    )


def _figures(kind: Kind, rows: pl.LazyFrame) -> pl.LazyFrame:
    """What the ledger says of each file's rows of one kind."""
    if kind != "posts":
        return rows.group_by("file_id").agg(pl.len().alias(kind))
    # By day first, because `unique` would hold all of a file's rows.
    days = rows.group_by("file_id", post_days=staging.POST_DAY).agg(
        posts=pl.len(), first_post_at=pl.min("created_at"), last_post_at=pl.max("created_at")
    )
    return days.group_by("file_id").agg(
        pl.sum("posts"), pl.col("post_days").sort(), pl.min("first_post_at"), pl.max("last_post_at")
    )


def sync_rejected(lake: Lake, ledger: pl.DataFrame) -> None:
    """Makes `rejected_rows` follow the ledger, also after an ingest that died between the two."""
    entries = staging.intact(lake, ledger.filter(pl.col("rejected") > 0))
    listed = lake.scan(REJECTED_ROWS.name).select("file_id", "file").unique().collect()
    if set(listed.rows()) != set(entries.select("file_id", "file").rows()):
        rows = staging.scan(lake, "rejected", entries)
        rows = rows.join(entries.lazy().select("file_id", "file"), on="file_id")
        lake.write(REJECTED_ROWS, rows.sort("file", "file_id", "line", "reason").collect())
