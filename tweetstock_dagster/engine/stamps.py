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
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.files import replacing
from tweetstock_dagster.lake.layout import hash_rows
from tweetstock_dagster.lake.marker import FORMAT
from tweetstock_dagster.lake.store import Lake

CELL = ["key", "day"]
UNDATED = date(1970, 1, 1)
SCHEMA = pl.Schema({"key": pl.String, "day": pl.Date, "inputs": pl.Int64, "content": pl.Int64})
# Hashes are added up to combine them in any order, so they leave room for the sum.
_MODULUS = 2**40
# No hash has this value.
UNKNOWN = pl.lit(-1, pl.Int64)


def number(value: object) -> int:
    """A hash of the value's `repr`."""
    return int.from_bytes(hashlib.sha256(repr(value).encode()).digest()) % _MODULUS


def shorten(hashes: pl.Expr) -> pl.Expr:
    return (hashes % _MODULUS).cast(pl.Int64)


def hashed(*columns: str) -> pl.Expr:
    return shorten(pl.struct(columns).hash())


def row_hashes(frame: pl.DataFrame) -> pl.Expr:
    return shorten(pl.lit(hash_rows(frame)))


def read(lake: Lake, stage: Stage) -> pl.DataFrame:
    """The stage's stamps. There are none if one of its outputs is missing or damaged."""
    with lake.lock():
        is_whole = (
            all(lake.version(table.name) is not None for table in stage.tables)
            and not any(lake.fault(table.name) for table in stage.tables)
            and all((lake.results / name).exists() for name in stage.files)
        )
        if not is_whole:
            return pl.DataFrame(schema=SCHEMA)
        stamps = saved(lake, stage)
        if stamps is None:
            return _unknown(lake, stage)
        if not (spoiled := list(stage.spoiled(lake))):
            return stamps
        is_spoiled = pl.col("key").is_in(spoiled)
        return stamps.with_columns(inputs=pl.when(is_spoiled).then(UNKNOWN).otherwise("inputs"))


def are_lost(lake: Lake, stage: Stage) -> bool:
    """Whether the stage has rows, and no stamps that describe them."""
    has_rows = any(lake.version(table.name) is not None for table in stage.tables)
    return has_rows and saved(lake, stage) is None


def write(lake: Lake, stage: Stage, stamps: pl.DataFrame) -> None:
    with replacing(path(lake, stage.name)) as aside:
        stamps.select(SCHEMA.names()).write_parquet(aside)


def path(lake: Lake, stage: str) -> Path:
    return lake.results / "state" / f"{stage}.parquet"


def with_content(
    stage: Stage, cells: pl.DataFrame, frames: Mapping[str, pl.DataFrame], kept: int = 0
) -> pl.DataFrame:
    """Adds a hash of each cell's rows, so that an unchanged result makes nothing else stale.

    `kept` is the sum of the hashes of a cell's other rows.
    """
    sums = [cells.select(*CELL, content=pl.lit(kept, pl.Int64) if stage.tables else "inputs")]
    for table in stage.tables:
        frame = frames[table.name]
        place = frame.select(**cell_of(stage, table), content=row_hashes(frame))
        sums.append(place.group_by(CELL).agg(pl.sum("content")))
    # With the format, so that a lake's first run after a migration writes its files anew.
    salt = number([FORMAT, *((table.name, frames[table.name].schema) for table in stage.tables)])
    content = (
        pl.concat(sums)
        .group_by(CELL)
        .agg(pl.sum("content"))
        .with_columns(content=shorten(pl.struct(*CELL, "content").hash(salt)))
    )
    return cells.join(content, on=CELL)


def cell_of(stage: Stage, table: Contract) -> dict[str, pl.Expr]:
    """The `key` and `day` of each of the table's rows."""
    return {
        "key": pl.col(stage.key_column) if stage.key_column else pl.lit(""),
        "day": table.day if stage.dated else pl.lit(UNDATED),
    }


def saved(lake: Lake, stage: Stage) -> pl.DataFrame | None:
    try:
        return pl.read_parquet(path(lake, stage.name).read_bytes())
    except FileNotFoundError, pl.exceptions.PolarsError:
        return None


def _unknown(lake: Lake, stage: Stage) -> pl.DataFrame:
    """Stale stamps for the rows that are there, so that those with no source still get removed."""
    cells = [lake.scan(t.name).with_columns(**cell_of(stage, t)).select(CELL) for t in stage.tables]
    found = pl.concat([pl.LazyFrame(schema=SCHEMA).select(CELL), *cells]).unique()
    return found.with_columns(inputs=UNKNOWN, content=UNKNOWN).collect()
