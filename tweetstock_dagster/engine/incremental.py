"""Builds a SQL model, and gives only its rows from the first day on which they may have changed.

Only a whole build can show how far a query's rows reach. The tests show it of the shipped models,
which therefore read only a part of their inputs. Any other query reads them all.
"""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import polars as pl

from tweetstock_dagster.engine import digests, spans, stamps
from tweetstock_dagster.engine.stage import Earlier, Output
from tweetstock_dagster.lake import duck
from tweetstock_dagster.lake.sql_models import Query, lineage, load_queries
from tweetstock_dagster.lake.store import Lake

_BASIS = pl.Schema([("table", pl.String), *digests.SCHEMA.items()])


def run(lake: Lake, model: Query, tests: list[Query]) -> Iterator[Output]:
    """Yields one output, whose earlier spans are on disk until it is committed."""
    upstream = lineage(load_queries(lake.root), model.name)
    with TemporaryDirectory() as spool:
        if model.window and all(query.is_shipped for query in upstream):
            rows, earlier = _in_spans(lake, model, Path(spool))
        else:
            rows, earlier = _whole(lake, model)
        metadata = {"built_from": str(earlier.kept_before)} if earlier.kept_before else {}
        failures = duck.run_tests(lake, model, rows, tests, earlier.kept_before, earlier.spans)
        yield Output({model.name: rows}, metadata, failures, earlier=earlier)


def _whole(lake: Lake, model: Query) -> tuple[pl.DataFrame, Earlier]:
    """Compares the rows with the stored ones, day by day."""
    rows = duck.run_model(lake, model)
    contract = model.contract.fitted_to(rows)
    # With the time in the key, no new row can repeat the key of one that is kept.
    if contract.timed_by not in contract.key or not lake.folder(model.name).has_form_of(contract):
        return rows, Earlier()
    stored = digests.of_table(lake, model.name)
    since = _first_day(_changes(stored, digests.of_rows(rows), "day"))
    if since is None:
        return rows, Earlier()
    kept = stored.filter(pl.col("day") < since)
    later = rows.filter(pl.col(contract.timed_by).cast(pl.Date) >= since)
    return later, Earlier(kept_before=since, content=int(kept["content"].sum()))


def _in_spans(lake: Lake, model: Query, spool: Path) -> tuple[pl.DataFrame, Earlier]:
    """Leaves a basis, the digests of what it read and made, for the next build to compare."""
    # Taken before any input is read: if one changes meanwhile, the next build sees a change.
    read = pl.concat([_recipe(lake, model), *(_labelled(lake, name) for name in model.reads)])
    since = _since(lake, model, read)
    made = [digests.of_table(lake, model.name).filter(pl.col("day") < since)] if since else []
    *days, last = spans.divide(lake, model, read, since)
    files, count = [], 0
    for number, span in enumerate(days):
        rows = spans.run(lake, model, span)
        made.append(digests.of_rows(rows))
        files.append(spool / f"{number}.parquet")
        rows.write_parquet(files[-1], compression="lz4", statistics=False)
        count += len(rows)
        del rows
    content = sum(int(some["content"].sum()) for some in made)
    rows = spans.run(lake, model, last)
    own = pl.concat([*made, digests.of_rows(rows)]).with_columns(table=pl.lit(model.name))
    # If the rows are then not committed, the table does not match this, and is next built whole.
    digests.save(pl.concat([read, own.select(read.columns)]), _basis_path(lake, model))
    return rows, Earlier(kept_before=since, spans=tuple(files), rows=count, content=content)


def _basis_path(lake: Lake, model: Query) -> Path:
    return digests.path(lake, model.name, "bases")


def _recipe(lake: Lake, model: Query) -> pl.DataFrame:
    """All else that the rows depend on, as the digest of one more table."""
    schemas = [lake.scan(table).collect_schema() for table in model.reads]
    recipe = stamps.number((model.sql, model.window, schemas, duckdb.__version__))
    return pl.DataFrame([("", digests.ALWAYS, 1, recipe)], _BASIS, orient="row")


def _labelled(lake: Lake, table: str) -> pl.DataFrame:
    return digests.of_table(lake, table).select(pl.lit(table).alias("table"), *digests.SCHEMA)


def _since(lake: Lake, model: Query, read: pl.DataFrame) -> date | None:
    """The first day whose rows may have changed, or None if any may have."""
    assert model.window
    before = digests.load(_basis_path(lake, model), _BASIS)
    if before.is_empty() or not lake.files(model.name):
        return None
    changed = _changes(before, pl.concat([read, _labelled(lake, model.name)]), "table", "day")
    first = _first_day(changed)
    if first is None or model.name in changed["table"]:
        return None
    # A row that is gone no longer shows how far back the row before it lies.
    has_shrunk = (changed["rows"] > changed["rows_right"].fill_null(0)).any()
    if model.window.lookahead and has_shrunk:
        return None
    return spans.back(lake, model, first, model.window.lookahead)


def _changes(before: pl.DataFrame, now: pl.DataFrame, *key: str) -> pl.DataFrame:
    both = before.join(now, key, "full", coalesce=True)
    return both.filter(pl.col("content").ne_missing(pl.col("content_right")))


def _first_day(changes: pl.DataFrame) -> date | None:
    """With no change at all, the build was asked for by name or for a repair, and is whole."""
    first = changes.select(pl.min("day")).item()
    return None if first == digests.ALWAYS else first
