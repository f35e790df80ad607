"""The Data Docs: what Great Expectations found, from the stored results.

The page is ours, because the stock ones load scripts and styles from other hosts, and describe
the columns of flags that it is given and not the faults that those stand for.
"""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from tweetstock_dagster.engine.quality import checks, results
from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.sql_models import load_queries
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report import advice
from tweetstock_dagster.report.environment import templates_for
from tweetstock_dagster.sources.ledger import extent

PLACES = 20
_CHECK = ("table_name", "check_name")


def build(lake: Lake) -> Path:
    """Writes one self-contained page, and returns its path."""
    stored, meanings = results.current(lake), _meanings(lake)
    outcomes = (
        stored.group_by(*_CHECK, "blocking")
        .agg(pl.all("passed"), pl.sum("bad_rows"), pl.max("checked_at"))
        .sort(~pl.col("blocking"), *_CHECK)
    )
    found = [
        row | {"meaning": meanings.get((row["table_name"], row["check_name"]), "")}
        for row in outcomes.iter_rows(named=True)
    ]
    faults = stored.remove("passed")
    template = templates_for(lake).get_template("data_docs.html")
    page = template.render(
        checks=found,
        has_data=not extent.is_empty(lake),
        failures=[check | _failure(check, faults) for check in found if not check["passed"]],
        engine=version("great-expectations"),
    )
    path = lake.results / "data_docs" / "index.html"
    write_text(path, page)
    return path


def _meanings(lake: Lake) -> dict[tuple[str, str], str]:
    """What each table's checks hold it to. A SQL test says so in its opening comment."""
    queries = load_queries(lake.root)
    tables = [*contracts().values(), *(query.contract for query in queries if not query.is_test)]
    meanings = {
        (table.name, rule.name): rule.description
        for table in tables
        for rule in checks.declared(table)
    }
    for test in (query for query in queries if query.is_test):
        meanings |= {(table, test.name): test.contract.description for table in test.reads}
    return meanings


def _failure(check: dict[str, Any], faults: pl.DataFrame) -> dict[str, Any]:
    places = faults.filter(**{name: check[name] for name in _CHECK})
    places = places.sort("first_day", "keys", descending=[True, False], nulls_last=True)
    told = advice.on(check["check_name"])
    table = contracts().get(check["table_name"])
    every_place = (
        "select keys, first_day, bad_rows, detail from quality_results where not passed "
        f"and table_name = '{check['table_name']}' and check_name = '{check['check_name']}' "
        "order by first_day desc"
    )
    return {
        "advice": told,
        "query": told.query or every_place,
        "checked_at": places["checked_at"].max(),
        "key_name": "Model" if table and table.files_by == "model" else "Ticker",
        "all_places": places.height,
        "places": [_place(row, told) for row in places.head(PLACES).iter_rows(named=True)],
    }


def _place(row: dict[str, Any], told: advice.Advice) -> dict[str, Any]:
    """A fault's one ticker or model and its one day get columns, and so leave its `detail`."""
    key = row["keys"][0] if len(row["keys"] or ()) == 1 else None
    day = row["first_day"] if row["first_day"] == row["last_day"] else None
    finding, _, rest = row["detail"].partition(" (")
    repeated = ("", f"ticker={key}", f"model={key}", f"session={day}")
    facts = [fact for fact in rest.removesuffix(")").split(", ") if fact not in repeated]
    if told.found:
        finding = told.found.format_map(dict(fact.split("=") for fact in facts))
    elif facts:
        finding += ": " + ", ".join(fact.replace("=", " is ", 1) for fact in facts)
    return {"key": key, "day": day, "rows": row["bad_rows"], "finding": finding}
