"""Removes what the lake no longer has a source for."""

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.quality import results
from tweetstock_dagster.engine.stage import Scope, Stage
from tweetstock_dagster.engine.stamps import CELL
from tweetstock_dagster.lake.registry import contracts


def drop_orphans(planner: Planner, stage: Stage) -> bool:
    """Removes the rows of days and tickers that the lake no longer covers, as after an undo.

    Says whether there were any.
    """
    lake, span = planner.lake, planner.span
    for table in stage.tables:
        lake.clear_damage(table.name)
    if stage.partitioning not in ("none", "model"):
        days = (span.first, span.last) if span and stage.dated else ()
        covered = Scope(planner.keys(stage), *days) if span or not stage.dated else None
        for table in stage.tables:
            results.forget_outside(lake, table.name, covered)
    if planner.orphans(stage).is_empty():
        return False
    with lake.lock():
        # Another process may have ingested since this planner was made.
        planner = Planner(lake)
        orphans, span = planner.orphans(stage), planner.span
        for table in stage.tables:
            gone = pl.lit(False)
            if stage.key_column:
                gone |= ~pl.col(stage.key_column).is_in(planner.keys(stage))
            if stage.dated:
                gone |= ~table.is_between(span.first, span.last) if span else True
            parts = set(map(table.part_of, orphans["day"].unique())) if table.files_by else None
            if len(orphans):
                lake.write(table, table.empty(), gone, parts)
        stamps.write(lake, stage, stamps.read(lake, stage).join(orphans, on=CELL, how="anti"))
    return True


def drop_removed(planner: Planner) -> None:
    """Removes the table and the failed checks of a SQL model whose file is gone."""
    lake = planner.lake
    with lake.lock():
        # No run may come to these, and the report reads them.
        for stage in planner.catalog.stages.values():
            for table in stage.tables if stage.step is None else ():
                lake.clear_damage(table.name)
        checked = lake.scan("quality_results").remove("passed").select("table_name").collect()
        # A folder with no stamps is not the lake's own, and stays.
        stamped = {path.stem for path in lake.results.glob("state/[!.]*.parquet")}
        for name in {*checked.to_series(), *stamped} - {*contracts(), *planner.catalog.stages}:
            results.forget_outside(lake, name, None)
            if name in stamped:
                lake.folder(name).delete()
                for path in lake.results.glob(f"state/*/{name}.parquet"):
                    path.unlink()
                stamps.path(lake, name).unlink()
