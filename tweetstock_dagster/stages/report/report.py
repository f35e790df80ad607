"""The report."""

import re

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.quality import results
from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.experiments import record
from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report import DATA_TABLES, RECORD_TABLES, RESULT_TABLES, SHOWN_SETTINGS

REPORT_FILE = "report.html"
_UNFINISHED = re.compile(rb'<meta name="unfinished" content="([\w ]+)">')
# Only the checks of these are shown, and the pages have to come after those too.
ONLY_CHECKED = ("hourly_sentiment", "unknown_terms")
SHOWN_TABLES = (*DATA_TABLES, *RESULT_TABLES, *ONLY_CHECKED)


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.report.page import render

    path = lake.results / REPORT_FILE
    write_text(path, render(lake, _outdated(lake), _unfinished(lake)))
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


def _unfinished(lake: Lake) -> list[str]:
    """The other stages behind the report that a failed or partial run has left out of date."""
    planner = Planner(lake)
    behind_it = planner.catalog.select(None, ["report"], skip=["report"])
    return [stage.name for stage in behind_it if not stage.slow and _is_behind(planner, stage)]


def _has_old_warning(lake: Lake) -> tuple[str, ...]:
    """The report's one key, if it names other unfinished stages than there are now.

    As one of its inputs, this would make every `status` plan the whole lake twice.
    """
    path = lake.results / REPORT_FILE
    named = _UNFINISHED.search(path.read_bytes()) if path.exists() else None
    if named and named[1].decode().split() != _unfinished(lake):
        return ("",)
    return ()


def _is_behind(planner: Planner, stage: Stage) -> bool:
    """A model that was not asked for has no forecasts, and its verdict says so."""
    return stage.key_column != "model" and planner.is_behind(stage)


def check_results(lake: Lake) -> object:
    """No stage makes the checks' table, and a feed goes stale without any table changing."""
    return results.by_check(lake).rows()


def _report_inputs(lake: Lake) -> object:
    return (
        # The commands that it suggests name the lake's folder.
        str(lake.root),
        lake.settings.model_dump(include=SHOWN_SETTINGS),
        [lake.version(table) for table in RECORD_TABLES],
        record.total(lake),
        check_results(lake),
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
    spoiled=_has_old_warning,
    despite_failures=True,
)
