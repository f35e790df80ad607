"""The two pages for people: the report, and the quality checks' Data Docs."""

import polars as pl

from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.pipeline.stage import Output, Scope, Stage
from tweetstock_dagster.report import DATA_TABLES, INGEST_TABLES, RESULT_TABLES, SHOWN_SETTINGS

REPORT_FILE = "report.html"
SHOWN_TABLES = (*DATA_TABLES, *RESULT_TABLES)


def _report(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.report.page import render

    path = lake.root / REPORT_FILE
    write_text(path, render(lake, _outdated(lake)))
    return Output({}, {"path": path})


def _data_docs(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.quality import docs

    return Output({}, {"path": docs.build(lake)})


def _outdated(lake: Lake) -> dict[str, list[str]]:
    """The slow stages' tables that were made from other inputs, each with the models at fault.

    `run` leaves these behind when it is not asked for them, and the report has to say so.
    """
    from tweetstock_dagster.pipeline import stamps
    from tweetstock_dagster.pipeline.planner import Planner

    planner = Planner(lake)
    outdated: dict[str, list[str]] = {}
    for stage in planner.catalog.stages.values():
        if stage.is_slow and not (made := stamps.read(lake, stage)).is_empty():
            stale = planner.stale(stage, made["key"].to_list())
            if not stale.is_empty():
                outdated |= dict.fromkeys(stage.assets, sorted(stale["key"]))
    return outdated


def _failures(lake: Lake) -> object:
    """The stored failures. No stage makes their table, so it cannot be a dependency."""
    failures = lake.scan("quality_results").remove("passed").select(pl.exclude("checked_at"))
    return failures.collect().hash_rows().sum()


def _report_inputs(lake: Lake) -> object:
    return (
        # The commands that it suggests name the lake's folder.
        str(lake.root),
        lake.settings.model_dump(include=SHOWN_SETTINGS),
        [lake.version(table) for table in INGEST_TABLES],
        _failures(lake),
        _outdated(lake),
    )


STAGES = (
    Stage(
        "report",
        "report",
        "report",
        _report,
        deps=SHOWN_TABLES,
        code=("report", "evaluation/metrics.py"),
        inputs=_report_inputs,
        description="One self-contained HTML file: the verdicts, and the evidence behind them.",
        files=(REPORT_FILE,),
    ),
    Stage(
        "data_docs",
        "report",
        "report",
        _data_docs,
        deps=SHOWN_TABLES,
        code=("quality/docs.py", "quality/data_docs.html"),
        inputs=_failures,
        description="Great Expectations' Data Docs: the latest outcome of every quality check.",
        files=("data_docs/index.html",),
    ),
)
