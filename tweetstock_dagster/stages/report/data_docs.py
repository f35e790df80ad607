"""The quality checks' Data Docs."""

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.report.report import SHOWN_TABLES, check_results


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.report import data_docs

    return Output({}, {"path": data_docs.build(lake)})


STAGE = Stage(
    name="data_docs",
    step="report",
    compute=compute,
    deps=SHOWN_TABLES,
    inputs=check_results,
    description="Great Expectations' Data Docs: the latest outcome of every quality check.",
    files=("data_docs/index.html",),
    despite_failures=True,
)
