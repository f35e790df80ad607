"""What each cell of a stage was last made from, and what came out.

A cell is a key (a ticker, a model or nothing) and a day. Cells are daily whatever Dagster's date
grain, so changing the grain makes nothing stale.
"""

import hashlib
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import polars as pl

from tweetstock_dagster.engine.stage import Stage
from tweetstock_dagster.lake.files import replacing
from tweetstock_dagster.lake.store import Lake

CELL = ["key", "day"]
UNDATED = date(1970, 1, 1)
SCHEMA = pl.Schema({"key": pl.String, "day": pl.Date, "inputs": pl.Int64, "content": pl.Int64})
# Hashes are added up to combine them in any order, so they leave room for the sum.
_MODULUS = 2**40


def number(value: object) -> int:
    """A hash of the value's `repr`."""
    return int.from_bytes(hashlib.sha256(repr(value).encode()).digest()) % _MODULUS


def shorten(hashes: pl.Expr) -> pl.Expr:
    return (hashes % _MODULUS).cast(pl.Int64)


def hashed(*columns: str) -> pl.Expr:
    return shorten(pl.struct(columns).hash())


def read(lake: Lake, stage: Stage) -> pl.DataFrame:
    """The stage's stamps. There are none if one of its outputs was deleted."""
    outputs = (*(f"tables/{table.name}" for table in stage.tables), *stage.files)
    with lake.lock():
        if _path(lake, stage).exists() and all((lake.root / name).exists() for name in outputs):
            return pl.read_parquet(_path(lake, stage), glob=False)
    return pl.DataFrame(schema=SCHEMA)


def write(lake: Lake, stage: Stage, stamps: pl.DataFrame) -> None:
    with replacing(_path(lake, stage)) as aside:
        stamps.select(SCHEMA.names()).write_parquet(aside)


def with_content(
    stage: Stage, cells: pl.DataFrame, frames: Mapping[str, pl.DataFrame]
) -> pl.DataFrame:
    """Adds a hash of each cell's rows, so that an unchanged result makes nothing else stale."""
    sums = [cells.select(*CELL, content=pl.lit(0, pl.Int64) if stage.tables else "inputs")]
    for table in stage.tables:
        frame = frames[table.name]
        place = frame.with_columns(content=frame.hash_rows()).select(
            key=pl.col(stage.key_column) if stage.key_column else pl.lit(""),
            day=table.day if stage.dated else pl.lit(UNDATED),
            content=shorten(pl.col("content")),
        )
        sums.append(place.group_by(CELL).agg(pl.sum("content")))
    salt = number([(table.name, frames[table.name].schema) for table in stage.tables])
    content = (
        pl.concat(sums)
        .group_by(CELL)
        .agg(pl.sum("content"))
        .with_columns(content=shorten(pl.struct(*CELL, "content").hash(salt)))
    )
    return cells.join(content, on=CELL)


def _path(lake: Lake, stage: Stage) -> Path:
    return lake.root / "state" / f"{stage.name}.parquet"
