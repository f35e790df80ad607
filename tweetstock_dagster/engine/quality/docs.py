"""Great Expectations' Data Docs, built on request from the stored results.

Its renderers draw the results. The frame around them is ours, because the stock pages load their
scripts and styles from other hosts, and so neither work offline nor open in private.
"""

from pathlib import Path
from typing import Any

import polars as pl

from tweetstock_dagster.engine.quality import ENGINE, results
from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.workers import load

SAMPLES = 20
_KIND = pl.when("blocking").then(pl.lit("blocking")).otherwise(pl.lit("warning"))
_TITLE = pl.format("{} ({})", "check_name", _KIND)


def build(lake: Lake) -> Path:
    """Writes one self-contained page, and returns its path."""
    load(ENGINE)
    from great_expectations.render.view import DefaultJinjaPageView

    failing = results.failing(lake).select("table_name", title=_TITLE)
    tables = [
        {
            "name": name,
            "failing": failing.filter(table_name=name)["title"].to_list(),
            "sections": [_section(check) for check in rows.partition_by("check_name")],
        }
        for (name,), rows in _expectations(lake).group_by("table_name", maintain_order=True)
    ]
    view = DefaultJinjaPageView(custom_views_directory=Path(__file__).parent)
    page = view.env.get_template("data_docs.html").render(tables=tables, synthetic=lake.synthetic)
    path = lake.results / "data_docs" / "index.html"
    write_text(path, page)
    return path


def _expectations(lake: Lake) -> pl.DataFrame:
    """One row per table and expectation, over all the keys and days that were checked."""
    return (
        results.current(lake)
        .sort("first_day", "detail", descending=True)
        .group_by("table_name", "check_name", "blocking", "expectation")
        .agg(pl.all("passed"), pl.sum("bad_rows"), pl.col("detail").drop_nulls().head(SAMPLES))
        .with_columns(title=_TITLE)
        .sort("table_name", "passed", "check_name", "expectation")
    )


def _section(check: pl.DataFrame) -> dict[str, Any]:
    from great_expectations.core import ExpectationValidationResult
    from great_expectations.render.renderer.content_block import (
        ValidationResultsTableContentBlockRenderer,
    )

    outcomes = [
        ExpectationValidationResult(
            success=row["passed"],
            expectation_config=load(ENGINE).expectation(row["expectation"]),
            result={"observed_value": f"{row['bad_rows']:,} at fault"},
        )
        for row in check.iter_rows(named=True)
    ]
    table: Any = ValidationResultsTableContentBlockRenderer.render(
        outcomes, include_column_name=True
    )
    return {
        "title": check["title"][0],
        "content_blocks": [table.to_json_dict()],
        # Great Expectations would print these unescaped, and they hold users' text.
        "samples": check["detail"].explode().drop_nulls().to_list(),
    }
