"""What the Dagster UI shows about an asset."""

from typing import Any

import dagster as dg
import polars as pl

from tweetstock_dagster.engine.execute import Outcome
from tweetstock_dagster.engine.stage import Stage
from tweetstock_dagster.lake.contract import UTC, Contract
from tweetstock_dagster.lake.store import Lake

# Dagster stores a copy of the metadata for each partition, so a large backfill gets no preview.
_PREVIEW_PARTITIONS = 100
_PREVIEW_COLUMNS = 12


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


def of_result(
    lake: Lake, stage: Stage, asset: str, outcome: Outcome, partitions: int
) -> dict[str, Any]:
    """Numbers become plots over time in the UI."""
    shown: dict[str, Any] = dict(outcome.metadata)
    for table in (table for table in stage.tables if table.name == asset):
        shown["dagster/row_count"] = lake.scan(asset).select(pl.len()).collect().item()
        shown["rows_written"] = outcome.rows[asset]
        sample = outcome.samples.get(asset)
        if sample is not None and partitions <= _PREVIEW_PARTITIONS:
            shown["preview"] = _preview(sample)
            if table.inferred:
                shown |= of_contract(table.fitted_to(sample))
    return shown


def _preview(sample: pl.DataFrame) -> dg.TableMetadataValue:
    """A table and not Markdown, so that a post's text stays text."""
    rows = sample.select(sample.columns[:_PREVIEW_COLUMNS]).iter_rows(named=True)
    records = [{k: "" if v is None else str(v)[:120] for k, v in row.items()} for row in rows]
    columns = [dg.TableColumn(name) for name in sample.columns[:_PREVIEW_COLUMNS]]
    return dg.MetadataValue.table(list(map(dg.TableRecord, records)), dg.TableSchema(columns))
