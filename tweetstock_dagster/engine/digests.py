"""A hash of each day's rows of a table, which shows from what day on the table has changed."""

from contextlib import suppress
from datetime import date
from pathlib import Path

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.lake.contract import time_column
from tweetstock_dagster.lake.files import replacing
from tweetstock_dagster.lake.layout import SLICE
from tweetstock_dagster.lake.store import Lake

SCHEMA = pl.Schema({"day": pl.Date, "rows": pl.Int64, "content": pl.Int64})
_BY_FILE = pl.Schema([("file", pl.String), *SCHEMA.items()])
# The day of a row that has no time, and so may bear on any other.
ALWAYS = date(1, 1, 1)


def of_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """The days' `content` adds up to that of the table's stamp."""
    timed_by = time_column(frame.schema)
    day = pl.col(timed_by).cast(pl.Date).fill_null(ALWAYS) if timed_by else pl.lit(ALWAYS)
    hashes = frame.select(day=day, content=stamps.row_hashes(frame))
    return hashes.group_by("day").agg(rows=pl.len().cast(pl.Int64), content=pl.sum("content"))


def of_table(lake: Lake, table: str) -> pl.DataFrame:
    """A file never changes, so each is read once and its digests are kept."""
    files = {file.name: file for file in lake.files(table)}
    known = load(path(lake, table), _BY_FILE).filter(pl.col("file").is_in(list(files)))
    if unread := files.keys() - set(known["file"]):
        known = pl.concat([known, *(_of_file(files[name]) for name in unread)])
        save(known, path(lake, table))
    return _added_up(known)


def _of_file(file: Path) -> pl.DataFrame:
    rows = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    slices = map(of_rows, rows.collect_batches(chunk_size=SLICE))
    found = _added_up(pl.concat([pl.DataFrame(schema=SCHEMA), *slices]))
    return found.select(pl.lit(file.name).alias("file"), *SCHEMA)


def _added_up(digests: pl.DataFrame) -> pl.DataFrame:
    return digests.group_by("day").agg(pl.sum("rows", "content")).sort("day")


def path(lake: Lake, table: str, kind: str = "digests") -> Path:
    return lake.results / "state" / kind / f"{table}.parquet"


def load(file: Path, schema: pl.Schema) -> pl.DataFrame:
    """What is lost or damaged is worked out again."""
    with suppress(FileNotFoundError, pl.exceptions.PolarsError):
        return pl.read_parquet(file.read_bytes(), schema=schema)
    return pl.DataFrame(schema=schema)


def save(digests: pl.DataFrame, file: Path) -> None:
    with replacing(file) as aside:
        digests.write_parquet(aside)
