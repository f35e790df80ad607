"""Builds only the rows of an incremental SQL model that its inputs' changes can reach.

Each build leaves a basis: the digests of what it read and of what it made. The next one compares.
"""

from datetime import date
from pathlib import Path

import duckdb
import polars as pl
from polars.testing import assert_frame_equal

from tweetstock_dagster.engine import digests, stamps
from tweetstock_dagster.engine.stage import Kept, Output
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake import duck
from tweetstock_dagster.lake.contract import TIME_COLUMNS, time_column
from tweetstock_dagster.lake.sql_models import Query, lineage, load_queries
from tweetstock_dagster.lake.store import Lake

_BASIS = pl.Schema([("table", pl.String), *digests.SCHEMA.items()])
# These are read whole, so that a query can count sessions.
CALENDARS = ("sessions", "stg_sessions")
# So many sessions that should not change are built too, to see that they do not.
OVERLAP = 3
_TOO_SHORT = (
    "It was built whole, because its last sessions gave other rows by themselves. Check its "
    "lookback and lookahead: a query that needs all dates cannot be incremental."
)


def run(lake: Lake, model: Query, tests: list[Query]) -> Output:
    """Builds the model whole whenever it cannot be sure of the earlier rows."""
    # Taken before any input is read: if one changes meanwhile, the next build sees a change.
    read = pl.concat([_recipe(lake, model), *(_labelled(lake, name) for name in model.reads)])
    rows, kept, metadata = None, None, {}
    if since := _since(lake, model, read):
        rows = _rows_since(lake, model, since)
        metadata = {"built_from": str(since)} if rows is not None else {"note": _TOO_SHORT}
    made = pl.DataFrame(schema=digests.SCHEMA)
    if since and rows is not None:
        made = digests.of_table(lake, model.name).filter(pl.col("day") < since)
        kept = Kept(
            timed_by=_timed_by(model, rows), before=since, content=int(made["content"].sum())
        )
    else:
        rows, since = duck.run_model(lake, model), None
        _timed_by(model, rows)
    failures = duck.run_tests(lake, model, rows, tests, kept_before=since)
    made = pl.concat([made, digests.of_rows(rows)]).with_columns(table=pl.lit(model.name))
    # If the rows are then not committed, the table does not match this, and is next built whole.
    digests.save(pl.concat([read, made.select(read.columns)]), _basis_path(lake, model))
    return Output({model.name: rows}, metadata, failures, kept=kept)


def _timed_by(model: Query, rows: pl.DataFrame) -> str:
    timed_by = time_column(rows.schema)
    # With a time in the key, no new row can repeat the key of one that is kept.
    if timed_by is None or not any(rows.schema[name].is_temporal() for name in model.contract.key):
        raise UserError(
            f"{model.path} is incremental, so it needs a `-- key:` with a time in it, and one of "
            f"the columns {', '.join(TIME_COLUMNS)}, as a DATE or a TIMESTAMPTZ."
        )
    return timed_by


def _basis_path(lake: Lake, model: Query) -> Path:
    return digests.path(lake, model.name, "bases")


def _recipe(lake: Lake, model: Query) -> pl.DataFrame:
    """All else that the rows depend on, as the digest of one more table."""
    schemas = [lake.scan(table).collect_schema() for table in model.reads]
    recipe = stamps.number((model.sql, model.files(), model.window, schemas, duckdb.__version__))
    return pl.DataFrame([("", digests.ALWAYS, 1, recipe)], _BASIS, orient="row")


def _labelled(lake: Lake, table: str) -> pl.DataFrame:
    return digests.of_table(lake, table).select(pl.lit(table).alias("table"), *digests.SCHEMA)


def _since(lake: Lake, model: Query, read: pl.DataFrame) -> date | None:
    """The first day whose rows may have changed, or None if any may have.

    With no change at all, the build was asked for by name or for a repair, and is whole too.
    """
    assert model.window
    before = digests.load(_basis_path(lake, model), _BASIS)
    if before.is_empty() or not lake.files(model.name):
        return None
    now = pl.concat([read, _labelled(lake, model.name)])
    both = before.join(now, ["table", "day"], "full", coalesce=True)
    changed = both.filter(pl.col("content").ne_missing(pl.col("content_right")))
    first = changed.select(pl.min("day")).item()
    if first in (None, digests.ALWAYS) or model.name in changed["table"]:
        return None
    # A row that is gone no longer shows how far back the row before it lies.
    has_shrunk = (changed["rows"] > changed["rows_right"].fill_null(0)).any()
    if model.window.lookahead and has_shrunk:
        return None
    return _back(lake, model, first, model.window.lookahead)


def _rows_since(lake: Lake, model: Query, since: date) -> pl.DataFrame | None:
    """None if the rows just before come out otherwise than they are stored."""
    assert model.window
    stored = lake.scan(model.name)
    day = pl.col(_timed_by(model, stored.head(0).collect())).cast(pl.Date)
    overlap = _back(lake, model, since, OVERLAP)
    start = overlap and _back(lake, model, overlap, model.window.lookback)
    cuts = {table: start for table in model.reads if start and table not in CALENDARS}
    rows = duck.run_model(lake, model, since=cuts)
    in_overlap = day.is_between(overlap or digests.ALWAYS, since, closed="left")
    try:
        assert_frame_equal(
            rows.filter(in_overlap).sort(model.contract.key),
            stored.filter(in_overlap).sort(model.contract.key).collect(),
            rel_tol=1e-9,
            abs_tol=1e-12,
        )
    except AssertionError:
        return None
    # A row with no time is kept, for the checks to refuse.
    return rows.remove(day < since)


def _back(lake: Lake, model: Query, day: date, count: int) -> date | None:
    """The day so many sessions earlier, or None if that is the beginning.

    A session in which a ticker has no bar does not count for it, as `lag()` would skip it.
    """
    # A session's posts begin on the day of the session before.
    schemas = (lake.scan(table).collect_schema() for table in (model.name, *model.reads))
    margin = int(any(time_column(schema) not in ("session", None) for schema in schemas))
    if count + margin == 0:
        return day
    sessions = lake.read("sessions")["session"].sort()
    is_earlier, by_bars = pl.col("session") < day, day
    upstream = lineage(load_queries(lake.root), model.name)
    if count and any("prices" in query.reads for query in upstream):
        bars = lake.scan("prices").select("ticker", "session")
        reached = (
            bars.filter(is_earlier)
            .join(bars.remove(is_earlier), "ticker", "semi")
            .group_by("ticker")
            .agg(pl.col("session").top_k(count).min())
        )
        by_bars = reached.select(pl.min("session")).collect().item() or day
    place = min(sessions.search_sorted(day) - count, sessions.search_sorted(by_bars)) - margin
    return sessions[place] if 0 < place < len(sessions) else None
