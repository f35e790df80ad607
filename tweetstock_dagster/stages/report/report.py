"""The report."""

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report import DATA_TABLES, INGEST_TABLES, RESULT_TABLES, SHOWN_SETTINGS

REPORT_FILE = "report.html"
SHOWN_TABLES = (*DATA_TABLES, *RESULT_TABLES)


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.report.page import render

    path = lake.root / REPORT_FILE
    write_text(path, render(lake, _outdated(lake)))
    return Output({}, {"path": path})


def _outdated(lake: Lake) -> dict[str, list[str]]:
    """The slow stages' tables that were made from other inputs, each with the models at fault.

    `run` leaves these behind when it is not asked for them, and the report has to say so.
    """
    planner = Planner(lake)
    outdated: dict[str, list[str]] = {}
    for stage in planner.catalog.stages.values():
        if stage.slow and not (made := stamps.read(lake, stage)).is_empty():
            stale = planner.stale(stage, made["key"].to_list())
            if not stale.is_empty():
                outdated |= dict.fromkeys(stage.assets, sorted(stale["key"]))
    return outdated


def failures(lake: Lake) -> object:
    """The stored failures. No stage makes their table, so it cannot be a dependency."""
    failures = lake.scan("quality_results").remove("passed").select(pl.exclude("checked_at"))
    return failures.collect().hash_rows().sum()


def _report_inputs(lake: Lake) -> object:
    return (
        # The commands that it suggests name the lake's folder.
        str(lake.root),
        lake.settings.model_dump(include=SHOWN_SETTINGS),
        [lake.version(table) for table in INGEST_TABLES],
        failures(lake),
        _outdated(lake),
    )


STAGE = Stage(
    name="report",
    step="report",
    compute=compute,
    deps=SHOWN_TABLES,
    inputs=_report_inputs,
    description="One self-contained HTML file: the verdicts, and the evidence behind them.",
    files=(REPORT_FILE,),
)
