"""What the Dagster UI shows about an asset."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import dagster as dg
import polars as pl

from tweetstock_dagster.engine.commit import Commit
from tweetstock_dagster.engine.stage import Stage
from tweetstock_dagster.engine.stamps import CELL, cell_of
from tweetstock_dagster.lake.contract import UTC, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration import internals
from tweetstock_dagster.orchestration.partitions import Partitions

_PREVIEW_ROWS = 5
# A table with no more rows than this, such as one with a row for each model, is shown whole.
_WHOLE = 100


def of_contract(table: Contract) -> dict[str, Any]:
    columns = [
        dg.TableColumn(
            column.name,
            "from the query"
            if table.inferred
            else str(column.dtype).replace(str(UTC), "Datetime (UTC)"),
            column.description,
            dg.TableColumnConstraints(nullable=not column.required),
        )
        for column in table.columns
    ]
    return {"dagster/table_name": table.name, "dagster/column_schema": dg.TableSchema(columns)}


def of_commit(
    lake: Lake, partitions: Partitions, stage: Stage, asset: str, commit: Commit
) -> dict[str | None, dict[str, Any]]:
    """For each partition of the piece, its own rows. Numbers become plots over time in the UI."""
    keys = partitions.keys(stage, commit.piece)
    shared: dict[str, Any] = dict(commit.output.metadata)
    table = next((table for table in stage.tables if table.name == asset), None)
    if table is None:
        return dict.fromkeys(keys, shared)
    frame = commit.output.tables[asset]
    shared["dagster/row_count"] = sum(map(_rows_in, lake.files(asset)))
    if table.inferred:
        shared |= of_contract(table.fitted_to(frame))
    # By cell first, because a partition's key takes long to spell.
    cells = frame.select(pl.row_index(), **cell_of(stage, table)).group_by(CELL)
    sizes = (
        cells.agg(pl.len(), pl.col("index").tail(_PREVIEW_ROWS))
        .group_by(partitions.key_of(stage, pl.col("key"), pl.col("day")))
        .agg(pl.sum("len"), pl.col("index").explode().sort().tail(_PREVIEW_ROWS))
    )
    shown = {key: shared | {"rows_written": 0} for key in keys}
    for key, rows, last in sizes.iter_rows():
        shown[key] = shared | {"rows_written": commit.output.earlier.rows + rows}
        if len(keys) <= internals.MANY:
            shown[key]["preview"] = _preview(frame if rows == len(frame) <= _WHOLE else frame[last])
    return shown


@lru_cache(maxsize=4096)
def _rows_in(file: Path) -> int:
    """Remembered, because each commit counts the whole table. A file never changes."""
    rows = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    return rows.select(pl.len()).collect().item()


def _preview(rows: pl.DataFrame) -> dg.TableMetadataValue:
    """A table and not Markdown, so that a post's text stays text."""
    records = [
        dg.TableRecord({name: _text(value) for name, value in row.items()})
        for row in rows.iter_rows(named=True)
    ]
    return dg.MetadataValue.table(records, dg.TableSchema(list(map(dg.TableColumn, rows.columns))))


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else str(value)[:120]
