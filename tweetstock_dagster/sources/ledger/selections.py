"""The staged posts, bars, splits and labels that the stages ask for."""

from collections.abc import Collection
from datetime import date

import polars as pl

from tweetstock_dagster.lake.contract import instants
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger.staging import (
    ORIGIN,
    SAVED_OVER,
    Kind,
    ledger,
    needed_bars,
    scan,
)


def posts(lake: Lake, entries: pl.DataFrame, first: date, last: date) -> pl.LazyFrame:
    """The staged posts from one UTC day to another, both included."""
    days = entries.select(*ORIGIN, day="post_days").explode("day")
    days = days.filter(pl.col("day").is_between(first, last))
    months = set(days["day"].unique().dt.strftime("%Y-%m"))
    rows = scan(lake, "posts", entries.join(days, on=ORIGIN, how="semi"), months)
    return rows.filter(pl.col("created_at").is_between(*instants(first, last)))


def prices(
    lake: Lake, tickers: Collection[str], entries: pl.DataFrame | None = None, kind: Kind = "prices"
) -> pl.DataFrame:
    """These tickers' bars that count. `current`: of the last version under the file's name."""
    is_wanted = pl.col("price_tickers").list.eval(pl.element().is_in(list(tickers))).list.any()
    entries = (ledger(lake) if entries is None else entries).filter(is_wanted)
    versions = entries.select("file_id", "file", "ingested_at", current=~SAVED_OVER)
    entries = entries.filter(pl.col(kind) > 0)
    rows = needed_bars(lake, entries) if kind == "prices" else scan(lake, kind, entries)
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
